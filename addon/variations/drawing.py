"""Choosing slider values that look different from one another. Nothing here touches bpy.

Letters: D sliders, N points, K variations.
"""

import numpy as np

_CANDIDATES, _TAME = 48, 42
_MERE_SIZE = 0.6
_BOLD = 0.6
"""Below one, values near the ends are favoured, so that even a slight slider shows."""


def draw(
    points: np.ndarray, moves: np.ndarray, ranges: np.ndarray, count: int, seed: int
) -> np.ndarray:
    """(K, D) values in the (D, 2) ranges, for sliders that give (D, N, 3) moves to (N, 3) points.

    Each is the one of a few random candidates that is furthest from the original and from those
    before it (Mitchell's best candidate). So a larger count only adds to a smaller one's results.
    """
    moves = (moves - moves.mean(axis=1, keepdims=True)).reshape(len(moves), -1)
    # A copy that is merely larger does not look different.
    growth = (points - points.mean(axis=0)).ravel()
    moves = moves - _MERE_SIZE * np.outer(moves @ growth, growth) / (growth @ growth or 1)
    overlaps = moves.astype(np.float64) @ moves.T
    dice, chosen = np.random.default_rng(seed), np.zeros((1, len(ranges)))
    for _ in range(count):
        candidates = ranges[:, 0] + np.ptp(ranges, axis=1) * dice.beta(
            _BOLD, _BOLD, (_CANDIDATES, len(ranges))
        )
        # Those with every slider near an end would always win, and they are the least likely forms.
        offsets = candidates - ranges.mean(axis=1)
        candidates = candidates[np.argsort(((offsets @ overlaps) * offsets).sum(axis=1))[:_TAME]]
        gaps = candidates[:, None] - chosen
        distances = ((gaps @ overlaps) * gaps).sum(axis=2).min(axis=1)
        chosen = np.vstack([chosen, candidates[distances.argmax()]])
    return chosen[1:]
