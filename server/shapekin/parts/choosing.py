"""Which shapes of a collection are most worth labelling.

Letters: S shapes, M patches of each, D coordinates of a patch: where it lies and what it is like.
"""

from collections.abc import Sequence

import numpy as np

from .descriptors import Description
from .examples import GIST_PATCHES, KEY_WEIGHT, tagged
from .matching import find_turn
from .tiles import squared_gaps

PLACE_WEIGHT = 0.5
WHOLE_SHARE = 0.5
"""How much it counts that an example is like a shape as a whole, and not just at one patch."""
_PROBES = 64


def portrait(description: Description, reference: Description) -> np.ndarray:
    """(M, D) a shape's patches, turned to stand as the reference does. The gist comes last."""
    turn = find_turn(tagged(reference), tagged(description), mirrors=True)
    head = description.head(GIST_PATCHES)
    places = PLACE_WEIGHT * description.evened[head] @ turn
    return np.hstack([places, KEY_WEIGHT * description.keys[head]], dtype=np.float32)


def gists_in(portraits: np.ndarray) -> np.ndarray:
    return portraits[..., 3:] / KEY_WEIGHT


def shortfalls(portraits: np.ndarray) -> np.ndarray:
    """(S, S, probes) how poorly each of (S, M, D) shapes would teach some patches of each."""
    count = len(portraits)
    probes = np.concatenate(portraits[:, :_PROBES])
    gaps = np.sqrt([squared_gaps(each, probes).min(axis=0) for each in portraits])
    gaps = gaps.reshape(count, count, -1)
    wholes = gaps.mean(axis=2)
    return (1 - WHOLE_SHARE) * gaps + WHOLE_SHARE * (wholes + wholes.T)[..., None] / 2


def representatives(portraits: np.ndarray, count: int) -> list[int]:
    """Shapes that between them have a patch like each patch of the rest, most useful first.

    Going by patches brings in the shapes that have the optional parts.
    """
    costs = shortfalls(portraits)
    shapes = np.arange(len(costs))
    if len(costs) > 1:  # An odd shape earns nothing by standing for itself.
        costs[shapes, shapes] = np.partition(costs, 1, axis=0)[1]
    costs = costs.reshape(len(costs), -1)

    def best_addition(chosen: list[int], allowed: Sequence[int] | np.ndarray) -> int:
        left = np.setdiff1d(allowed, chosen)
        so_far = costs[chosen].min(axis=0, initial=np.inf)
        return int(left[np.minimum(costs, so_far).sum(axis=1)[left].argmin()])

    count = min(count, len(costs))
    chosen: list[int] = []
    for step in range(3 * count):  # Once all are chosen, each is reconsidered twice.
        chosen = chosen[1:] if step >= count else chosen
        chosen.append(best_addition(chosen, shapes))
    ordered: list[int] = []
    for _ in chosen:
        ordered.append(best_addition(ordered, chosen))
    return ordered


def most_doubtful(portraits: np.ndarray, doubts: np.ndarray, count: int) -> list[int]:
    """The shapes with the greatest (S,) doubts, but not two that would teach the same."""
    gaps = shortfalls(portraits).mean(axis=2)
    novelties = (gaps / (np.median(gaps) + 1e-9)).clip(max=1)
    chosen: list[int] = []
    for _ in range(min(count, len(gaps))):
        worth = doubts * novelties[chosen].min(axis=0, initial=1)
        worth[chosen] = -1
        chosen.append(int(worth.argmax()))
    return chosen
