"""An example as the method sees it: described patches, each with its part."""

import re
from dataclasses import dataclass, field, fields

import numpy as np

from ..wire.shape import UNKNOWN, Labels, Shape
from .descriptors import Description, describe
from .matching import Tagged, find_turn, likely_turns, warp
from .surface import Surface, cloud_of, surface_of
from .tiles import squared_gaps

KEY_WEIGHT = 0.45
PART_WEIGHT = 0.5
GIST_PATCHES = 128

_SIDE_IN_NAME = re.compile(  # hand.L, frontLeft and "right arm", but not "upright"
    r"Left|Right|(?:^|[\W\d_])(?i:left|right|[lr](?:$|[\W\d_]))"
)


@dataclass(frozen=True, eq=False)
class Example:
    stamp: str
    """Differs between any two examples."""
    names: tuple[str, ...]
    description: Description
    parts: np.ndarray
    """(N,) positions in `names`, or UNKNOWN."""
    support: np.ndarray
    """(N,) the share of the shape's area by which each patch has its part."""
    frame: np.ndarray
    """(3, 3) a rotation that puts the example's mirror plane, if it has one, on the axes."""
    sided: np.ndarray
    """() whether it tells left from right, so that its mirror image would teach wrongly."""
    _turns: dict[str, np.ndarray] = field(default_factory=dict)
    _costs: dict[str, float] = field(default_factory=dict)

    def parts_in(self, names: tuple[str, ...]) -> np.ndarray:
        return Labels(self.names, self.parts).renumbered(names)

    def tagged(self, names: tuple[str, ...], key_weight: float = KEY_WEIGHT) -> Tagged:
        """Tagged with its keys and its parts. An unknown patch is a little of every part."""
        shares = np.vstack([np.eye(len(names)), np.full(len(names), 1 / len(names))])
        return tagged(self.description, shares[self.parts_in(names)], key_weight)

    def turn_to(self, other: "Example") -> np.ndarray:
        """(3, 3) from this example's frame to the other's. Their labels make this search sure."""
        if other.stamp == self.stamp:
            return np.eye(3)
        if other.stamp not in self._turns:
            names = tuple(dict.fromkeys(self.names + other.names))
            own, theirs = (each.tagged(names, 0.7 * KEY_WEIGHT) for each in (self, other))
            mirrors = not (self.sided or other.sided)
            self._turns[other.stamp] = find_turn(own, theirs, mirrors=mirrors)
        return self._turns[other.stamp]

    def cost_to(self, other: "Example") -> float:
        if other.stamp not in self._costs:
            self._costs[other.stamp] = match_cost(self.description, other.description)
        return self._costs[other.stamp]


def match_cost(source: Description, target: Description) -> float:
    """How far two shapes are apart in their best rigid pose, knowing no labels."""
    turns = likely_turns([tagged(source)], tagged(target), [np.eye(3)], mirrors=False)
    return float(turns.costs.min())


def tagged(
    description: Description, chances: np.ndarray | None = None, key_weight: float = KEY_WEIGHT
) -> Tagged:
    tags = [key_weight * description.keys] + ([] if chances is None else [PART_WEIGHT * chances])
    return Tagged(description, np.hstack(tags, dtype=np.float32))


def gist_of(description: Description) -> np.ndarray:
    """(GIST_PATCHES, 14) enough to tell which examples resemble a shape, whatever its pose."""
    return description.keys[description.head(GIST_PATCHES)]


def unlikeness(gists: np.ndarray, gist: np.ndarray) -> np.ndarray:
    """(K,) how far each of K gists is from another."""
    gaps = squared_gaps(gists, gist)
    return gaps.min(axis=1).mean(axis=1) + gaps.min(axis=2).mean(axis=1)


def example_arrays(shape: Shape, labels: Labels, *, as_cloud: bool) -> dict[str, np.ndarray]:
    """All that `example_from` needs, in a form that can be stored."""
    surface = surface_of(shape)
    known = labels.indices if shape.is_cloud else labels.indices[shape.triangle_polygons]
    # Of two faces in one place, either may be the one that was labelled.
    twins = np.flatnonzero((known != UNKNOWN) & (known[surface.stand_ins] == UNKNOWN))
    known = known.copy()
    known[surface.stand_ins[twins]] = known[twins]
    known = known[surface.parents]
    if as_cloud and not shape.is_cloud:
        surface, cells = cloud_of(surface, always=np.unique(known, return_index=True)[1])
        known = known[cells]
    return labelled_arrays(
        describe(surface), part_areas(surface, known, len(labels.names)), labels.names
    )


def part_areas(surface: Surface, known: np.ndarray, parts: int) -> np.ndarray:
    """(N, L) each part's share of the shape's area in each patch, from the (C,) cells' parts."""
    slots = surface.owners.astype(np.int64) * (parts + 1) + known + 1
    areas = np.bincount(slots, surface.cells.areas + 1e-20, len(surface.patches) * (parts + 1))
    return areas.reshape(-1, parts + 1)[:, 1:] / areas.sum()


def labelled_arrays(
    description: Description, areas: np.ndarray, names: tuple[str, ...]
) -> dict[str, np.ndarray]:
    parts = np.where(areas.any(axis=1), areas.argmax(axis=1), UNKNOWN)
    for part in np.flatnonzero(areas.any(axis=0)):
        if part not in parts:  # smaller than a patch, but the artist wants it found
            parts[areas[:, part].argmax()] = part
    sided = any(map(_SIDE_IN_NAME.search, names)) or _tells_sides(description, parts)
    return {each.name: getattr(description, each.name) for each in fields(Description)} | {
        "parts": parts.astype(np.int32),
        "support": np.where(parts == UNKNOWN, 0, areas[np.arange(len(parts)), parts]),
        "frame": _natural_frame(description),
        "sided": np.array(sided),
    }


def example_from(stamp: str, names: tuple[str, ...], arrays: dict[str, np.ndarray]) -> Example:
    description = Description(**{each.name: arrays[each.name] for each in fields(Description)})
    parts, support, frame, sided = (arrays[key] for key in ("parts", "support", "frame", "sided"))
    return Example(stamp, names, description, parts, support, frame, sided)


def _natural_frame(description: Description) -> np.ndarray:
    """Of the given axes and those that the shape proposes, the ones that mirror it best."""
    frames = np.concatenate([np.eye(3)[None], description.axes])
    return frames[np.argmin(description.asymmetries * [1.0, 1.1, 1.2])]


def _tells_sides(description: Description, parts: np.ndarray) -> bool:
    """Whether two parts change places in a mirror: an exact one, or the best after bending."""
    points = description.points @ _natural_frame(description).T
    first, second = description.links.T
    step = np.median(np.square(points[first] - points[second]).sum(axis=1)) if len(first) else 0
    mirrors = [squared_gaps(points * signs, points) for signs in 1 - 2 * np.eye(3)]
    matches = [gaps for gaps in mirrors if np.quantile(gaps.min(axis=1), 0.98) < step]

    own = tagged(description)
    turn = find_turn(own._replace(turn=-np.eye(3)), own, mirrors=False)
    (warped,), _ = warp([own._replace(turn=-turn)], own)
    matches.append(squared_gaps(warped, own.points()))
    return any(_swap(parts, parts[gaps.argmin(axis=1)], description.shares) for gaps in matches)


def _swap(parts: np.ndarray, partners: np.ndarray, shares: np.ndarray) -> bool:
    count = parts.max() + 1
    meetings = np.zeros((count + 1, count + 1))
    np.add.at(meetings, (parts, partners), shares)
    meetings = meetings[:count, :count]
    mostly = meetings > 0.6 * meetings.sum(axis=1, keepdims=True)
    return bool(np.triu(mostly & mostly.T, 1).any())
