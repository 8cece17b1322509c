"""Where a shape may give way, and where it must not.

A slider is a function of position alone, so coincident vertices move together and no seam opens.
It sees positions through a squeeze of each axis, which shrinks the span of a rigid part to a single
point. So a wheel, and the arch around it, move as one while the rest takes up the change. On hard
surfaces the squeeze also spares bevels, slopes and the thickness of legs, as in Kraevoy et al.,
"Non-homogeneous Resizing of Complex Models" (2008).

Letters: N points, K knots along an axis.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..jobs import Steps
from ..wire import pieces
from ..wire.pieces import Wheel
from .body import Body

_KNOTS = 161
_MARGIN = 1e-4
_FEATURE_REACH, _FEATURE_STRENGTH = 0.03, 0.25
_GREATEST_GIVE = 2.5
"""No stretch of an axis gives way more than this many times the mean."""
_WHEEL_SIZES = (0.05, 0.7)
_SHELLS_TRIED = 24


class Places(NamedTuple):
    """(N, 3) points, three ways."""

    plain: np.ndarray
    even: np.ndarray
    """With rigid parts squeezed to points."""
    yielding: np.ndarray
    """With the features of hard surfaces squeezed too."""


Field = Callable[[Places], np.ndarray]
"""(N, 3) displacements."""


class Move(NamedTuple):
    """A slider before it is laid on the vertices."""

    title: str
    field: Field
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Axis:
    knots: np.ndarray
    """(K,)."""
    even: np.ndarray
    yielding: np.ndarray
    """(K,) where each knot is after each kind of squeeze. Zero stays zero."""

    def cells_of(self, values: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.knots[1:-1], values)


@dataclass(frozen=True, eq=False)
class Hold:
    axes: tuple[Axis, ...]
    wheels: list[Wheel]
    """Those that are kept round without being asked."""
    fixed: frozenset[int]
    """The parts that the artist made rigid or locked."""
    locked: np.ndarray
    """(N, 3) a point for each place that must stay where it is."""

    def places(self, points: np.ndarray) -> Places:
        pairs = list(zip(points.T, self.axes, strict=True))
        even = [np.interp(values, axis.knots, axis.even) for values, axis in pairs]
        yielding = [np.interp(values, axis.knots, axis.yielding) for values, axis in pairs]
        return Places(points, np.array(even).T, np.array(yielding).T)

    def pinned(self, field: Field) -> Field:
        """The field, less what it would do to locked parts. The floor stays where it is."""
        if not len(self.locked):
            return field
        pins = self.places(self.locked)
        moves, tables = field(pins), []
        for axis in range(3):
            places = pins.yielding[:, axis]
            _, firsts, which = np.unique(places.round(9), return_index=True, return_inverse=True)
            knots = places[firsts]
            values = np.bincount(which, moves[:, axis]) / np.bincount(which)
            on_floor = axis == 2 and knots[0] > 0
            tables.append(
                (np.append(0, knots), np.append(0, values)) if on_floor else (knots, values)
            )

        def by_slabs(at: Places) -> np.ndarray:
            return np.array([np.interp(at.yielding[:, a], *tables[a]) for a in range(3)]).T

        rests = moves - by_slabs(pins)
        lowest = pins.even[pins.even[:, 2] > 0, 2].min(initial=1)

        def pinned_field(at: Places) -> np.ndarray:
            result = field(at) - by_slabs(at)
            if abs(rests).max() > 1e-9:
                pull, total = np.zeros_like(result), np.zeros((len(result), 1))
                for pin, rest in zip(pins.even, rests, strict=True):
                    weights = 1 / (np.square(at.even - pin).sum(axis=1, keepdims=True) + 1e-16)
                    pull, total = pull + weights * rest, total + weights
                pull[:, 2] *= np.minimum(at.even[:, 2] / lowest, 1)
                result -= pull / total
            return result

        return pinned_field


def hold(body: Body, motions: Mapping[str, str]) -> Steps[Hold]:
    """`motions` has AUTO, FREE, RIGID or LOCKED for a part's name."""

    def parts_with(*wanted: str) -> list[int]:
        return [n for n, name in enumerate(body.names) if motions.get(name, "AUTO") in wanted]

    fixed = parts_with("RIGID", "LOCKED")
    wheels = yield from _wheels(body, parts_with("FREE", "RIGID", "LOCKED"))
    elements = body.triangles if len(body.triangles) else np.arange(len(body.vertices))[:, None]
    rigid = elements[np.isin(body.parts, fixed)]
    axes = []
    for axis in range(3):
        yield None
        ends = body.vertices[:, axis][rigid.T]
        # A cloud's points have no extent, so the gaps between them are bridged.
        reach = _MARGIN if len(body.triangles) else 0.02
        lows = np.append(ends.min(axis=0), [each.box[0, axis] for each in wheels]) - reach
        highs = np.append(ends.max(axis=0), [each.box[1, axis] for each in wheels]) + reach
        axes.append(_axis(body, axis, joined(lows, highs, body.mirrors[axis])))

    yield None
    locked = body.vertices[elements[np.isin(body.parts, parts_with("LOCKED")), 0]]
    held = Hold(tuple(axes), wheels, frozenset(fixed), np.empty((0, 3)))
    # The points of one rigid piece are all squeezed to one place.
    keys = (held.places(locked).even @ (1, np.pi, np.e)).round(12)
    locked = locked[np.unique(keys, return_index=True)[1]]
    for flip in 1 - 2 * np.eye(3)[body.mirrors]:
        locked = np.vstack([locked, locked * flip])
    return replace(held, locked=locked)


def joined(lows: np.ndarray, highs: np.ndarray, mirrored: bool) -> np.ndarray:
    """(n, 2) the union of these spans, and of their mirror images if asked."""
    if mirrored:
        lows, highs = np.append(lows, -highs), np.append(highs, -lows)
    lows, highs = np.sort(lows), np.sort(highs)
    gaps = np.flatnonzero(lows[1:] > highs[:-1])
    return np.column_stack(
        [np.append(lows[:1], lows[gaps + 1]), np.append(highs[gaps], highs[-1:])]
    )


def summed(knots: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """(K,) the integral from zero of the (K - 1,) slopes between the knots."""
    sums = np.append(0, np.cumsum(slopes * np.diff(knots)))
    return sums - np.interp(0, knots, sums)


def within(knots: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """(K - 1,) whether each stretch between two knots lies in one of the (n, 2) spans."""
    return np.searchsorted(spans.ravel(), (knots[1:] + knots[:-1]) / 2) % 2 == 1


def _axis(body: Body, axis: int, rigid: np.ndarray) -> Axis:
    low, high = body.box[:, axis]
    high = max(high, low + _MARGIN)
    knots = np.union1d(np.linspace(low, high, _KNOTS), rigid.clip(low, high))
    free = ~within(knots, rigid)
    give = np.ones(len(free))
    if body.is_hard and (axis == 2 or not body.is_round):
        # Where the surface faces along the axis there is a feature, which stretching would distort.
        facing = abs(body.samples.normals[:, axis])
        sums, edges = np.histogram(
            body.samples.points[:, axis], _KNOTS, (low, high), weights=facing
        )
        sums = (sums + sums[::-1]) / 2 if body.mirrors[axis] else sums
        gaps = (knots[1:] + knots[:-1])[:, None] / 2 - (edges[1:] + edges[:-1]) / 2
        reach = _FEATURE_REACH * (high - low) ** 0.5
        features = np.exp(-0.5 * np.square(gaps / reach)) @ sums * (high - low) / (2.5 * reach)
        give = 1 / (1 + np.square(features / len(facing) / _FEATURE_STRENGTH))
        for _ in range(8 * free.any()):
            mean = np.average(give[free], weights=np.diff(knots)[free])
            give = np.minimum(give, _GREATEST_GIVE * mean)

    def squeezed(slopes: np.ndarray) -> np.ndarray:
        places = summed(knots, slopes)
        is_rigid = np.diff(knots)[free].sum() < 0.02 * (high - low)
        return places * (0 if is_rigid else (high - low) / np.ptp(places))

    return Axis(knots, squeezed(free), squeezed(free * give))


def _wheels(body: Body, excluded: list[int]) -> Steps[list[Wheel]]:
    """Round things on a level axle: loose shells, and parts that are welded to the rest."""
    if not len(body.triangles):
        return []
    welded = pieces.weld(body.vertices)[body.triangles]
    found = []
    for part in (None, *range(len(body.names))):
        yield None
        chosen = ~np.isin(body.parts, excluded) & (part is None or body.parts == part)
        triangles = welded.compress(chosen, axis=0)
        if not len(triangles):
            continue
        shells = pieces.shells_of(triangles, len(body.vertices))
        for shell in np.argsort(-np.bincount(shells))[:_SHELLS_TRIED]:
            yield None
            if wheel := pieces.wheel_of(body.vertices, triangles.compress(shells == shell, axis=0)):
                found.append(wheel)
    least, greatest = _WHEEL_SIZES
    return [
        wheel
        for wheel in found
        if abs(wheel.axle[2]) < 0.3 and least < np.ptp(wheel.box[:, 2]) < greatest
    ]
