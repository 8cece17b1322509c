"""Turning and bending examples onto a target, so that like patches meet.

A pair of patches costs its squared distance plus the squared distance of its tags, which say what
each patch is like. Letters: K examples, R rotations, M patches of each that take part.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from ..geometry.orientation import CUBE_TURNS
from ..geometry.registration import solve_ridge
from .descriptors import Description
from .partners import pull, settle
from .tiles import dots, squared_gaps

GIVEN_FAVOUR = 1.6
"""How much better than the given orientation another must fit, to be believed."""
MIRROR_HANDICAP = 1.1
SQUARE_SLACK = 0.2
"""Between shapes that are set along the axes, a turn this near to a quarter turn is one."""
FINALISTS = 8
STIFFNESS = 0.3
"""What moving a patch costs, against missing the target by as much."""
WIDTHS = (1.0, 0.6, 0.4, 0.25, 0.15)
SAME_TURN = 1 + 2 * np.cos(0.45)
"""The trace of the rotation between two that count as one."""


class Tagged(NamedTuple):
    description: Description
    tags: np.ndarray
    """(N, D)."""
    turn: np.ndarray = np.eye(3)
    """(3, 3) into the frame in which the matching is done."""

    def points(self) -> np.ndarray:
        return self.description.evened @ self.turn.T.astype(np.float32)


class Turns(NamedTuple):
    matrices: np.ndarray
    """(R, 3, 3)."""
    costs: np.ndarray
    """(R,) with no bending."""


class _Problem(NamedTuple):
    points: np.ndarray  # (K, M, 3)
    charts: list[np.ndarray]  # K of (M, D)
    target: np.ndarray  # (3, M)
    penalties: np.ndarray  # (K, M, M)


def find_turn(example: Tagged, target: Tagged, *, mirrors: bool) -> np.ndarray:
    """The (3, 3) turn, perhaps with a mirroring, that lets one shape bend onto another best."""
    turns = likely_turns([example], target, [np.eye(3)], mirrors=mirrors).matrices
    costs = bending_costs([example], target, turns)
    handicaps = np.where(np.linalg.det(turns) < 0, MIRROR_HANDICAP, 1.0)
    square = example.description.is_square and target.description.is_square
    handicaps[0] = 1 / (GIVEN_FAVOUR if square else MIRROR_HANDICAP)
    best = turns[(costs * handicaps).argmin()]
    squared = best.round()
    return squared if square and np.abs(best - squared).max() < SQUARE_SLACK else best


def likely_turns(
    examples: Sequence[Tagged], target: Tagged, given: Sequence[np.ndarray], *, mirrors: bool
) -> Turns:
    """The given (3, 3) turns and a few others, from the examples' shared frame to the target's.

    Every pairing of the two shapes' own axes gets a few rigid steps, and the best get more. The
    likest examples come first.
    """
    own_axes = examples[0].description.axes @ examples[0].turn.T
    turns = np.concatenate(
        target.description.axes.swapaxes(1, 2)[:, None] @ CUBE_TURNS @ own_axes[:, None]
    )
    turns = turns[_distinct(turns, np.arange(len(turns)), len(turns))]
    if mirrors:
        turns = np.concatenate([turns, -turns])
    turns, costs = _settle(_problem(examples[:3], target, 64), turns, 3)
    turns = turns[_distinct(turns, np.argsort(np.log(costs + 1e-6).mean(axis=0)), FINALISTS)]
    problem = _problem(examples[:5], target, 128)
    turns, costs = _settle(problem, np.concatenate([given, turns]), 4)
    turns[: len(given)] = given
    return Turns(turns, _closer_half(costs))


def bending_costs(examples: Sequence[Tagged], target: Tagged, turns: np.ndarray) -> np.ndarray:
    """(R,) what it costs to bend the examples onto the target after each of (R, 3, 3) turns."""
    return _closer_half(_bend(_problem(examples[:5], target, 128), turns, (0.8, 0.4), 2)[1])


def _closer_half(costs: np.ndarray) -> np.ndarray:
    """(R,) from (K, R). The other half of the examples may be of another kind."""
    return np.sort(costs, axis=0)[: len(costs) // 2 + 1].mean(axis=0) + 1e-3


def warp(examples: Sequence[Tagged], target: Tagged) -> tuple[list[np.ndarray], np.ndarray]:
    """Each example's (N, 3) patches, bent onto the target's points, and the (K,) costs."""
    count = 256
    problem = _problem(examples, target, count)
    moved, costs = _bend(problem, np.eye(3)[None], WIDTHS, 3)
    warped = []
    for example, chart, shifts in zip(
        examples, problem.charts, moved[:, 0] - problem.points, strict=True
    ):
        nearness = 1 / (squared_gaps(example.description.chart, chart) + np.float32(0.02))
        weights = np.square(np.square(nearness))
        warped.append(example.points() + weights @ shifts / weights.sum(axis=1, keepdims=True))
    return warped, costs[:, 0]


def _problem(examples: Sequence[Tagged], target: Tagged, count: int) -> _Problem:
    heads = [(example, example.description.head(count)) for example in examples]
    aims = target.description.head(count)
    return _Problem(
        np.stack([example.points()[head] for example, head in heads]),
        [example.description.chart[head] for example, head in heads],
        np.ascontiguousarray(target.points()[aims].T),
        squared_gaps(np.stack([example.tags[head] for example, head in heads]), target.tags[aims]),
    )


def _distinct(turns: np.ndarray, order: np.ndarray, count: int) -> list[int]:
    alike = turns.reshape(-1, 9) @ turns.reshape(-1, 9).T > SAME_TURN
    chosen: list[int] = []
    covered = np.zeros(len(turns), bool)
    for index in order.tolist():
        if len(chosen) < count and not covered[index]:
            chosen.append(index)
            covered |= alike[index]
    return chosen


def _settle(problem: _Problem, turns: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Rigid steps from (R, 3, 3) turns, which all examples share. Also gives (K, R) costs."""
    turns = np.array(turns, np.float64, order="C")
    return turns, settle(problem.points, problem.target, problem.penalties, turns, steps)


def _bend(
    problem: _Problem, turns: np.ndarray, widths: Sequence[float], steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """(K, R, M, 3) points after an affine fit and ever more local flows, and (K, R) costs.

    The flows are smooth along the surface, so that limbs move on their own.
    """
    moved = rest = problem.points[:, None] @ turns.swapaxes(1, 2).astype(np.float32)
    lifted = np.concatenate([rest, np.ones_like(rest[..., :1])], axis=-1)
    ridge = torch.tensor([1, 1, 1, 0]) * (0.1 * rest.shape[2])
    for _ in range(2):
        pulls = pull(moved, problem.target, problem.penalties)[0]
        springs = (lifted, pulls[..., 3:], pulls[..., :3] / pulls[..., 3:] - rest)
        features, weights, misses = map(torch.from_numpy, springs)
        moved = rest + lifted @ solve_ridge(features, weights, misses, ridge).numpy()
    gaps = np.stack([squared_gaps(chart, chart) for chart in problem.charts])[:, None]
    for width in widths:
        kernel = _kernel(gaps, width)
        for _ in range(steps):
            pulls = pull(moved, problem.target, problem.penalties)[0]
            pulls[..., :3] -= pulls[..., 3:] * moved
            flow = kernel @ pulls
            moved = moved + flow[..., :3] / flow[..., 3:]
    costs = pull(moved, problem.target, problem.penalties)[1]
    return moved, costs + STIFFNESS * dots(moved - rest, moved - rest).mean(axis=-1)


def _kernel(gaps: np.ndarray, width: float) -> np.ndarray:
    """Much like a Gaussian, but it reaches zero."""
    kernel = np.maximum(1 - gaps * np.float32(0.25 / width**2), 0)
    kernel *= kernel
    kernel *= kernel
    return kernel
