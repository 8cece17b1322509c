"""The combined method, from a shape and a shelf of examples to its parts."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from ..wire.results import POOR_FIT
from ..wire.shape import Shape
from .answers import Answer, answer, at_points
from .descriptors import Description, describe
from .examples import Example, gist_of, match_cost, unlikeness
from .kin import Kin
from .prediction import predict
from .surface import cloud_of, surface_of

MOST_EXAMPLES = 10
TOLERANCES = (0.48, 0.62)
"""The limits of the cost of a match at which a shape no longer resembles the examples."""

_REMEMBERED_TARGETS = 8
_REMEMBERED_SIZE = 200_000


class Lesson(Protocol):
    """An example that is read only if it is needed. A mesh can also be seen as a cloud."""

    @property
    def is_cloud(self) -> bool: ...

    def gist(self, as_cloud: bool) -> np.ndarray: ...

    def example(self, as_cloud: bool) -> Example: ...


class Parts(NamedTuple):
    answer: Answer
    confidence: float
    fit: float


class Target:
    """A shape with what has been worked out about it."""

    def __init__(self, shape: Shape):
        self.surface = surface_of(shape)
        self.description = describe(self.surface)

    def seen(self, as_cloud: bool) -> Description:
        return self._cloud if as_cloud and not self.surface.is_cloud else self.description

    @cached_property
    def _cloud(self) -> Description:
        return describe(cloud_of(self.surface)[0])


_targets: OrderedDict[bytes, Target] = OrderedDict()
_targets_lock = threading.Lock()


def target_of(shape: Shape) -> Target:
    """The last few are remembered, since a shape is often put to several libraries in turn."""
    if len(shape.vertices) + len(shape.triangles) > _REMEMBERED_SIZE:
        return Target(shape)
    arrays = [value for value in vars(shape).values() if isinstance(value, np.ndarray)]
    key = b"".join(hashlib.sha256(array.tobytes()).digest() for array in arrays)
    with _targets_lock:
        target = _targets.pop(key, None)
    target = target or Target(shape)
    with _targets_lock:
        _targets[key] = target
        if len(_targets) > _REMEMBERED_TARGETS:
            _targets.popitem(last=False)
    return target


def find_parts(
    shape: Shape, target: Target, lessons: Sequence[Lesson], names: tuple[str, ...], kin: Kin | None
) -> Parts:
    found = answer(shape, target.surface, _chances(target, lessons, names, kin))
    # Chances are timid: nine patches in ten are right where their mean is three quarters.
    odds = 2.7 * (found.support / max(1 - found.support, 1e-6)) ** 1.2
    fit = resemblance(target, lessons)
    # They also assume a shape of the same kind.
    return Parts(found, odds / (1 + odds) * min(1.0, 1 + fit - POOR_FIT), fit)


def resemblance(target: Target, lessons: Sequence[Lesson]) -> float:
    """From 1 to 0, how well the closest example matches the target, compared with its own peers.

    Chairs differ from each other more than a horse does from an airplane, so no one limit serves.
    """
    ratios = []
    for seen, examples in _likest(target, lessons, 3):
        peers = [examples[0].cost_to(other) for other in examples[1:]]
        tolerance = np.clip(1.2 * np.mean(peers or [np.inf]), *TOLERANCES)
        cost = min(match_cost(each.description, seen) for each in examples[:2])
        ratios.append(cost / tolerance)
    return float(1 / (1 + min(ratios) ** 4))


def _chances(
    target: Target, lessons: Sequence[Lesson], names: tuple[str, ...], kin: Kin | None
) -> np.ndarray:
    """(N, L) at the target's patches."""
    chances = np.zeros((len(target.description.points), len(names)), np.float32)
    for seen, examples in _likest(target, lessons, MOST_EXAMPLES):
        known = tuple(dict.fromkeys(name for example in examples for name in example.names))
        found, cost = predict(seen, examples, known, kin)
        if seen is not target.description:
            found = at_points(target.description.points, seen.points, found)
        chances[:, [names.index(name) for name in known]] += found / (cost + 1e-3) ** 2
    return chances / chances.sum(axis=1, keepdims=True)


def _likest(
    target: Target, lessons: Sequence[Lesson], count: int
) -> list[tuple[Description, list[Example]]]:
    """The examples that are most like the target, with the view of it that suits them.

    Meshes are compared as meshes. Where either side is a cloud, both are seen as clouds.
    """
    groups = []
    for as_cloud in (False, True):
        group = [each for each in lessons if (each.is_cloud or target.surface.is_cloud) == as_cloud]
        if group:
            seen = target.seen(as_cloud)
            gaps = unlikeness(np.stack([each.gist(as_cloud) for each in group]), gist_of(seen))
            order = np.argsort(gaps, kind="stable")[:count]
            groups.append((seen, [group[index].example(as_cloud) for index in order]))
    return groups
