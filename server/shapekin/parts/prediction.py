"""The chance of each part at each patch of a target, from a few examples.

1. A forest guesses the parts from traits that no pose changes.
2. With that guess as a guide, the examples are turned and bent onto the target.
3. A second forest sees the traits, the measures that need a common frame, and where each patch of
   the examples landed. The nearest landed patches vote as well.

Letters: N patches, L parts, F features, K examples.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ..wire.shape import UNKNOWN
from .descriptors import Description, ranks
from .examples import Example, tagged
from .forest import classify
from .matching import Tagged, find_turn, warp
from .tiles import dots, squared_gaps

TREES = 96
GUESS_TREES = 24
ROWS = 6000
BALANCE = 0.7
"""0 draws rows by area, and 1 draws as many of a small part as of a large one."""
SHARPNESS = 2.0
"""How fast an example's say falls with its cost."""
VOTE_SHARE = 0.15
WARP_KEY_WEIGHT = 0.55
NORMAL_WEIGHT = 0.2
VARIETY = 1.0
BLUR = 0.2
"""Noise in the rows: this much of how a part differs between examples, and of all deviation."""


class Prediction(NamedTuple):
    chances: np.ndarray
    """(N, L)."""
    cost: float
    """Of bending the closest example onto the target."""


def predict(target: Description, examples: Sequence[Example], names: tuple[str, ...]) -> Prediction:
    """`examples` come likest first, and `names` holds all their parts."""
    parts = [example.parts_in(names) for example in examples]
    traits = [example.description.traits for example in examples]
    lessons = _lessons(examples, parts, traits, np.ones(len(examples)), ROWS // 2)
    guess = classify(*lessons, target.traits, len(names), GUESS_TREES)

    anchor = examples[0]
    turns = [anchor.frame @ example.turn_to(anchor) for example in examples]
    frame = anchor.frame @ _turn_from_anchor(target, guess, examples, names).T
    aim = _with_normals(tagged(target, guess, WARP_KEY_WEIGHT), frame)
    movers = [
        _with_normals(example.tagged(names, WARP_KEY_WEIGHT), turn)
        for example, turn in zip(examples, turns, strict=True)
    ]
    landed, costs = warp(movers, aim)
    says = ((costs.min() + 1e-3) / (costs + 1e-3)) ** SHARPNESS

    tables = [_features(mover, points) for mover, points in zip(movers, landed, strict=True)]
    lessons = _lessons(examples, parts, tables, says, ROWS)
    chances = classify(*lessons, _features(aim, aim.points()), len(names), TREES)
    votes = 1e-3 * chances
    wanted = np.hstack([aim.points(), aim.tags])
    for mover, points, known, say in zip(movers, landed, parts, says, strict=True):
        gaps = squared_gaps(wanted, np.hstack([points, mover.tags]))
        nearest = gaps.argmin(axis=1)
        voted = np.flatnonzero(known[nearest] != UNKNOWN)
        votes[voted, known[nearest[voted]]] += say / (gaps[voted, nearest[voted]] + 0.01)
    votes /= votes.sum(axis=1, keepdims=True)
    return Prediction((1 - VOTE_SHARE) * chances + VOTE_SHARE * votes, float(costs.min()))


def _turn_from_anchor(
    target: Description, guess: np.ndarray, examples: Sequence[Example], names: tuple[str, ...]
) -> np.ndarray:
    """(3, 3) from the first example's own frame to the target's."""
    together = [each.tagged(names)._replace(turn=each.turn_to(examples[0])) for each in examples]
    mirrors = not any(example.sided for example in examples)
    return find_turn(together, tagged(target, guess), mirrors=mirrors).matrix


def _with_normals(shape: Tagged, turn: np.ndarray) -> Tagged:
    normals = shape.description.directions[0] @ (NORMAL_WEIGHT * turn.T)
    return Tagged(shape.description, np.hstack([shape.tags, normals], dtype=np.float32), turn)


def _features(shape: Tagged, landed: np.ndarray) -> np.ndarray:
    """(F, N). A feature that is there several times is tried that much more often."""
    description, turn = shape.description, shape.turn.astype(np.float32)
    points = turn @ description.points.T
    low, high = points.min(axis=1, keepdims=True), points.max(axis=1, keepdims=True)
    middle, half = (low + high) / 2, (high - low) / 2 + 1e-3
    boxed = (points - middle) / half
    places = (turn @ description.places.swapaxes(1, 2) - middle) / half
    directions = turn @ description.directions.swapaxes(1, 2)
    along_axes = (turn[:, :, None] * turn[:, None]).reshape(3, 9)
    return np.vstack(
        [
            description.traits,
            points,
            *[boxed] * 3,
            np.abs(boxed),
            np.sqrt((dots(boxed.T, boxed.T) - np.square(boxed)).clip(0)),
            [ranks(row, description.shares) for row in points],
            *places,
            *np.abs(places),
            *directions,
            *(along_axes @ description.spreads.swapaxes(1, 2)),
            *[landed.T] * 4,
            *[np.abs(landed.T)] * 2,
        ],
        dtype=np.float32,
    )


def _lessons(
    examples: Sequence[Example],
    parts: Sequence[np.ndarray],
    tables: Sequence[np.ndarray],
    says: np.ndarray,
    count: int,
) -> tuple[np.ndarray, np.ndarray]:
    """(F, count) rows drawn from the examples' (F, N) tables, and their (count,) parts.

    Each feature is blurred by as much as the part's mean differs from one example to the next. A
    forest then leans on what holds for the kind: places for chairs, traits for people in any pose.
    """
    labels = np.concatenate(parts).clip(0)
    owners = np.repeat(np.arange(len(parts)), [len(each) for each in parts])
    weights = np.concatenate([example.support for example in examples]) * says[owners]
    weights = weights / (np.bincount(labels, weights)[labels] + 1e-30) ** BALANCE
    weight_so_far = np.cumsum(weights)
    drawn = np.searchsorted(weight_so_far, (np.arange(count) + 0.5) / count * weight_so_far[-1])
    drawn = drawn[np.lexsort((owners[drawn], labels[drawn]))]
    rows, labels, owners = np.hstack(tables).take(drawn, axis=1), labels[drawn], owners[drawn]

    blur = np.square(BLUR * rows[:, ::8].std(axis=1))
    noise = _noise(len(rows), count)
    for part in np.unique(labels):
        span = slice(*np.searchsorted(labels, [part, part + 1]))
        _, starts, sizes = np.unique(owners[span], return_index=True, return_counts=True)
        means = np.add.reduceat(rows[:, span], starts, axis=1) / sizes
        trust = np.sqrt(sizes) / np.sqrt(sizes).sum()
        variety = np.square(means - (means @ trust)[:, None]) @ trust
        deviations = np.sqrt(VARIETY**2 * variety + blur).astype(np.float32)
        rows[:, span] += deviations[:, None] * noise[:, span]
    return rows, labels


@cache
def _noise(features: int, count: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((features, count), np.float32)
