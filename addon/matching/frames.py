"""How an asset as Blender has it now relates to the library's copy. Nothing here touches bpy.

Since the library read it the artist may have moved, turned or scaled it, and a file that the
command line read has other axes and another order of vertices than Blender's importer gives.
"""

import numpy as np

from ..wire.shape import Shape

_SAMPLES = 2_000
_TOLERANCE = 0.02
"""As a share of the shape's size. The fit is a field in space, so it suits a near copy too."""
_Z_UP_TO_Y_UP = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])


def moved(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def by_vertices(shape: Shape, stored: Shape) -> np.ndarray | None:
    """The (4, 4) affine map that takes each vertex to the stored one of its number, if one does."""
    if (len(shape.vertices), shape.element_count) != (len(stored.vertices), stored.element_count):
        return None
    step = max(len(shape.vertices) // _SAMPLES, 1)
    points, targets = shape.vertices[::step], stored.vertices[::step]
    centre, target_centre = points.mean(axis=0), targets.mean(axis=0)
    points, targets = points - centre, targets - target_centre
    if not (points.any() and targets.any()):
        return None
    # A flat shape says nothing of the third axis. A slight pull towards a rigid move decides it.
    left, _, right = np.linalg.svd(points.T @ targets)
    left[:, 2] *= np.linalg.det(left @ right)
    rigid = left @ right * np.sqrt((targets**2).sum() / (points**2).sum())
    pull = 1e-9 * (points**2).sum()
    linear = np.linalg.solve(
        points.T @ points + pull * np.eye(3), points.T @ targets + pull * rigid
    )
    misfit = np.sqrt(((points @ linear - targets) ** 2).sum(axis=1).mean())
    if misfit > _TOLERANCE * _size(targets):
        return None
    return _matrix(linear.T, target_centre - centre @ linear)


def by_outline(shape: Shape, stored: Shape) -> np.ndarray | None:
    """A shift and a scale, with or without the importers' turn, if the outlines then agree."""
    target_marks, found = _marks(stored, np.eye(3)), []
    for turn in (np.eye(3), _Z_UP_TO_Y_UP):
        marks = _marks(shape, turn)
        scale = _size(target_marks) / (_size(marks) or 1)
        shift = (target_marks[:2] - scale * marks[:2]).mean(axis=0)
        misfit = np.abs(scale * marks + shift - target_marks).max() / (_size(target_marks) or 1)
        found.append((round(float(misfit), 4), _matrix(scale * turn, shift)))
    misfit, matrix = min(found, key=lambda pair: pair[0])
    return matrix if misfit <= _TOLERANCE else None


def element_centres(shape: Shape) -> np.ndarray:
    """(P, 3)."""
    if shape.is_cloud:
        return shape.vertices
    polygons, sums = shape.triangle_polygons, shape.vertices[shape.triangles].sum(axis=1)
    totals = np.column_stack([np.bincount(polygons, column) for column in sums.T])
    return totals / (3 * np.bincount(polygons))[:, None]


def _marks(shape: Shape, turn: np.ndarray) -> np.ndarray:
    """(3, 3) the two corners of the turned shape's box, and the centre of its surface."""
    points = shape.vertices @ turn.T
    centre = points.mean(axis=0)
    if not shape.is_cloud:
        a, b, c = (points[column] for column in shape.triangles.T)
        areas = np.linalg.norm(np.cross(b - a, c - a), axis=1)
        centre = areas @ (a + b + c) / (3 * areas.sum() or 1)
    return np.array([points.min(axis=0), points.max(axis=0), centre])


def _size(points: np.ndarray) -> float:
    return float(np.linalg.norm(np.ptp(points, axis=0)))


def _matrix(linear: np.ndarray, shift: np.ndarray) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = linear, shift
    return matrix
