"""The chance of each part at each patch of a target, from a few examples.

1. A forest guesses the parts from traits that no pose changes.
2. Guided by that guess and by the members, the target is turned to stand as the examples do.
3. The examples are bent onto it, and their nearest patches vote.
4. A second forest sees the traits and the measures that need a common frame.
5. The two opinions are multiplied, and nudged towards the sizes that the parts usually have.

Letters: N patches, L parts, F features, K examples, R turns.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..wire.shape import UNKNOWN
from .descriptors import Description
from .drills import Drills, drills_from
from .examples import KEY_WEIGHT, Example, tagged
from .forest import classify
from .kin import Advice, Kin
from .matching import SAME_TURN, Tagged, bending_costs, likely_turns, warp
from .placement import features
from .proportions import with_usual_shares
from .tiles import squared_gaps

TREES, ROWS = 56, 8000
GUESS_TREES, GUESS_ROWS = 16, 3000
CLOUD_TREES, CLOUD_ROWS = 80, 16_000
_MANY_PATCHES = 1600  # only a cloud has more
SHARPNESS = 2.0
"""How fast an example's say falls with its cost."""
VOTE_POWER = 0.25
WARP_KEY_WEIGHT = 0.15
"""Low, so that the votes depend on place and are not the forest's opinion once more."""
NORMAL_WEIGHT = 0.25
HABIT = 0.35
"""What it counts in the given pose's favour that all the examples were given in one pose."""

# The turns between Y up and Z up, which are nearly as likely as none.
_OTHER_UP_AXIS = np.array([[[1, 0, 0], [0, 0, way], [0, -way, 0]] for way in (1, -1)])


class Prediction(NamedTuple):
    chances: np.ndarray
    """(N, L)."""
    cost: float
    """Of bending the closest example onto the target."""


def predict(
    target: Description, examples: Sequence[Example], names: tuple[str, ...], kin: Kin | None
) -> Prediction:
    """`examples` come likest first, and `names` holds all their parts."""
    anchor = examples[0]
    parts = [example.parts_in(names) for example in examples]
    supports = [example.support for example in examples]
    turns = [anchor.frame @ example.turn_to(anchor) for example in examples]
    tables = [_table(each, tuple(turn.flat)) for each, turn in zip(examples, turns, strict=True)]

    drills = drills_from(tables, parts, supports, GUESS_ROWS)
    traits = drills.rows[: len(target.traits)]
    guess = classify(traits, drills.parts, target.traits, len(names), GUESS_TREES)
    advice = kin.advise(target, examples, turns) if kin else None
    frame, table = _stand(target, guess, examples, names, turns, tables, drills, advice)

    aim = _with_normals(target, frame)
    movers = [_with_normals(e.description, turn) for e, turn in zip(examples, turns, strict=True)]
    landed, costs = warp(movers, aim)
    says = ((costs.min() + 1e-3) / (costs + 1e-3)) ** SHARPNESS
    weights = [support * say for support, say in zip(supports, says, strict=True)]
    rows, trees = (CLOUD_ROWS, CLOUD_TREES) if len(target.points) > _MANY_PATCHES else (ROWS, TREES)
    chances = classify(*drills_from(tables, parts, weights, rows), table, len(names), trees)
    votes = _votes(aim, movers, landed, parts, says, chances)

    chances = (chances + 0.02) ** (1 - VOTE_POWER) * (votes + 0.04) ** VOTE_POWER
    chances = with_usual_shares(chances, target.shares, examples, names, says)
    return Prediction(chances.astype(np.float32), float(costs.min()))


@lru_cache(96)
def _table(example: Example, turn: tuple[float, ...]) -> np.ndarray:
    """Kept, since examples that stand alike get the same turn for one target after another."""
    return features(example.description, np.reshape(turn, (3, 3)))


def _stand(
    target: Description,
    guess: np.ndarray,
    examples: Sequence[Example],
    names: tuple[str, ...],
    turns: Sequence[np.ndarray],
    tables: Sequence[np.ndarray],
    drills: Drills,
    advice: Advice | None,
) -> tuple[np.ndarray, np.ndarray]:
    """The (3, 3) turn that stands the target as the examples stand, and its (F, N) features."""

    def together(key_weight: float) -> list[Tagged]:
        pairs = zip(examples[:5], turns, strict=False)
        return [each.tagged(names, key_weight)._replace(turn=turn) for each, turn in pairs]

    mirrors = not any(example.sided for example in examples)
    given = [turns[0].T, *([advice.turn] if advice else [])]
    tried = likely_turns(together(KEY_WEIGHT), tagged(target, guess), given, mirrors=mirrors)
    loosely = tagged(target, 0.6 * guess, WARP_KEY_WEIGHT)
    bending = bending_costs(together(WARP_KEY_WEIGHT), loosely, tried.matrices)
    costs = 0.3 * np.log(bending) + 0.1 * np.log(tried.costs)
    if target.is_square:
        costs -= _habits(tried.matrices @ turns[0], turns)
    if advice:
        costs += advice.costs(tried.matrices)

    # The deciding measure is how strange the target's patches look, standing each way.
    contenders = np.flatnonzero(costs < costs.min() + 0.25)
    own = [features(target, turn.T) for turn in tried.matrices[contenders]]
    scales = 1 / (drills.deviations()[:, None] + 1e-3)
    pairs = zip(examples[:5], tables, strict=False)
    known = scales * np.hstack([table[:, each.description.head(256)] for each, table in pairs])
    asked = scales * np.stack([table[:, target.head(128)] for table in own])
    # A feature that never varied among the examples must not decide alone.
    asked = asked.clip(known.min(axis=1)[:, None] - 2, known.max(axis=1)[:, None] + 2)
    strangeness = squared_gaps(asked.swapaxes(1, 2), known.T).min(axis=2)
    best = (costs[contenders] + 0.6 * np.log(strangeness + 1e-3).mean(axis=1)).argmin()
    return tried.matrices[contenders[best]].T, own[best]


def _habits(tried: np.ndarray, turns: Sequence[np.ndarray]) -> np.ndarray:
    """(R,) what speaks for each of (R, 3, 3) turns from the first example as it was given."""
    agreeing = np.mean([np.trace(turn @ turns[0].T) > SAME_TURN for turn in turns])
    habits = 0.75 * (np.einsum("rxy,uxy->ru", tried, _OTHER_UP_AXIS).max(axis=1) > SAME_TURN)
    habits[0] = 1
    return habits * HABIT * agreeing**5 * len(turns) / (len(turns) + 0.7)


def _with_normals(description: Description, turn: np.ndarray) -> Tagged:
    normals = description.directions[0] @ (NORMAL_WEIGHT * turn.T)
    tags = np.hstack([WARP_KEY_WEIGHT * description.keys, normals], dtype=np.float32)
    return Tagged(description, tags, turn)


def _votes(
    aim: Tagged,
    movers: Sequence[Tagged],
    landed: Sequence[np.ndarray],
    parts: Sequence[np.ndarray],
    says: np.ndarray,
    fallback: np.ndarray,
) -> np.ndarray:
    """(N, L) from each example's nearest landed patch. An unlabelled one votes the fallback."""
    votes, wanted = np.zeros_like(fallback), np.hstack([aim.points(), aim.tags])
    ballots = np.eye(fallback.shape[1], dtype=np.float32)
    for mover, points, known, say in zip(movers, landed, parts, says, strict=True):
        gaps = squared_gaps(wanted, np.hstack([points, mover.tags]))
        nearest = gaps.argmin(axis=1)[:, None]
        ballot = np.where(known[nearest] == UNKNOWN, fallback, ballots[known[nearest[:, 0]]])
        votes += ballot * (say / (np.take_along_axis(gaps, nearest, 1) + 0.01))
    return votes / votes.sum(axis=1, keepdims=True)
