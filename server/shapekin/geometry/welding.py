"""A mesh's true connectivity, whatever seams, doubled faces and giant faces it came with."""

from typing import NamedTuple

import numpy as np
from numba import njit

from ..wire.shape import Shape
from .graphs import adjacency_of, components
from .rays import bounds

WELD_TOLERANCE = 2e-5


def first_equal_rows(rows: np.ndarray) -> np.ndarray:
    """(N,) for each row of (N, C) integers, the first row that equals it."""
    return _first_equal_rows(np.ascontiguousarray(rows, np.int32))


@njit(nogil=True, cache=True)
def _first_equal_rows(rows: np.ndarray) -> np.ndarray:
    size = 2
    while size < 1.5 * len(rows):
        size *= 2
    table, firsts = np.full(size, -1, np.int32), np.empty(len(rows), np.int32)
    for row in range(len(rows)):
        key = 0
        for column in range(rows.shape[1]):
            key = (key + rows[row, column]) * 0x2545F4914F6CDD1D
            key ^= key >> 32
        while True:
            slot = key & (size - 1)
            if table[slot] < 0:
                table[slot] = row
            same = True
            for column in range(rows.shape[1]):
                same &= rows[table[slot], column] == rows[row, column]
            if same:
                break
            key += 1
        firsts[row] = table[slot]
    return firsts


def weld(vertices: np.ndarray) -> np.ndarray:
    """(V,) the first vertex at each vertex's position, for a mesh of about unit size."""
    # The odd offset keeps round coordinates, which are common, away from the edges of the bins.
    bins = np.floor(vertices / WELD_TOLERANCE + 0.382)
    return first_equal_rows(bins.clip(-(2.0**30), 2.0**30))


def sorted_corners(triangles: np.ndarray) -> np.ndarray:
    """(T, 3) each triangle's vertices in rising order, which forgets its winding."""
    a, b, c = triangles.T
    low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
    return np.stack([low, a + b + c - low - high, high], axis=1)


class SharedEdges(NamedTuple):
    triangles: np.ndarray
    """(E, 2) triangles that meet. Where more than two do, each is linked to the first."""
    vertices: np.ndarray
    """(E, 2) the edge, lower vertex first."""
    windings: np.ndarray
    """(E,) 1 where the two wind the same way, -1 where not, 0 where more than two meet."""


def shared_edges(triangles: np.ndarray) -> SharedEdges:
    tails, heads = triangles.ravel(), triangles[:, [1, 2, 0]].ravel()
    sides = np.stack([np.minimum(tails, heads), np.maximum(tails, heads)], axis=1)
    firsts = first_equal_rows(sides)
    later = np.flatnonzero(firsts != np.arange(len(sides), dtype=np.int32)).astype(np.int32)
    earlier = firsts[later]
    windings = np.where(tails[earlier] != tails[later], np.int8(1), np.int8(-1))
    windings[np.bincount(earlier)[earlier] > 1] = 0
    return SharedEdges(np.stack([earlier, later], axis=1) // 3, sides.take(later, 0), windings)


@njit(nogil=True, cache=True)
def measure_triangles(
    vertices: np.ndarray, triangles: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """(T, 3) centres, (T, 3) unit normals (zero without area), (T,) areas, (T, 3) side lengths."""
    count = len(triangles)
    centres, normals = np.empty((count, 3), np.float32), np.empty((count, 3), np.float32)
    areas, sides = np.empty(count, np.float32), np.empty((count, 3), np.float32)
    u, v = np.empty(3), np.empty(3)
    for t in range(count):
        for axis in range(3):
            a = vertices[triangles[t, 0], axis]
            b, c = vertices[triangles[t, 1], axis], vertices[triangles[t, 2], axis]
            centres[t, axis], u[axis], v[axis] = (a + b + c) / 3, b - a, c - a
        x, y, z = u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]
        length = np.sqrt(x * x + y * y + z * z)
        scale = 1 / length if length > 1e-14 else 0.0
        normals[t, 0], normals[t, 1], normals[t, 2] = x * scale, y * scale, z * scale
        areas[t] = length / 2
        sides[t, 0] = np.sqrt(u[0] ** 2 + u[1] ** 2 + u[2] ** 2)
        sides[t, 1] = np.sqrt((v[0] - u[0]) ** 2 + (v[1] - u[1]) ** 2 + (v[2] - u[2]) ** 2)
        sides[t, 2] = np.sqrt(v[0] ** 2 + v[1] ** 2 + v[2] ** 2)
    return centres, normals, areas, sides


def subdivide(
    vertices: np.ndarray, triangles: np.ndarray, longest: float, budget: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Halve edges until none exceeds `longest`, or about `budget` triangles have been added.

    Returns welded vertices and triangles, and the given triangle that each is a piece of. Whether
    an edge is halved depends on its length alone, so neighbours agree and no cracks open.
    """
    sides = measure_triangles(vertices, triangles)[3]
    tops = np.maximum(np.maximum(sides[:, 0], sides[:, 1]), sides[:, 2])
    # Halving a sliver's length takes three triangles, so the count grows with this power.
    while 2 * ((tops[tops > longest] / longest) ** 1.6).sum() > budget:
        longest *= 1.25
    parents = np.arange(len(triangles), dtype=np.int32)
    large = tops > longest
    if not large.any():
        return vertices, triangles, parents
    done = [(triangles[~large], parents[~large])]
    triangles, parents, sides = triangles[large], parents[large], sides[large]
    while len(triangles):
        turned = (sides.argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(triangles, turned, axis=1).T
        middles = np.arange(len(vertices), len(vertices) + len(a), dtype=np.int32)
        vertices = np.concatenate([vertices, (vertices[a] + vertices[b]) / 2])
        triangles = np.stack([a, middles, c, middles, b, c], axis=1).reshape(-1, 3)
        parents, sides = parents.repeat(2), measure_triangles(vertices, triangles)[3]
        large = (sides[:, 0] > longest) | (sides[:, 1] > longest) | (sides[:, 2] > longest)
        done.append((triangles[~large], parents[~large]))
        triangles, parents, sides = triangles[large], parents[large], sides[large]
    triangles, parents = (np.concatenate(column) for column in zip(*done, strict=True))
    return vertices, weld(vertices)[triangles], parents


def piece_numbers(shape: Shape) -> np.ndarray:
    """(T,) the connected piece that each triangle of a mesh is in. Seams don't divide a piece."""
    low, high = bounds(shape.vertices)
    corners = weld((shape.vertices - low) / ((high - low).max() or 1.0))[shape.triangles]
    links = corners[:, [0, 1, 0, 2]].reshape(-1, 2)
    numbers = components(adjacency_of(links, len(shape.vertices)))[0]
    return np.unique(numbers[corners[:, 0]], return_inverse=True)[1]
