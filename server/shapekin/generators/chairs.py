"""Chairs: a seat, a back, legs and sometimes arms."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from . import supports
from .dice import Dice
from .solids import (
    Parts,
    Solid,
    Y,
    Z,
    bar,
    bent,
    bezier,
    both_sides,
    ellipse,
    rectangle,
    slab,
    sweep,
)

LegStyles = dict[Callable[[Dice, supports.Stand], list[Solid]], float]

LEG_STYLES: LegStyles = {
    supports.four_legs: 62,
    supports.sledge: 7,
    supports.cantilever: 6,
    supports.crossed: 4,
    supports.panels: 3,
    supports.pedestal: 6,
    supports.star: 12,
}


@dataclass(frozen=True)
class Style:
    """Chances, and ranges in metres."""

    legs: LegStyles = field(default_factory=LEG_STYLES.copy)
    stock: tuple[float, float] = (0.024, 0.055)
    padded: float = 0.45
    cushion: tuple[float, float] = (0.05, 0.11)
    round: float = 0.25
    back: tuple[float, float] = (0.28, 0.68)
    lean: float = 0.25
    arms: float = 0.3


@dataclass(frozen=True, eq=False)
class Back:
    """A back is drawn flat, rising from the origin between X = ±x, and then bent into place."""

    x: float
    height: float
    section: np.ndarray
    foot: np.ndarray
    """(3,) where the middle of its lower edge would be if it were flat."""
    lean: float
    curl: float
    """How much further the top leans."""
    hollow: float
    """How far the middle lies behind the edges."""
    flare: float

    def place(self, flat: np.ndarray) -> np.ndarray:
        x, y, z = np.moveaxis(flat, -1, 0)
        up = np.maximum(z, 0) / self.height
        hollow = self.hollow * (1 - (x / self.x) ** 2) * np.minimum(0.3 + 2 * up, 1)
        behind = y + self.lean * z + self.curl * up**2 + hollow
        return self.foot + np.stack([x * (1 + self.flare * up), behind, z], axis=-1)

    def upright(self, x: float, bottom: float, top: float, section: np.ndarray) -> Solid:
        return bar((x, 0, bottom), (x, 0, top), section, rings=6)

    def board(
        self, bottom: float, top: float, thickness: float, arch: float = 0, span: float = 1
    ) -> Solid:
        """A rail, a panel or a pad. Its upper edge drops by `arch` towards the sides."""
        across = np.sin(np.linspace(-1, 1, 11) * np.pi / 2)[:, None]
        height = top - bottom
        section = rectangle(thickness, height, 0.8, 3)
        # Extra points up the long sides let the board follow the curl.
        thirds = [np.linspace(section[i], section[(i + 1) % 12], 4)[1:3] for i in (5, 11)]
        y, z = np.insert(section, [6, 6, 12, 12], np.concatenate(thirds), axis=0).T
        heights = height - min(arch, height * 0.6) * np.abs(across) ** 3
        x, y, z = np.broadcast_arrays(across * self.x * span, y, (z / height + 0.5) * heights)
        return Solid(np.stack([x, y, bottom + z], axis=-1))


def chair(dice: Dice) -> Parts:
    """An everyday chair."""
    width, depth = dice.uniform(0.4, 0.58), dice.uniform(0.4, 0.54)
    top = dice.uniform(0.6, 0.74) if dice.chance(0.07) else dice.uniform(0.36, 0.52)
    return build_chair(dice, width, depth, top, Style())


def build_chair(dice: Dice, width: float, depth: float, top: float, style: Style) -> Parts:
    """Around a seat of this size, whose surface is at the height `top`."""
    padded = dice.chance(style.padded)
    thickness = dice.uniform(*style.cushion) if padded else dice.uniform(0.02, 0.045)
    rounding = dice.uniform(0.5, 1) if dice.chance(style.round) else dice.uniform(0.04, 0.3)
    section = dice.stock(*style.stock)
    size = float(np.ptp(section[:, 0]))
    inset = size * 0.6 + rounding * min(width, depth) * 0.16
    x, y = width / 2 - inset, depth / 2 - inset

    outline = rectangle(width, depth, rounding, 6)
    seat = [slab(outline, top - thickness, top, 0.8 if padded else 0.5)]
    legs = dice.pick(style.legs)
    stand = supports.Stand(x, y, top - thickness * 0.8, section)
    if legs is supports.four_legs and rounding < 0.3 and not padded and dice.chance(0.5):
        seat += supports.apron(dice, stand)

    back = Back(
        x=x,
        height=dice.uniform(*style.back),
        section=section * dice.uniform(0.75, 1),
        foot=np.array([0, y, top - thickness * 0.3]),
        lean=dice.uniform(0, style.lean),
        curl=dice.uniform(-0.02, 0.06),
        hollow=dice.uniform(0, 0.04) + rounding * 0.07,
        flare=dice.uniform(-0.1, 0.2) if dice.chance(0.5) else 0,
    )
    if legs in (supports.star, supports.pedestal):
        back_style = dice.pick({_solid_back: 3, _pad_on_spine: 2, _pad_on_posts: 1})
    else:
        framed = {_ladder: 2, _spindles: 2.5, _splat: 1.2, _hoop: 1.2, _cross: 0.6}
        back_style = dice.pick({_solid_back: 2 + 3 * padded, _pad_on_posts: 2.5, **framed})
    has_arms = dice.chance(style.arms) and back.height > 0.33
    parts = {
        "seat": seat,
        "back": [solid.warped(back.place) for solid in back_style(dice, back)],
        "legs": legs(dice, stand),
        "arms": both_sides(_arm(dice, back, back_style is _pad_on_spine)) if has_arms else [],
    }
    narrowing = dice.uniform(0, 0.2) / depth if dice.chance(0.5) else 0

    def narrow(points: np.ndarray) -> np.ndarray:
        return points - narrowing * points[..., 1:2] * points * (1, 0, 0)

    return {name: [solid.warped(narrow) for solid in solids] for name, solids in parts.items()}


def _posts(back: Back, top: float = 1) -> list[Solid]:
    return both_sides([back.upright(back.x, 0, back.height * top, back.section)])


def _top_rail(dice: Dice, back: Back) -> tuple[Solid, float]:
    """The rail, and the height at which uprights end inside it."""
    height = dice.uniform(0.045, 0.12)
    rail = back.board(back.height - height, back.height, 0.022, dice.uniform(0, 0.03))
    return rail, back.height - height * 0.8


def _solid_back(dice: Dice, back: Back) -> list[Solid]:
    arch = dice.uniform(0.03, 0.2) if dice.chance(0.6) else 0
    return [back.board(-0.01, back.height, dice.uniform(0.02, 0.09), arch, 1.1)]


def _pad_on_posts(dice: Dice, back: Back) -> list[Solid]:
    bottom = back.height * dice.uniform(0.15, 0.6)
    pad = back.board(bottom, back.height, dice.uniform(0.02, 0.06), dice.uniform(0, 0.05), 1.12)
    return [pad.moved(y=-0.012), *_posts(back, 0.86)]


def _pad_on_spine(dice: Dice, back: Back) -> list[Solid]:
    bottom, thickness = back.height * dice.uniform(0.15, 0.4), dice.uniform(0.035, 0.07)
    pad = back.board(bottom, back.height, thickness, dice.uniform(0.03, 0.12), 1.05)
    spine = back.upright(0, -0.01, back.height * 0.7, rectangle(dice.uniform(0.05, 0.1), 0.025))
    return [pad.moved(y=-thickness / 2), spine]


def _ladder(dice: Dice, back: Back) -> list[Solid]:
    count = dice.randint(2, 5)
    pitch = back.height * dice.uniform(0.75, 0.95) / count
    height, arch = pitch * dice.uniform(0.3, 0.65), dice.uniform(0, 0.02)
    tops = back.height - 0.01 - pitch * np.arange(count)
    return _posts(back) + [back.board(top - height, top, 0.016, arch) for top in tops]


def _spindles(dice: Dice, back: Back) -> list[Solid]:
    count = dice.randint(2, 7)
    slat = rectangle(back.x / count * dice.uniform(0.5, 1.1), 0.012)
    return _filled_frame(dice, back, count, slat if dice.chance(0.55) else ellipse(0.015, sides=8))


def _splat(dice: Dice, back: Back) -> list[Solid]:
    return _filled_frame(dice, back, 1, rectangle(back.x * dice.uniform(0.45, 0.9), 0.014))


def _filled_frame(dice: Dice, back: Back, count: int, section: np.ndarray) -> list[Solid]:
    rail, top = _top_rail(dice, back)
    bottom = back.height * dice.uniform(0.15, 0.3) if dice.chance(0.55) else 0
    lower_rail = [back.board(bottom - 0.02, bottom + 0.02, 0.02)] if bottom else []
    places = np.linspace(-back.x, back.x, count + 2)[1:-1]
    uprights = [back.upright(x, bottom, top, section) for x in places]
    return [*_posts(back, dice.uniform(0.97, 1.06)), rail, *lower_rail, *uprights]


def _cross(dice: Dice, back: Back) -> list[Solid]:
    rail, top = _top_rail(dice, back)
    bottom = back.height * 0.2
    path = np.linspace((-back.x, 0, bottom), (back.x, 0, top), 7)
    diagonals = both_sides([sweep(path, rectangle(0.014, 0.03), across=Y)])
    return [*_posts(back), rail, back.board(bottom - 0.03, bottom + 0.01, 0.02), *diagonals]


def _hoop(dice: Dice, back: Back) -> list[Solid]:
    """A bent bow, as on a Windsor or a café chair."""
    x, height = back.x, back.height
    corners = [(-x, 0, 0), (-x, 0, height / 3), (-x, 0, height), (x, 0, height)]
    bow = bent([*corners, (x, 0, height / 3), (x, 0, 0)], dice.uniform(0.12, 0.3), 6)
    crown = bow[bow[:, 2] > height / 2]
    places = np.linspace(-x, x, dice.randint(3, 6) + 2)[1:-1]
    rod = ellipse(dice.uniform(0.012, 0.02), sides=8)
    tops = np.interp(places, crown[:, 0], crown[:, 2])
    rods = [back.upright(place, 0, top, rod) for place, top in zip(places, tops, strict=True)]
    return [sweep(bow, back.section * 0.85, across=Y), *rods]


def _arm(dice: Dice, back: Back, free_standing: bool) -> list[Solid]:
    rise = dice.uniform(0.18, 0.26)
    x, y, seat = back.x, back.foot[1], back.foot[2]
    rear = back.place(np.array([x, 0, rise]))
    out = max(rear[0], x + 0.02)
    front = np.array([out, -y * dice.uniform(0.55, 1), rear[2]])
    root = np.array([x, front[1], seat])
    rest = rectangle(dice.uniform(0.04, 0.07), dice.uniform(0.02, 0.035), 0.6, 3)
    style = "tee" if free_standing else dice.pick({"post": 4, "loop": 3, "panel": 1.5})
    if style == "loop":
        path = bent([rear, front, root], dice.uniform(0.05, 0.14), 6)
        return [sweep(path, back.section * (1, 0.8))]
    if style == "panel":
        outline = rectangle(dice.uniform(0.04, 0.09), rear[1] + y + 0.02, 0.7, 3)
        return [slab(outline, seat - 0.02, rear[2], 0.9).moved(out, (rear[1] - y) / 2)]
    if style == "tee":
        post = bent([(x, 0, seat), (out + 0.04, 0, seat), (out + 0.04, 0, rear[2])], 0.04)
        pad = bar(post[-1] - 0.13 * Y, post[-1] + 0.12 * Y, rest)
        return [sweep(post, rectangle(0.04, 0.02), across=Y), pad]
    path = bezier([rear, (rear + front) / 2 + dice.uniform(-0.02, 0.03) * Z, front - 0.035 * Y], 5)
    return [sweep(path, rest), bar(root, front, back.section * 0.85)]
