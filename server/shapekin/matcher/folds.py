"""The last check on a deformation: it must not fold the asset or squash a part of it flat."""

import numpy as np

from ..geometry.normals import face_normals
from ..wire.lattice import Lattice
from ..wire.shape import Shape
from .sketches import Sketch

_STRENGTHS = np.array([1, 0.9, 0.8, 0.7, 0.55, 0.4, 0.2, 0], np.float32)
_TRIANGLES = 768
_PROBES = 256
_STEP = 0.01
_LEAST_VOLUME = 0.15
_LEAST_AREA = 0.1
# Long slivers on a flat face turn over under any bend, unseen. So a trace of that is let through.
_SPOILT_AREA, _SPOILT_FACES, _SLIVER = 0.003, 0.005, 0.02


def safe_strength(bend: Lattice, asset: Shape, sketch: Sketch) -> float:
    """How much of the bend, from 1 to 0, the asset can take."""
    probes = sketch.frame.outward(sketch.points[:_PROBES] + _STEP * np.eye(4, 3)[:, None])
    moves = _moves(bend, probes)
    slopes = (moves[:3] - moves[3]).transpose(1, 2, 0) @ sketch.rotation / (_STEP * sketch.scale)
    triangles = asset.triangles[:: 1 + len(asset.triangles) // _TRIANGLES]
    corners = asset.vertices[triangles.T]
    shifts, rest = _moves(bend, corners), face_normals(corners)
    areas = np.linalg.norm(rest, axis=1)
    longest = np.linalg.norm(corners - corners[[1, 2, 0]], axis=2).max(axis=0)
    stout = areas > _SLIVER * longest**2
    for strength in _STRENGTHS:
        bent = face_normals(corners + strength * shifts)
        spoilt = (bent * rest).sum(axis=1) < _LEAST_AREA * areas**2
        if (
            np.linalg.det(np.eye(3) + strength * slopes).min() > _LEAST_VOLUME
            and areas[spoilt].sum() <= _SPOILT_AREA * areas.sum()
            and spoilt[stout].sum() <= _SPOILT_FACES * len(spoilt)
        ):
            break
    return float(strength)


def _moves(bend: Lattice, points: np.ndarray) -> np.ndarray:
    return bend.displacements(points.reshape(-1, 3)).reshape(points.shape)
