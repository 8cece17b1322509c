"""Rays against a mesh of evenly sized triangles, through a uniform grid.

Few rays are cast at each mesh, so the time to build the structure is what counts. A grid over a
million triangles is built in a twentieth of the time that embreex takes.
"""

import numpy as np
from numba import njit

TRIANGLES_PER_VOXEL = 2.0
MAX_VOXELS = 4_000_000


def ray_lengths(
    vertices: np.ndarray, triangles: np.ndarray, origins: np.ndarray, directions: np.ndarray
) -> np.ndarray:
    """(R,) how far each ray goes before it meets either side of a triangle, or infinity.

    `origins` and the unit `directions` are (R, 3). Origins lie on or near the mesh.
    """
    vertices = np.ascontiguousarray(vertices, np.float32)
    low, high = bounds(vertices)
    margin = 0.01 * float((high - low).max()) + 1e-9
    low, extent = low - margin, high - low + 2 * margin
    voxels = min(MAX_VOXELS, (len(triangles) / TRIANGLES_PER_VOXEL) ** 1.15 + 1)
    size = float(extent.prod() / voxels) ** (1 / 3)
    counts = np.ceil(extent / size).astype(np.int64)
    in_grid = ((vertices - low) / size).astype(np.float32)
    triangles = np.ascontiguousarray(triangles, np.uint32)  # so no index is checked for a wrap
    starts, contents = _fill_voxels(in_grid, triangles, counts)
    origins = np.ascontiguousarray((origins - low) / size, np.float64)
    directions = np.ascontiguousarray(directions, np.float64)
    return size * _trace(in_grid, triangles, counts, starts, contents, origins, directions)


def bounds(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The corners of the box around (N, 3) points. Column by column is ten times faster."""
    low, high = np.array([(column.min(), column.max()) for column in points.T], np.float64).T
    return low, high


@njit(nogil=True, cache=True)
def _fill_voxels(
    vertices: np.ndarray, triangles: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The triangles whose boxes reach each voxel, as compressed rows."""
    starts = np.zeros(counts[0] * counts[1] * counts[2] + 1, np.int64)
    contents = np.empty(0, np.uint32)
    low, high = np.empty(3, np.int64), np.empty(3, np.int64)
    for filling in range(2):
        for triangle in range(len(triangles)):
            a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
            for axis in range(3):
                low[axis] = int(min(vertices[a, axis], vertices[b, axis], vertices[c, axis]))
                high[axis] = int(max(vertices[a, axis], vertices[b, axis], vertices[c, axis]))
            for x in range(low[0], high[0] + 1):
                for y in range(low[1], high[1] + 1):
                    for z in range(low[2], high[2] + 1):
                        voxel = (x * counts[1] + y) * counts[2] + z
                        if filling:
                            starts[voxel] -= 1
                            contents[starts[voxel]] = triangle
                        else:
                            starts[voxel] += 1
        if not filling:
            for voxel in range(1, len(starts)):
                starts[voxel] += starts[voxel - 1]
            contents = np.empty(starts[-1], np.uint32)
    return starts, contents


@njit(nogil=True, cache=True, error_model="numpy")
def _trace(
    vertices: np.ndarray,
    triangles: np.ndarray,
    counts: np.ndarray,
    starts: np.ndarray,
    contents: np.ndarray,
    origins: np.ndarray,
    directions: np.ndarray,
) -> np.ndarray:
    lengths = np.empty(len(origins))
    at, exits, strides = np.empty(3, np.int64), np.empty(3), np.empty(3)
    for ray in range(len(origins)):
        origin = (origins[ray, 0], origins[ray, 1], origins[ray, 2])
        direction = (directions[ray, 0], directions[ray, 1], directions[ray, 2])
        for axis in range(3):
            at[axis] = min(max(int(origin[axis]), 0), counts[axis] - 1)
            strides[axis] = 1 / max(abs(direction[axis]), 1e-12)
            gap = at[axis] + 1 - origin[axis] if direction[axis] > 0 else origin[axis] - at[axis]
            exits[axis] = max(gap, 1e-6) * strides[axis]
        best = np.inf
        while True:
            voxel = (at[0] * counts[1] + at[1]) * counts[2] + at[2]
            for slot in range(np.uint64(starts[voxel]), np.uint64(starts[voxel + 1])):
                best = min(best, _meeting(vertices, triangles, contents[slot], origin, direction))
            axis = 0 if exits[0] < exits[1] else 1
            axis = axis if exits[axis] < exits[2] else 2
            at[axis] += 1 if direction[axis] > 0 else -1
            if best <= exits[axis] or not 0 <= at[axis] < counts[axis]:
                break
            exits[axis] += strides[axis]
        lengths[ray] = best
    return lengths


Vector = tuple[float, float, float]


@njit(inline="always")
def _meeting(
    vertices: np.ndarray, triangles: np.ndarray, triangle: int, origin: Vector, direction: Vector
) -> float:
    """Möller and Trumbore's test, with a little slack so that no ray slips between triangles."""
    a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
    x, y, z = vertices[a, 0], vertices[a, 1], vertices[a, 2]
    first = (vertices[b, 0] - x, vertices[b, 1] - y, vertices[b, 2] - z)
    second = (vertices[c, 0] - x, vertices[c, 1] - y, vertices[c, 2] - z)
    offset = (origin[0] - x, origin[1] - y, origin[2] - z)
    p, q = _cross(direction, second), _cross(offset, first)
    scale = 1 / _dot(first, p)
    u, v, length = _dot(offset, p) * scale, _dot(direction, q) * scale, _dot(second, q) * scale
    return length if (u >= -1e-5) & (v >= -1e-5) & (u + v <= 1 + 1e-5) & (length > 0) else np.inf


@njit
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@njit
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
