"""Polygons to triangles, concave ones included, and back."""

import numba
import numpy as np

from ..wire.shape import Shape


def triangulate(
    vertices: np.ndarray, corners: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(T, 3) triangles and (T,) the polygon of each. The corners must index the vertices.

    A polygon of one or two corners becomes a flat triangle, so that it keeps its line in a `.seg`.
    """
    pieces = np.maximum(sizes - 2, 1)
    polygons = np.repeat(np.arange(len(sizes), dtype=np.int32), pieces)
    if (sizes == 3).all():
        return corners.reshape(-1, 3), polygons
    triangles = np.empty((len(polygons), 3), np.int32)
    _cut_polygons(
        np.array(vertices, np.float64, order="C"),
        corners.astype(np.int32),
        sizes.astype(np.int64),
        triangles,
    )
    return triangles, polygons


def outlines(shape: Shape) -> tuple[np.ndarray, np.ndarray] | None:
    """The corners and sizes of a mesh's polygons, or None if some triangles join into none."""
    triangles = shape.triangles[np.argsort(shape.triangle_polygons, kind="stable")]
    sizes = np.bincount(shape.triangle_polygons) + 2
    if len(sizes) == len(triangles):
        return triangles.ravel(), sizes
    corners = np.empty(sizes.sum(), np.int32)
    return (corners, sizes) if _join_triangles(triangles, sizes, corners) else None


@numba.njit(nogil=True, cache=True)
def _cut_polygons(
    vertices: np.ndarray, corners: np.ndarray, sizes: np.ndarray, triangles: np.ndarray
) -> None:
    largest = 0
    for size in sizes:
        largest = max(largest, size)
    flat = np.empty((largest, 2))
    start = done = 0
    for size in sizes:
        pieces = max(size - 2, 1)
        ring, out = corners[start : start + size], triangles[done : done + pieces]
        if size > 3 and not _flatten_is_convex(vertices, ring, flat):
            _clip_ears(flat, ring, out)
        else:
            for piece in range(pieces):
                out[piece, 0] = ring[0]
                out[piece, 1] = ring[min(piece + 1, size - 1)]
                out[piece, 2] = ring[min(piece + 2, size - 1)]
        start += size
        done += pieces


@numba.njit(nogil=True, cache=True)
def _turn(flat: np.ndarray, a: int, b: int, c: int) -> float:
    """Twice the signed area of a triangle: positive if it runs anticlockwise."""
    return (flat[b, 0] - flat[a, 0]) * (flat[c, 1] - flat[a, 1]) - (flat[b, 1] - flat[a, 1]) * (
        flat[c, 0] - flat[a, 0]
    )


@numba.njit(nogil=True, cache=True)
def _flatten_is_convex(vertices: np.ndarray, ring: np.ndarray, flat: np.ndarray) -> bool:
    """Fill `flat` with the polygon as seen against its normal, so that it runs anticlockwise."""
    size, origin = len(ring), vertices[ring[0]]
    x = y = z = 0.0
    for corner in range(1, size - 1):
        a, b = vertices[ring[corner]], vertices[ring[corner + 1]]
        ax, ay, az = a[0] - origin[0], a[1] - origin[1], a[2] - origin[2]
        bx, by, bz = b[0] - origin[0], b[1] - origin[1], b[2] - origin[2]
        x, y, z = x + ay * bz - az * by, y + az * bx - ax * bz, z + ax * by - ay * bx
    length = np.sqrt(x * x + y * y + z * z)
    if not 0 < length < np.inf:
        return True
    x, y, z = x / length, y / length, z / length
    ux, uy, uz = (-y, x, 0.0) if abs(x) > abs(z) else (0.0, -z, y)
    vx, vy, vz = y * uz - z * uy, z * ux - x * uz, x * uy - y * ux
    for corner in range(size):
        a = vertices[ring[corner]]
        ax, ay, az = a[0] - origin[0], a[1] - origin[1], a[2] - origin[2]
        flat[corner, 0], flat[corner, 1] = ax * ux + ay * uy + az * uz, ax * vx + ay * vy + az * vz
    convex = True
    for corner in range(size):
        convex &= _turn(flat, corner, (corner + 1) % size, (corner + 2) % size) > 0
    return convex


@numba.njit(nogil=True, cache=True)
def _clip_ears(flat: np.ndarray, ring: np.ndarray, out: np.ndarray) -> None:
    """Cut off the cheapest corner until a triangle is left.

    `out` is filled backwards, so that each triangle borders on those before it.
    """
    size = len(ring)
    before, after, costs = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size)
    for corner in range(size):
        before[corner], after[corner] = (corner - 1) % size, (corner + 1) % size
    for corner in range(size):
        costs[corner] = _ear_cost(flat, before, after, corner)
    ear = 0
    for piece in range(size - 3, -1, -1):
        corner = ear
        for _ in range(piece + 2):
            corner = after[corner]
            if costs[corner] < costs[ear]:
                ear = corner
        a, c = before[ear], after[ear]
        out[piece, 0], out[piece, 1], out[piece, 2] = ring[a], ring[ear], ring[c]
        after[a], before[c] = c, a
        costs[a], costs[c] = _ear_cost(flat, before, after, a), _ear_cost(flat, before, after, c)
        ear = c


@numba.njit(nogil=True, cache=True)
def _ear_cost(flat: np.ndarray, before: np.ndarray, after: np.ndarray, b: int) -> float:
    """Negative for a corner that can be cut off, and lowest for the shortest cut.

    Other corners cost their area, so a polygon that crosses itself loses the least.
    """
    a, c = before[b], after[b]
    area = _turn(flat, a, b, c)
    cut = _squared_gap(flat, a, c)
    if min(cut, _squared_gap(flat, a, b), _squared_gap(flat, b, c)) == 0:
        return -np.inf
    if area <= 1e-12 * cut:
        return abs(area)
    # Rounding must not hide a corner that lies on the cut.
    slack = -1e-12 * cut
    other = after[c]
    while other != a:
        if (
            _turn(flat, c, a, other) >= slack
            and _turn(flat, a, b, other) >= slack
            and _turn(flat, b, c, other) >= slack
            and _enters(flat, before, after, other, a, b, c)
        ):
            return area
        other = after[other]
    return -1 / cut


@numba.njit(nogil=True, cache=True)
def _enters(
    flat: np.ndarray, before: np.ndarray, after: np.ndarray, other: int, a: int, b: int, c: int
) -> bool:
    """Whether the outline runs into triangle abc at `other`, which lies in or on it.

    The bridge to a hole passes its two ends twice, so `other` may only touch one of the corners.
    """
    for tip, left, right in ((a, b, c), (b, c, a), (c, a, b)):
        if _squared_gap(flat, other, tip) == 0:
            for neighbour in (before[other], after[other]):
                if _turn(flat, tip, left, neighbour) > 0 and _turn(flat, right, tip, neighbour) > 0:
                    return True
            return False
    return True


@numba.njit(nogil=True, cache=True)
def _squared_gap(flat: np.ndarray, a: int, b: int) -> float:
    x, y = flat[a, 0] - flat[b, 0], flat[a, 1] - flat[b, 1]
    return x * x + y * y


@numba.njit(nogil=True, cache=True)
def _join_triangles(triangles: np.ndarray, sizes: np.ndarray, corners: np.ndarray) -> bool:
    """Grow each polygon from its first triangle, by one that shares an edge with its outline."""
    start = first = 0
    for size in sizes:
        ring, pieces = corners[start : start + size], triangles[first : first + size - 2]
        for corner in range(3):
            ring[corner] = pieces[0, corner]
        for joined in range(1, size - 2):
            waiting = joined
            while not _attach(ring, joined + 2, pieces[waiting]):
                waiting += 1
                if waiting == size - 2:
                    return False
            for corner in range(3):
                pieces[waiting, corner] = pieces[joined, corner]
        start += size
        first += size - 2
    return True


@numba.njit(nogil=True, cache=True)
def _attach(ring: np.ndarray, length: int, triangle: np.ndarray) -> bool:
    for at in range(length - 1, -1, -1):
        for corner in range(3):
            if triangle[corner] == ring[at] and triangle[corner - 1] == ring[(at + 1) % length]:
                for moved in range(length, at + 1, -1):
                    ring[moved] = ring[moved - 1]
                ring[at + 1] = triangle[corner - 2]
                return True
    return False
