"""What chairs and tables stand on. Each function fills a `Stand` with one style of legs."""

from dataclasses import dataclass

import numpy as np

from .dice import Dice
from .solids import (
    Solid,
    Y,
    bar,
    bent,
    bezier,
    both_sides,
    ellipse,
    lathe,
    rectangle,
    slab,
    sweep,
)

# The width of a turned leg or column, from top to bottom.
TURNING = np.array([1.1, 1.1, 0.7, 1.15, 0.8, 1.3, 1.2, 0.95, 0.75, 0.6, 0.95, 0.55])
TURNING_DEPTHS = np.array([0, 0.16, 0.19, 0.23, 0.27, 0.36, 0.48, 0.64, 0.78, 0.87, 0.92, 1])


@dataclass(frozen=True, eq=False)
class Stand:
    """The room under a seat or a top: legs meet it at (±x, ±y, height)."""

    x: float
    y: float
    height: float
    section: np.ndarray
    """(S, 2) the stock that the legs are made of."""

    @property
    def thickness(self) -> float:
        return float(np.ptp(self.section[:, 0]))


def four_legs(dice: Dice, stand: Stand) -> list[Solid]:
    """Plain, tapered, turned or curved legs, with or without stretchers."""
    style = dice.pick({"plain": 4, "tapered": 4, "turned": 1.5, "curved": 1.5})
    splay = dice.uniform(0.04, 0.2) * stand.height if dice.chance(0.4) else 0
    rake = dice.uniform(0, 0.12) * stand.height if dice.chance(0.5) else 0
    depths = TURNING_DEPTHS if style == "turned" else np.linspace(0, 1, 7)
    widths = {
        "plain": np.ones_like(depths),
        "tapered": 1.15 - dice.uniform(0.3, 0.6) * depths,
        "turned": TURNING,
        "curved": 1.2 - 0.55 * depths,
    }[style]
    section = ellipse(1.15 * stand.thickness) if style == "turned" else stand.section
    bow = stand.height * dice.uniform(-0.04, 0.05) * (style == "curved")
    outward = splay * 0.7 * depths + bow * np.sin(2 * np.pi * depths**0.8)
    heights = stand.height * (1 - depths)
    front = np.column_stack([stand.x + outward, -stand.y - outward, heights])
    rear = front * (1, -1, 1) + rake * depths[:, None] ** (1 + (style == "curved")) * Y
    legs = both_sides(sweep(path, section, widths) for path in (front, rear))
    if dice.chance(0.45):
        level = dice.uniform(0.45, 0.78)
        ends = np.array([[np.interp(level, depths, axis) for axis in p.T] for p in (front, rear)])
        legs += _stretchers(dice, ends[0], ends[1], section * dice.uniform(0.5, 0.7))
    return legs


def _stretchers(
    dice: Dice, front: np.ndarray, rear: np.ndarray, section: np.ndarray
) -> list[Solid]:
    mirror = np.array([-1, 1, 1])
    style = dice.pick({"sides": 2, "h": 3, "box": 3, "cross": 1})
    if style == "cross":
        return both_sides([bar(front, rear * mirror, section)])
    crossings = {"sides": [], "h": [(front + rear) / 2], "box": [front, rear]}[style]
    sides = both_sides([bar(front, rear, section)])
    return sides + [bar(end, end * mirror, section) for end in crossings]


def sledge(dice: Dice, stand: Stand) -> list[Solid]:
    """A runner on each side, joined to the top at both ends."""
    x, y, top = stand.x, stand.y, stand.height
    reach = y * dice.uniform(1, 1.25)
    corners = [(x, -y, top), (x, -reach, 0), (x, reach, 0), (x, y, top)]
    return both_sides([sweep(bent(corners, dice.uniform(0.03, 0.08)), stand.section * 0.75)])


def cantilever(dice: Dice, stand: Stand) -> list[Solid]:
    """One tube that runs down at the front and back along the floor."""
    x, y, top = stand.x, stand.y, stand.height - 0.01
    section = ellipse(dice.uniform(0.022, 0.032))
    side = bent([(x, y, top), (x, -y, top), (x, -y, 0), (x, 1.2 * y, 0)], 0.07)
    return [*both_sides([sweep(side, section)]), bar(side[-1], side[-1] * (-1, 1, 1), section)]


def crossed(dice: Dice, stand: Stand) -> list[Solid]:
    """An X on each side, as on a folding chair or a picnic table."""
    x, y, top = stand.x, stand.y, stand.height - stand.thickness / 4
    reach = y * dice.uniform(1, 1.2)
    legs = [
        sweep([(x, end * y, top), (x, -end * reach, 0)], stand.section * 0.85) for end in (1, -1)
    ]
    crossing = top * reach / (reach + y)
    return [*both_sides(legs), bar((-x, 0, crossing), (x, 0, crossing), stand.section * 0.6)]


def panels(dice: Dice, stand: Stand) -> list[Solid]:
    """A board on each side."""
    outline = rectangle(stand.thickness * 0.8, 2 * stand.y + stand.thickness)
    waist = dice.uniform(0.5, 1) if dice.chance(0.4) else 1
    depths = 1 - (1 - waist) * np.sin(np.linspace(0, np.pi, 7))
    scales = np.column_stack([np.ones(7), depths])
    return both_sides([lathe(outline, scales, np.linspace(0, stand.height, 7)).moved(x=stand.x)])


def trestles(dice: Dice, stand: Stand) -> list[Solid]:
    """A post on a long foot at each end, with a beam between them."""
    x, y, size = stand.x * dice.uniform(0.7, 0.95), stand.y, stand.thickness
    post = slab(rectangle(size, size * dice.uniform(1, 3.5)), 0, stand.height).moved(x=x)
    cleats = [
        bar((x, -y, z), (x, y, z), rectangle(size * 1.2, size))
        for z in (0, stand.height - size / 2)
    ]
    level = stand.height * dice.uniform(0.2, 0.6)
    beam = bar((-x, 0, level), (x, 0, level), rectangle(size * 0.6, size * 1.3))
    return both_sides([post, *cleats]) + [beam] * dice.chance(0.7)


def pedestal(dice: Dice, stand: Stand) -> list[Solid]:
    """One column that flares into a round or square foot."""
    foot = 2 * min(stand.x, stand.y) * dice.uniform(0.85, 1.2)
    column = min(stand.thickness * dice.uniform(1.3, 2.6) / foot, 0.5)
    outline = ellipse(foot, sides=24) if dice.chance(0.75) else rectangle(foot, foot, 0.1, 3)
    flare = dice.uniform(0.06, 0.5)
    lower = bezier([(1, 0.035), (column, 0.05), (column, flare)], 6)
    upper = bezier([(column, 0.75), (column, 0.97), (column + dice.uniform(0, 0.3), 1)], 4)
    scales, heights = np.concatenate([[(1, 0)], lower, upper]).T
    return [lathe(outline, scales, heights * stand.height)]


def star(dice: Dice, stand: Stand) -> list[Solid]:
    """A column on three to five feet, which may have castors."""
    count = dice.pick({3: 1, 4: 2, 5: 3})
    reach = min(stand.x, stand.y) * dice.uniform(1.25, 1.65)
    size = stand.thickness
    castors = count == 5 and dice.chance(0.7)
    tip = 0.06 * castors
    hub = tip + stand.height * dice.uniform(0.03, 0.3)
    path = bezier([(0, 0, hub), (0, -reach * 0.6, hub * dice.uniform(0.6, 1.1)), (0, -reach, tip)])
    foot = [sweep(path, stand.section, np.linspace(1.15, 0.75, len(path)))]
    if castors:
        wheel = bar((-0.02, 0, 0), (0.02, 0, 0), ellipse(0.055))
        foot.append(wheel.moved(y=0.012 - reach, z=tip - 0.035))
    widths = TURNING if count < 5 and dice.chance(0.4) else np.where(TURNING_DEPTHS < 0.4, 0.7, 1)
    heights = stand.height - TURNING_DEPTHS * (stand.height - hub + size)
    column = lathe(ellipse(size * dice.uniform(1.5, 2.1), sides=12), widths, heights)
    return [column, *(s.turned(2 * np.pi * i / count) for i in range(count) for s in foot)]


def apron(dice: Dice, stand: Stand) -> list[Solid]:
    """The rails that join four legs just under a seat or a top."""
    depth = stand.height * dice.uniform(0.07, 0.13)
    x, y, z = stand.x, stand.y, stand.height - depth / 2
    section = rectangle(stand.thickness / 2, depth)
    rails = [bar((-x, end, z), (x, end, z), section) for end in (-y, y)]
    return rails + both_sides([bar((x, -y, z), (x, y, z), section)])
