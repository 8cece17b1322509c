"""What the examples say about how large each part is, and whether a shape may lack it.

Letters: N patches, L parts, K examples.
"""

from collections.abc import Sequence

import numpy as np

from ..wire.shape import UNKNOWN
from .examples import Example

FIRMNESS = 0.04
LEAST_DEVIATION = 0.15
"""Of the logarithm of a part's share, however alike the examples are."""
VESTIGE = 0.65
"""An optional part needs strong evidence if it is less than this much of the smallest known.
The limit is lower while few examples have the part."""
SMALL_FAVOUR = 0.15
"""Smoothing eats into small parts, so they start with a lead."""
_SPECK = 0.002


def with_usual_shares(
    scores: np.ndarray,
    areas: np.ndarray,
    examples: Sequence[Example],
    names: tuple[str, ...],
    says: np.ndarray,
) -> np.ndarray:
    """(N, L) chances from positive scores, for patches with these (N,) shares of the area.

    A part that is about as large in every example is drawn towards that size, which keeps one
    finger from taking its neighbour. Examples that are labelled only in part say nothing of sizes.
    """
    whole = [np.average(e.parts == UNKNOWN, weights=e.description.shares) < 0.02 for e in examples]
    if any(whole):
        shares = np.array(
            [np.bincount(e.parts_in(names).clip(0), e.support, len(names)) for e in examples]
        )
        scores = scores * _nudges(scores, areas, shares[whole], says[whole])
        found = np.bincount(scores.argmax(axis=1), areas, len(names))
        smallest, seen = np.where(shares > 0, shares, 1).min(axis=0), (shares > 0).sum(axis=0)
        slight = found < VESTIGE * smallest * seen / (seen + 3)
        scores[:, slight & (shares[whole] == 0).any(axis=0)] *= 0.2
        scores *= (shares[whole].max(axis=0) + 0.02) ** -SMALL_FAVOUR
    return _normalised(scores)


def _nudges(
    scores: np.ndarray, areas: np.ndarray, shares: np.ndarray, says: np.ndarray
) -> np.ndarray:
    """(L,) factors for the scores, from the examples' (K, L) shares."""
    logs = np.log(shares + _SPECK)
    usual = np.average(logs, axis=0, weights=says)
    variances = logs.var(axis=0, ddof=1) if len(logs) > 1 else 0.2
    pulls = FIRMNESS * shares.all(axis=0) / (variances + LEAST_DEVIATION**2)
    biases = np.zeros(len(usual))
    for _ in range(20):
        found = areas @ _normalised(np.square(scores * np.exp(biases)))
        biases += (pulls * (usual - np.log(found + _SPECK)) - biases) / (1 + 2 * pulls)
    return np.exp(biases.clip(-1, 1))


def _normalised(scores: np.ndarray) -> np.ndarray:
    return scores / scores.sum(axis=1, keepdims=True)
