"""A coarse cage around a shape, and the coordinates by which the shape follows it.

Letters: N points, J cage vertices.
"""

from itertools import combinations

import numba
import numpy as np
from scipy.spatial import ConvexHull

from ..kernels.pool import run_chunks

_CLEARANCE = 0.1  # of the shape's reach
_TINY = 1e-9


def _icosphere() -> tuple[np.ndarray, np.ndarray]:
    """Unit vertices and outward triangles of an icosahedron whose edges are halved once."""
    golden = (1 + 5**0.5) / 2
    rectangle = [(0, short, long) for short in (-1, 1) for long in (-golden, golden)]
    corners = np.concatenate([np.roll(rectangle, shift, axis=1) for shift in range(3)])
    middles = [a + b for a, b in combinations(corners, 2) if a @ b > 1]
    vertices = np.concatenate([corners, middles])
    vertices /= np.linalg.norm(vertices, axis=1, keepdims=True)
    faces = ConvexHull(vertices).simplices
    return vertices, np.where(np.linalg.det(vertices[faces])[:, None] > 0, faces, faces[:, ::-1])


DIRECTIONS, FACES = _icosphere()
CAGE_VERTICES = len(DIRECTIONS)

_EDGES, _face_edges = np.unique(
    np.sort(np.stack([FACES[:, [1, 2, 0]], FACES[:, [2, 0, 1]]], axis=-1)).reshape(-1, 2),
    axis=0,
    return_inverse=True,
)
_OPPOSITE_EDGES = _face_edges.reshape(-1, 3)
_FACE_INVERSES = np.linalg.inv(DIRECTIONS[FACES])


def enclosing_cage(points: np.ndarray) -> np.ndarray:
    """(J, 3) vertices on DIRECTIONS, close around (N, 3) points that surround the origin.

    Every point lies behind the plane of every face, so whatever the points span is inside too.
    """
    reach = np.linalg.norm(points, axis=1).max()
    sphere = 1.25 * reach  # an icosphere of this radius holds everything with room to spare
    radii = (DIRECTIONS @ points.T).max(axis=1).clip(0) + _CLEARANCE * reach
    while True:
        planes = (_FACE_INVERSES @ (1 / radii)[FACES, None])[..., 0]  # plane · x = 1 on each face
        overshoots = (planes @ points.T).max(axis=1) + 0.03
        if overshoots.max() <= 1:
            return DIRECTIONS * radii[:, None]
        growth = np.ones(CAGE_VERTICES)
        np.maximum.at(growth, FACES, np.where(overshoots > 1, overshoots + 0.01, 1)[:, None])
        radii = np.minimum(radii * growth, sphere)


def mean_value_coordinates(points: np.ndarray, cage: np.ndarray) -> np.ndarray:
    """(N, J) float32 weights of (N, 3) points in a (J, 3) cage: `weights @ cage` is the points.

    After Ju, Schaefer and Warren (2005). They vary smoothly, and carry any affine map exactly.
    """
    weights = np.empty((len(points), CAGE_VERTICES), np.float32)
    points, cage = (np.ascontiguousarray(each, np.float64) for each in (points, cage))
    run_chunks(_fill_weights, len(points), points, cage, FACES, _EDGES, _OPPOSITE_EDGES, weights)
    return weights


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _fill_weights(
    start: int,
    stop: int,
    points: np.ndarray,
    cage: np.ndarray,
    faces: np.ndarray,
    edges: np.ndarray,
    opposite_edges: np.ndarray,
    weights: np.ndarray,
) -> None:
    rays, lengths, row = np.empty_like(cage), np.empty(len(cage)), np.empty(len(cage))
    angles, sines, cosines = np.empty(len(edges)), np.empty(len(edges)), np.empty(len(edges))
    for n in range(start, stop):
        for j in range(len(cage)):
            x, y, z = (
                cage[j, 0] - points[n, 0],
                cage[j, 1] - points[n, 1],
                cage[j, 2] - points[n, 2],
            )
            lengths[j] = max(np.sqrt(x * x + y * y + z * z), _TINY)
            rays[j, 0], rays[j, 1], rays[j, 2] = x / lengths[j], y / lengths[j], z / lengths[j]
            row[j] = lengths[j] == _TINY
        if not row.any():
            for e in range(len(edges)):
                a, b = edges[e, 0], edges[e, 1]
                x, y, z = _cross(rays, a, b)
                sines[e] = np.sqrt(x * x + y * y + z * z)
                cosines[e] = (
                    rays[a, 0] * rays[b, 0] + rays[a, 1] * rays[b, 1] + rays[a, 2] * rays[b, 2]
                )
                angles[e] = np.arctan2(sines[e], cosines[e])
            _add_faces(rays, lengths, angles, sines, cosines, faces, opposite_edges, row)
        total = row.sum()
        for j in range(len(cage)):
            weights[n, j] = row[j] / total


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _add_faces(
    rays: np.ndarray,
    lengths: np.ndarray,
    angles: np.ndarray,
    sines: np.ndarray,
    cosines: np.ndarray,
    faces: np.ndarray,
    opposite_edges: np.ndarray,
    row: np.ndarray,
) -> None:
    for f in range(len(faces)):
        x, y, z = _cross(rays, faces[f, 1], faces[f, 2])
        volume = rays[faces[f, 0], 0] * x + rays[faces[f, 0], 1] * y + rays[faces[f, 0], 2] * z
        if abs(volume) > _TINY:
            for i in range(3):
                e = opposite_edges[f, i]
                g, h = opposite_edges[f, (i + 1) % 3], opposite_edges[f, (i + 2) % 3]
                # The face's mean ray, along the normal of the side that faces this corner.
                along = (
                    angles[e] * sines[e]
                    + angles[g] * (cosines[e] * cosines[g] - cosines[h]) / sines[g]
                    + angles[h] * (cosines[e] * cosines[h] - cosines[g]) / sines[h]
                )
                row[faces[f, i]] += along / (volume * lengths[faces[f, i]])
        elif angles[opposite_edges[f]].sum() > 2 * np.pi - 1e-6:  # on the face, not beside it
            row[:] = 0
            for i in range(3):
                row[faces[f, i]] = sines[opposite_edges[f, i]] / lengths[faces[f, i]]
            return


@numba.njit(nogil=True, cache=True, inline="always")
def _cross(rays: np.ndarray, a: int, b: int) -> tuple[float, float, float]:
    return (
        rays[a, 1] * rays[b, 2] - rays[a, 2] * rays[b, 1],
        rays[a, 2] * rays[b, 0] - rays[a, 0] * rays[b, 2],
        rays[a, 0] * rays[b, 1] - rays[a, 1] * rays[b, 0],
    )
