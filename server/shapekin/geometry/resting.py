"""The last degrees of a pose, from a shape's own feet and flat faces.

Each function takes a (3, 3) rotation that stands the shape nearly right.
"""

from collections.abc import Iterable

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from ..wire.shape import Shape
from .frames import frame_of
from .sampling import sample_surface

# Where several sides serve equally, the usual floors come first.
_SIDES = np.concatenate([-np.eye(3)[::-1], np.eye(3)[::-1]])
_GREATEST_CHANGE = np.radians(20)
_LEVEL = np.cos(np.radians(2))
_LEAST_FOOTING = 0.03  # of the area of the hull
_LEAST_RESTING = 0.6  # of a library's shapes
_MOST_POINTS = 20_000
_MOST_TRIANGLES = 500_000
_MOST_FACETS = 256
_FACE_TOLERANCES = np.radians([5, 2.5, 1, 0.4, 0.1])
_LEAST_FLAT_SHARE = 0.1


def floor_side(standing: Iterable[tuple[Shape, np.ndarray]]) -> np.ndarray | None:
    """The (3,) direction in which most of these shapes could rest on a plane, if there is one."""
    resting = []
    for shape, rotation in standing:
        normals, areas = _facets(shape)
        resting.append((_SIDES @ rotation @ normals.T > _LEVEL) @ areas > _LEAST_FOOTING)
    shares = np.mean(resting, axis=0)
    return _SIDES[shares.argmax()] if shares.max() >= _LEAST_RESTING else None


def settled(shape: Shape, rotation: np.ndarray, floor: np.ndarray | None) -> np.ndarray:
    """The rotation that sets the shape down on the floor, or else squares its flat faces."""
    if floor is not None:
        normals, areas = _facets(shape)
        normals = normals @ rotation.T
        footings = (normals @ normals.T > _LEVEL) @ areas
        footings[normals @ floor < np.cos(_GREATEST_CHANGE)] = 0
        if footings.max() > _LEAST_FOOTING:
            base = normals[(footings + areas * (footings > 0)).argmax()]
            tilt = Rotation.align_vectors([floor], [base])[0].as_matrix()
            return _headed(shape, tilt @ rotation, floor)
    return _squared(shape, rotation)


def _facets(shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """The (F, 3) normals of the convex hull's largest triangles, and their (F,) shares of it."""
    points = shape.vertices if shape.is_cloud else shape.vertices[np.unique(shape.triangles)]
    points = frame_of(points).inward(points)
    if len(points) > _MOST_POINTS:
        # Feet are among the points that reach farthest in some direction.
        directions = np.random.default_rng(0).normal(size=(_MOST_FACETS, 3))
        points = points[np.unique([(points @ each).argmax() for each in directions])]
    hull = ConvexHull(np.resize(points, (max(4, len(points)), 3)), qhull_options="QJ")
    areas = np.linalg.norm(_crossed(hull.points[hull.simplices]), axis=1)
    largest = np.argsort(-areas)[:_MOST_FACETS]
    return hull.equations[largest, :3], areas[largest] / max(areas.sum(), 1e-6)


def _headed(shape: Shape, rotation: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Turned on the floor to the mean heading of its faces, which a mirror plane makes exact."""
    if shape.is_cloud:
        return rotation
    ahead = np.roll(floor, 1)
    triangles = shape.triangles
    if len(triangles) > _MOST_TRIANGLES:
        triangles = np.random.default_rng(0).choice(triangles, _MOST_TRIANGLES)
    normals = _crossed(shape.vertices[triangles]) @ rotation.T
    headings = normals @ ahead + 1j * normals @ np.cross(floor, ahead)
    total = np.abs(headings) @ np.exp(4j * np.angle(headings))  # quarter turns count as the same
    angle = np.angle(total) / 4
    if abs(total) <= _LEAST_FLAT_SHARE * np.abs(headings).sum() or abs(angle) > _GREATEST_CHANGE:
        return rotation
    return Rotation.from_rotvec(-angle * floor).as_matrix() @ rotation


def _squared(shape: Shape, rotation: np.ndarray) -> np.ndarray:
    """Turned so that faces which are nearly level or plumb become exactly so."""
    if shape.is_cloud:
        return rotation
    normals = _crossed(shape.vertices[shape.triangles[sample_surface(shape, 4096).triangles]])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    squared = rotation
    for tolerance in _FACE_TOLERANCES:
        standing = normals @ squared.T
        flat = standing[np.abs(standing).max(axis=1) > np.cos(tolerance)]
        if len(flat) < _LEAST_FLAT_SHARE * len(normals):
            return rotation
        # The three axes are added, so that a shape with level faces alone keeps its heading.
        goals, given = (np.vstack([each, 0.01 * np.eye(3)]) for each in (flat.round(), flat))
        squared = Rotation.align_vectors(goals, given)[0].as_matrix() @ squared
    return squared


def _crossed(corners: np.ndarray) -> np.ndarray:
    """(T, 3) normals of (T, 3, 3) triangles, each twice as long as its area."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
