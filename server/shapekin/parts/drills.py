"""The rows that a forest learns from: the examples' patches, blurred by how much examples differ.

Letters: F features, N patches of an example, K examples, R rows.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

BALANCE = 0.4
"""0 draws rows by area, and 1 draws as many of a small part as of a large one."""
VARIETY = 1.3
BLUR = 0.3
"""The noise, with one example: so much of how a part differs between examples, and of all
deviation. More examples show the variety themselves, and get less."""


class Drills(NamedTuple):
    rows: np.ndarray
    """(F, R)."""
    parts: np.ndarray
    """(R,) in rising order."""

    def deviations(self) -> np.ndarray:
        """(F,) how much each feature varies within a part."""
        groups = np.split(self.rows[:, ::4], np.flatnonzero(np.diff(self.parts[::4])) + 1, axis=1)
        squares = sum(group.var(axis=1) * group.shape[1] for group in groups)
        return np.sqrt(squares / len(self.parts[::4]))


def drills_from(
    tables: Sequence[np.ndarray],
    parts: Sequence[np.ndarray],
    weights: Sequence[np.ndarray],
    count: int,
) -> Drills:
    """`count` rows from each example's (F, N) table, (N,) parts and (N,) weights.

    Each feature is blurred by as much as the part's mean differs from one example to the next. A
    forest then leans on what holds for the kind: places for chairs, traits for people in any pose.
    """
    labels, chances = np.concatenate(parts).clip(0), np.concatenate(weights)
    owners = np.repeat(np.arange(len(parts)), [len(each) for each in parts])
    patches = np.concatenate([np.arange(len(each)) for each in parts])
    so_far = np.cumsum(chances / (np.bincount(labels, chances)[labels] + 1e-30) ** BALANCE)
    drawn = np.searchsorted(so_far, (np.arange(count) + 0.5) / count * so_far[-1])
    drawn = drawn[np.lexsort((owners[drawn], labels[drawn]))]
    labels, owners, patches = labels[drawn], owners[drawn], patches[drawn]
    edges = np.flatnonzero(np.diff(labels * len(tables) + owners, prepend=-1, append=-1))
    rows = np.hstack([tables[owners[a]].take(patches[a:b], axis=1) for a, b in pairwise(edges)])

    blur = np.square(BLUR * rows[:, ::16].std(axis=1)) / len(tables)
    noise = _noise(len(rows), count)
    for part in np.unique(labels):
        span = slice(*np.searchsorted(labels, [part, part + 1]))
        _, starts, sizes = np.unique(owners[span], return_index=True, return_counts=True)
        means = np.add.reduceat(rows[:, span], starts, axis=1) / sizes
        trust = np.sqrt(sizes) / np.sqrt(sizes).sum()
        variety = np.square(means - (means @ trust)[:, None]) @ trust
        deviations = np.sqrt(VARIETY**2 * variety / len(tables) ** 0.8 + blur).astype(np.float32)
        rows[:, span] += deviations[:, None] * noise[:, span]
    return Drills(rows, labels)


@lru_cache(4)
def _noise(features: int, count: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((features, count), np.float32)
