"""Which way is up in an asset. Files don't say, but it is Y or Z, and collections tend to agree."""

import numpy as np

_PEER_PRESSURE = 2.0
_SOLE = 0.03  # of the height
_GLTF = (".glb", ".gltf")


def leaning_of(points: np.ndarray, source: str) -> float:
    """Above zero if (N, 3) points, in the asset's own coordinates, seem to stand with Z up."""
    by_standard = -8.0 if source.lower().endswith(_GLTF) else 0.2
    return by_standard + _uprightness(points, 2) - _uprightness(points, 1)


def ups_of(leanings: np.ndarray, rotations: np.ndarray) -> np.ndarray:
    """(A, 3) the axis of each asset's box that points up, from (A,) and (A, 3, 3)."""
    z_up = leanings + _PEER_PRESSURE * leanings.clip(-1, 1).mean() >= 0
    ups = np.where(z_up[:, None], rotations[:, :, 2], rotations[:, :, 1])
    return np.eye(3)[np.abs(ups).argmax(axis=1)] * np.sign(ups)


def _uprightness(points: np.ndarray, axis: int) -> float:
    """Things rest on the origin's plane, on feet that are spread evenly, and differ top to toe."""
    heights, plan = points[:, axis], np.delete(points, axis, axis=1)
    low, span = heights.min(), np.ptp(heights) + 1e-30
    heights = (heights - low) / span
    plan = (plan - plan.min(axis=0)) / (np.ptp(plan, axis=0) + 1e-30)
    feet = plan[heights < _SOLE]
    support = np.minimum(0.5 - feet.min(axis=0), feet.max(axis=0) - 0.5).min()
    layers = np.histogram(heights, 8, (0, 1))[0] / len(heights)
    lopsided = np.abs(layers - layers[::-1]).sum()
    return float(
        1.5 * (abs(low) < 0.01 * span) + 4 * support.clip(-0.25, 0.25) + min(lopsided, 0.5)
    )
