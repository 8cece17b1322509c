"""Standing a whole collection the same way before it is learned.

A sample of anchors first shows the collection's habit, and is then made to agree. Every shape is
turned to match its most similar anchors, exactly as a new shape is at query time.
"""

from collections.abc import Callable

import numpy as np

from shapekin.geometry.frames import frame_of
from shapekin.geometry.orientation import (
    CUBE_TURNS,
    Habit,
    Outline,
    candidate_rotations,
    keeps_upright,
    most_similar,
    outline_of,
    rotation_errors,
    search,
    unlikeness,
)
from shapekin.linear.space import Stance
from shapekin.wire.results import Progress

from . import distributed
from .dataset import CloudSet

_ANCHORS = 256
_HABIT_PAIRS = 128
_AS_GOOD = 1.3  # an error up to this many times the best
_HABIT_SHARE = 0.65
_BLOCK = 256


def orient(data: CloudSet, seed: int, progress: Callable[[Progress], None]) -> Stance:
    """Turn the set's clouds in place."""
    progress(Progress("Orienting", 0, len(data)))
    chosen = np.random.default_rng(seed).permutation(len(data))[:_ANCHORS].tolist()
    stance, turns = distributed.from_leader(
        lambda: _settle([outline_of(data.clouds[index]) for index in chosen])
    )
    known = dict(zip(chosen, turns, strict=True))

    def rotation_of(index: int) -> np.ndarray:
        return known[index] if index in known else stance.rotation_of(data.clouds[index])

    for start in range(0, len(data), _BLOCK):
        block = range(start, min(start + _BLOCK, len(data)))
        for index, rotation in zip(block, distributed.map_shared(rotation_of, block), strict=True):
            data.clouds[index] = frame_of(data.clouds[index], rotation).inward(data.clouds[index])
            data.rotations[index] = rotation
        progress(Progress("Orienting", block.stop, len(data)))
    return stance


def _settle(anchors: list[Outline]) -> tuple[Stance, np.ndarray]:
    """The stance, and the (A, 3, 3) rotations that bring the anchors into it."""
    if len(anchors) == 1:
        return Stance(anchors, Habit()), np.eye(3)[None]
    habit = _habit_of(anchors)
    rotations = np.tile(np.eye(3), (len(anchors), 1, 1)) if habit.aligned else _grow(anchors, habit)
    standing = [anchor.turned(turn) for anchor, turn in zip(anchors, rotations, strict=True)]
    for index, anchor in enumerate(anchors):
        rotations[index] = search(anchor, standing[:index] + standing[index + 1 :], habit)[0][0]
        standing[index] = anchor.turned(rotations[index])
    if not habit.aligned:
        rotations = _commonest_pose(anchors, rotations, habit) @ rotations
        standing = [anchor.turned(turn) for anchor, turn in zip(anchors, rotations, strict=True)]
    return Stance(standing, habit), rotations


def _habit_of(anchors: list[Outline]) -> Habit:
    """Whether similar shapes match as they lie, or after a turn about one axis."""
    rows = []
    for index, anchor in enumerate(anchors[:_HABIT_PAIRS]):
        for other in most_similar(anchor, anchors[:index] + anchors[index + 1 :], Habit(False), 2):
            rotations = candidate_rotations(anchor, other)
            errors = rotation_errors(anchor, rotations, [other])[0]
            upright = [errors[keeps_upright(rotations, axis)].min() for axis in range(3)]
            rows.append([errors.min(), errors[0], *upright])
    table = np.array(rows)
    table = table[table[:, 0] <= np.quantile(table[:, 0], 0.7)]  # unlike pairs tell nothing
    as_they_lie, *about_axes = (table[:, 1:] <= _AS_GOOD * table[:, :1] + 1e-6).mean(axis=0)
    if as_they_lie >= _HABIT_SHARE:
        return Habit(aligned=True)
    axis = int(np.argmax(about_axes))
    return Habit(aligned=False, up_axis=axis if about_axes[axis] >= _HABIT_SHARE else None)


def _grow(anchors: list[Outline], habit: Habit) -> np.ndarray:
    """Start from the most typical anchor, and keep adding the one most like those that stand."""
    distances = np.stack([unlikeness(anchor, anchors, habit) for anchor in anchors])
    latest = int(distances.sum(axis=1).argmin())
    rotations = {latest: np.eye(3)}
    standing, gaps = [anchors[latest]], distances[latest]
    while len(standing) < len(anchors):
        gaps[list(rotations)] = np.inf
        latest = int(gaps.argmin())
        rotations[latest] = search(anchors[latest], standing, habit)[0][0]
        standing.append(anchors[latest].turned(rotations[latest]))
        gaps = np.minimum(gaps, distances[latest])
    return np.stack([rotations[index] for index in range(len(anchors))])


def _commonest_pose(anchors: list[Outline], rotations: np.ndarray, habit: Habit) -> np.ndarray:
    """The turn of the whole that squares it to the axes and leaves most anchors as they came."""
    sides = np.stack([a.axes[0] @ turn.T for a, turn in zip(anchors, rotations, strict=True)])
    squareness = ((sides[:, None] @ sides.swapaxes(1, 2)) ** 4).sum(axis=(1, 2, 3))
    options = CUBE_TURNS @ sides[squareness.argmax()]
    if habit.up_axis is not None:
        options = np.stack([*options[keeps_upright(options, habit.up_axis)], np.eye(3)])[:4]
    traces = np.einsum("oij,aji->oa", options, rotations)
    return options[np.exp(4 * traces).sum(axis=1).argmax()]
