"""Points on a shape's surface."""

from typing import NamedTuple

import numba
import numpy as np

from ..wire.errors import InputError
from ..wire.shape import Shape


class Samples(NamedTuple):
    points: np.ndarray
    """(N, 3) float64, in random order."""
    triangles: np.ndarray
    """(N,) the triangle under each point; for a cloud, the point's index."""
    elements: np.ndarray
    """(N,) the polygon under each point; for a cloud, the point's index."""


def triangle_areas(shape: Shape) -> np.ndarray:
    """(T,)."""
    return _areas(shape.vertices, shape.triangles)


def element_areas(shape: Shape) -> np.ndarray:
    """(P,) the area of each polygon, or one for each point of a cloud."""
    if shape.is_cloud:
        return np.ones(len(shape.vertices))
    return np.bincount(shape.triangle_polygons, triangle_areas(shape))


def sample_surface(shape: Shape, count: int, seed: int = 0) -> Samples:
    """`count` points spread by area. A cloud repeats its points only if it has too few."""
    random = np.random.default_rng(seed)
    if shape.is_cloud:
        available = len(shape.vertices)
        chosen = np.resize(random.choice(available, min(count, available), replace=False), count)
        return Samples(shape.vertices[chosen], chosen, chosen)

    area_so_far = np.cumsum(triangle_areas(shape))
    if not 0 < area_so_far[-1] < np.inf:
        raise InputError(f"{shape.source} has no measurable area. Check its faces and its scale.")
    # One draw from each equal slice of the area, so that no small part is missed by bad luck.
    slices = (random.permutation(count) + random.random(count)) / count
    chosen = np.searchsorted(area_so_far[:-1], slices * area_so_far[-1], side="right")
    corners = shape.vertices[shape.triangles[chosen]]  # (N, 3, 3)
    points = np.einsum("nc,ncx->nx", random.dirichlet(np.ones(3), count), corners)
    return Samples(points, chosen, shape.triangle_polygons[chosen])


def spread_order(points: np.ndarray, most: int | None = None) -> np.ndarray:
    """(N,) an order of (N, 3) normalised points in which every prefix covers the shape evenly.

    With `most`, only so many of the first are found.
    """
    wanted = len(points) if most is None else min(most, len(points))
    return _farthest_first(np.ascontiguousarray(points.T, np.float32), wanted)


@numba.njit(nogil=True, cache=True)
def _areas(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    areas = np.empty(len(triangles))
    for t in range(len(triangles)):
        a, b, c = vertices[triangles[t, 0]], vertices[triangles[t, 1]], vertices[triangles[t, 2]]
        ux, uy, uz = b[0] - a[0], b[1] - a[1], b[2] - a[2]
        vx, vy, vz = c[0] - a[0], c[1] - a[1], c[2] - a[2]
        x, y, z = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
        areas[t] = 0.5 * np.sqrt(x * x + y * y + z * z)
    return areas


@numba.njit(nogil=True, cache=True)
def _farthest_first(rows: np.ndarray, wanted: int) -> np.ndarray:
    xs, ys, zs = rows[0], rows[1], rows[2]
    count = len(xs)
    order = np.empty(wanted, np.int64)
    gaps = np.empty(count, np.float32)
    gaps[:] = np.inf
    # Floats order like their bits here, and integer maxima vectorise.
    bits = gaps.view(np.int32)
    latest = 0
    for position in range(wanted):
        order[position] = latest
        gaps[latest] = -1
        x, y, z = xs[latest], ys[latest], zs[latest]
        for i in range(count):
            dx, dy, dz = xs[i] - x, ys[i] - y, zs[i] - z
            gap = dx * dx + dy * dy + dz * dz
            gaps[i] = gap if gap < gaps[i] else gaps[i]
        widest = bits[0]
        for i in range(count):
            widest = max(widest, bits[i])
        latest = 0
        while bits[latest] != widest:
            latest += 1
    return order
