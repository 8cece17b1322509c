"""A smooth deformation of space: a cubic B-spline over a box of control points.

It is here, with numpy alone, so that a client can fit its own copy of an asset.
Letters: C control points along each side of the box, V points.
"""

from dataclasses import dataclass

import numpy as np

_POINTS_AT_ONCE = 8192


def spline_weights(places: np.ndarray, controls: int) -> np.ndarray:
    """(..., C) the share of each control point at (...) places along a side from -1 to 1."""
    spans = (np.clip(places, -1, 1)[..., None] + 1) * ((controls - 3) / 2)
    gaps = np.abs(spans + 1 - np.arange(controls, dtype=places.dtype))
    far, near = np.maximum(2 - gaps, 0), np.maximum(1 - gaps, 0)
    weights = (far * far * far - 4 * near * near * near) / 6
    # Past either end the spline goes on straight, as a subdivision cage needs.
    for end, beyond in ((0, np.minimum(places + 1, 0)), (controls - 3, np.maximum(places - 1, 0))):
        weights[..., end] -= beyond * ((controls - 3) / 4)
        weights[..., end + 2] += beyond * ((controls - 3) / 4)
    return weights


@dataclass(frozen=True, eq=False)
class Lattice:
    to_box: np.ndarray
    """(3, 4) affine map of the points onto the lattice's box, [-1, 1]³."""
    offsets: np.ndarray
    """(C, C, C, 3) how far each control point has moved, in the points' own coordinates."""

    def displacements(self, points: np.ndarray) -> np.ndarray:
        """(V, 3) for (V, 3) points, also outside the box."""
        controls = len(self.offsets)
        slabs = self.offsets.reshape(controls, -1).astype(np.float32)
        result = np.empty((len(points), 3))
        for start in range(0, len(points), _POINTS_AT_ONCE):
            some = slice(start, start + _POINTS_AT_ONCE)
            places = self.to_box[:, :3] @ points[some].T + self.to_box[:, 3:]
            x, y, z = spline_weights(places.astype(np.float32), controls)
            rows = y[:, None] @ (x @ slabs).reshape(-1, controls, 3 * controls)
            result[some] = (z[:, None] @ rows.reshape(-1, controls, 3))[:, 0]
        return result
