"""Prototypes and members as the page draws them: few numbers, of sixteen bits each."""

import base64
from typing import Any

import numpy as np
from scipy.linalg import polar
from scipy.spatial import KDTree

from ..geometry.frames import Frame, frame_of
from ..geometry.orientation import CUBE_TURNS
from ..geometry.sampling import sample_surface
from ..wire.results import Prototype, Reconstruction
from ..wire.shape import Shape

_MESH_ROWS = 8000  # Vertices and triangles. A heavier mesh is drawn as points.
_CLOUD_POINTS = 4096
_LEANING = np.radians(25)
_STEPS = np.iinfo(np.int16).max


def prototype_geometry(prototype: Prototype, points: int) -> dict[str, Any]:
    """Its first points, which cover it evenly, and their basis."""
    return {
        "points": _packed(prototype.points[:points]),
        "basis": [_packed(field[:points]) for field in prototype.basis],
        "radius": _bead_radius(prototype.points[:points]),
    }


def member_geometry(shape: Shape, reconstruction: Reconstruction) -> dict[str, Any]:
    """A shape turned to stand like its prototype, and the affine map that lays that over it."""
    points = sample_surface(shape, _CLOUD_POINTS).points
    frame = frame_of(points, _pose(reconstruction.transform[:3, :3]).T, shape.source)
    affine = np.linalg.solve(frame.outward_matrix(), reconstruction.transform)[:3]
    return {"affine": affine.round(5).tolist(), "shape": _surface(shape, points, frame)}


def _pose(linear: np.ndarray) -> np.ndarray:
    """The rotation in a linear map. A fit leans a little, which must not tip an upright shape."""
    rotation, _ = polar(linear)
    cosines = ((CUBE_TURNS * rotation).sum(axis=(1, 2)) - 1) / 2
    is_free = cosines.max() < np.cos(_LEANING) and np.linalg.det(rotation) > 0
    return rotation if is_free else CUBE_TURNS[cosines.argmax()]


def _surface(shape: Shape, samples: np.ndarray, frame: Frame) -> dict[str, Any]:
    if 0 < len(shape.triangles) < _MESH_ROWS:
        corners = shape.vertices[shape.triangles.ravel()]
        vertices, triangles = np.unique(corners, axis=0, return_inverse=True)
        if len(vertices) + len(shape.triangles) <= _MESH_ROWS:
            return {"points": _packed(frame.inward(vertices)), "triangles": _base64(triangles)}
    points = np.unique(frame.inward(samples), axis=0)
    return {"points": _packed(points), "radius": _bead_radius(points)}


def _bead_radius(points: np.ndarray) -> float:
    """Wide enough that neighbouring beads touch."""
    distances, _ = KDTree(points).query(points, k=[min(5, len(points))])
    return float(np.clip(0.6 * np.median(distances), 0.008, 0.08))


def _packed(values: np.ndarray) -> dict[str, Any]:
    step = float(np.abs(values).max()) / _STEPS or 1
    return {"step": step, "counts": _base64(np.rint(values / np.float64(step)))}


def _base64(integers: np.ndarray) -> str:
    return base64.b64encode(integers.astype("<i2").tobytes()).decode()
