"""Width, length and height sliders for each part. They need no library.

A slider stretches the slab of space that its part fills, and shifts what lies beyond. So flat
faces stay flat, and whatever touches the part goes on touching it.
"""

from collections.abc import Iterator

import numpy as np

from ..jobs import Steps
from .body import Body
from .holding import Field, Hold, Move, Places, joined, summed, within

DIRECTIONS = ("Width", "Length", "Height")

_STRETCH, _THICKEN, _RESIZE = (-0.15, 0.3), (-0.25, 0.5), (-0.12, 0.18)
_FLARE, _SPREAD, _LEAN = (-0.15, 0.2), (0.0, 0.15), (0.0, 0.15)
_OVERHANG = (-0.15, 0.8)
_THIN = 0.15
"""Of the shape's size. A part that is thinner than this may thicken by more."""
_SLABS = 64
_LEVEL = np.array([1, 1, 0])


def part_moves(body: Body, held: Hold) -> Steps[list[Move]]:
    """A shape without parts counts as one."""
    shares = np.bincount(body.samples.parts + 1, minlength=len(body.names) + 1)[1:]
    shares = shares / len(body.samples.parts)
    wheel_parts = [part for part in np.flatnonzero(shares) if _is_wheels(body, held, part)]
    parts = [p for p in np.argsort(-shares) if shares[p] > 0.005 and p not in wheel_parts]
    if not parts:
        moves = whole_moves(body, np.array([_STRETCH] * 3))
    else:
        hub = _hub(body, parts, shares)
        moves = []
        for part in dict.fromkeys([hub, *parts]):
            yield None
            moves += [] if part in held.fixed else _moves_of(body, held, part, hub)
    if len(held.wheels) > 1:
        moves += _overhangs(body, held)
    if held.wheels and not held.fixed:
        name = body.names[wheel_parts[0]] if wheel_parts else "wheel"
        moves.append(Move(_title(name, "Size"), _resizing(body, held), *_RESIZE))
    return moves


def whole_moves(body: Body, ranges: np.ndarray) -> list[Move]:
    """Width, length and height over (3, 2) ranges. A round shape stays round."""
    moves = [Move(DIRECTIONS[a], _scaling(np.eye(3)[a]), *ranges[a]) for a in range(3)]
    if body.is_round:
        moves[:2] = [Move("Diameter", _scaling(_LEVEL), *ranges[:2].mean(axis=0))]
    return moves


def _scaling(amounts: np.ndarray) -> Field:
    return lambda at: at.yielding * amounts


def _moves_of(body: Body, held: Hold, part: int, hub: int) -> Iterator[Move]:
    name, ramp = body.names[part], None if part == hub else _ramp(body, held, part)
    slabs = [_slabs(body, axis, part, whole=part == hub) for axis in range(3)]
    filled = np.array([each.mean() for each in slabs]) * np.ptp(body.box, axis=0)
    if body.is_round and part == hub:
        yield Move(_title(name, "Diameter"), _scaling(_LEVEL), *_STRETCH)
    # A slab through a round shape would make it oval.
    for axis, own in list(enumerate(slabs))[2 * body.is_round :]:
        title, hubs = _title(name, DIRECTIONS[axis]), _slabs(body, axis, hub, whole=True)
        if part == hub or (own & hubs).sum() < 0.7 * (own | hubs).sum():
            ends = _THICKEN if filled[axis] < _THIN else _STRETCH
            yield Move(title, _stretching(body, held, axis, own), *ends)
        elif ramp and axis < 2:
            # It is as wide as the main part, so only its far end can be wider.
            yield Move(title, _ramped(_scaling(np.eye(3)[axis]), ramp), *_FLARE)
    if ramp is None:
        return
    points = body.samples.points[body.samples.parts == part]
    spans = np.ptp(points, axis=0)
    if ramp[1] < ramp[0] and (filled < 0.7 * spans)[:2].all():
        spread = _ramped(_scaling(_LEVEL), ramp)
        yield Move(_title(name, "Spread"), spread, *_SPREAD)
    for axis, side in enumerate(points.mean(axis=0)[:2] / np.ptp(body.box, axis=0)[:2].clip(1e-6)):
        if ramp[1] > ramp[0] and abs(side) > 0.25 and not body.mirrors[axis]:
            shift = np.eye(3)[axis] * np.sign(side) * (ramp[1] - ramp[0])
            yield Move(_title(name, "Lean"), _ramped(lambda _, by=shift: by, ramp), *_LEAN)  # type: ignore[misc]
            return


def _overhangs(body: Body, held: Hold) -> Iterator[Move]:
    """What lies before the first axle, and behind the last, can change without the other."""
    ends = np.array([wheel.box[:, 1] for wheel in held.wheels])
    edges = _edges(body, 1)
    middles = (edges[1:] + edges[:-1]) / 2
    sides = [middles < ends.min(), middles > ends.max()]
    for number, slabs in enumerate([sides[0] | sides[1]] if body.mirrors[1] else sides, 1):
        yield Move(f"Overhang {number}", _stretching(body, held, 1, slabs), *_OVERHANG)


def _edges(body: Body, axis: int) -> np.ndarray:
    """Where the even slabs across an axis begin and end."""
    return np.linspace(body.box[0, axis], body.box[1, axis], _SLABS + 1)


def _shares(body: Body, axis: int, part: int) -> np.ndarray:
    """The part's share of the surface in each slab across an axis."""
    low, high = body.box[:, axis]
    places = (body.samples.points[:, axis] - low) / max(high - low, 1e-9)
    slabs = (places * _SLABS).astype(int).clip(0, _SLABS - 1)
    counts = np.array([np.bincount(slabs, w, _SLABS) for w in (body.samples.parts == part, None)])
    own, total = counts + counts[:, ::-1] if body.mirrors[axis] else counts
    return own / total.clip(1)


def _slabs(body: Body, axis: int, part: int, whole: bool) -> np.ndarray:
    """Whether the part fills each slab. A stray face that reaches far does not count."""
    shares = _shares(body, axis, part)
    return shares > (0.1 if whole and axis < 2 else 0.35) * shares.max()


def _stretching(body: Body, held: Hold, axis: int, slabs: np.ndarray) -> Field:
    """At one, these slabs together are about twice as long."""
    line, edges = held.axes[axis], _edges(body, axis)
    chosen = joined(edges[:-1][slabs], edges[1:][slabs], False)
    knots = np.union1d(line.knots, edges)
    squeezed = np.interp(knots, line.knots, line.yielding)
    profile = summed(squeezed, within(knots, chosen))
    free = np.diff(np.interp(knots, line.knots, line.even)) > 0
    # Where rigid parts leave little, that little must not take the whole change.
    length = np.diff(knots) @ (within(knots, chosen) * np.where(free, 1, 0.5))
    profile *= length / np.ptp(profile) if np.ptp(profile) > 1e-9 else 0
    return lambda at: np.outer(np.interp(at.plain[:, axis], knots, profile), np.eye(3)[axis])


def _resizing(body: Body, held: Hold) -> Field:
    """Grows the wheels evenly every way, and their arches with them."""
    boxes, tables = np.array([wheel.box for wheel in held.wheels]), []
    for axis in range(3):
        spans = joined(boxes[:, 0, axis], boxes[:, 1, axis], body.mirrors[axis])
        knots = spans.ravel()
        tables.append((knots, summed(knots, within(knots, spans))))
    return lambda at: np.array([np.interp(at.plain[:, a], *tables[a]) for a in range(3)]).T


def _ramp(body: Body, held: Hold, part: int) -> tuple[float, float] | None:
    """For a part that stands out above or below all others: the heights of its root and its tip."""
    alone, height = _shares(body, 2, part) > 0.6, held.axes[2]
    edges = np.interp(_edges(body, 2), height.knots, height.even)
    for order in (slice(None), slice(None, None, -1)):
        run = int(alone[order].argmin())
        tip, root = edges[order][[0, run]]
        if run > _SLABS / 5 and root != tip:
            return root, tip
    return None


def _ramped(field: Field, ramp: tuple[float, float]) -> Field:
    root, tip = ramp

    def ramped(at: Places) -> np.ndarray:
        return field(at) * ((at.even[:, 2:] - root) / (tip - root)).clip(0)

    return ramped


def _hub(body: Body, parts: list[int], shares: np.ndarray) -> int:
    """The part that the others hang on: of the large ones, the nearest to the middle."""
    points = body.samples.points
    large = [part for part in parts if shares[part] >= 0.4 * shares[parts[0]]]
    centres = np.array([points[body.samples.parts == part].mean(axis=0) for part in large])
    return large[np.linalg.norm(centres - points.mean(axis=0), axis=1).argmin()]


def _is_wheels(body: Body, held: Hold, part: int) -> bool:
    samples = body.samples.first(4000)
    points = samples.points[samples.parts == part]
    inside = np.zeros(len(points), bool)
    for low, high in (wheel.box for wheel in held.wheels):
        inside |= ((points > low - 1e-3) & (points < high + 1e-3)).all(axis=1)
    return inside.sum() > 0.7 * len(points)


def _title(part: str, what: str) -> str:
    """Short enough for a shape key's name."""
    stem = part.encode()[:48].decode(errors="ignore")
    return f"{stem[:1].upper()}{stem[1:]} {what}"
