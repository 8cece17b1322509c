"""The chair's relatives: stools, benches, bar chairs, high backs, armchairs and game props."""

from . import supports
from .chairs import LegStyles, Style, build_chair
from .dice import Dice
from .solids import Parts, Solid, both_sides, ellipse, lathe, rectangle, slab

_ON_A_COLUMN: LegStyles = {supports.pedestal: 1, supports.star: 1}


def seating(dice: Dice) -> Parts:
    family = {
        _stool: 7,
        _bench: 2,
        _bar_chair: 3,
        _high_back: 3,
        _swivel: 3,
        _armchair: 2,
        _prop: 3,
    }
    return dice.pick(family)(dice)


def _stool(dice: Dice) -> Parts:
    width = dice.uniform(0.32, 0.7)
    depth = width * (1 if dice.chance(0.5) else dice.uniform(0.5, 0.9))
    top, thickness = dice.uniform(0.28, 0.75), 0.025 * 6 ** dice.random()
    is_round = dice.chance(0.6)
    outline = ellipse(width, depth, 24) if is_round else rectangle(width, depth, 0.2, 4)
    share = 0.29 if is_round else 0.39
    stand = supports.Stand(
        width * share, depth * share, top - thickness / 2, dice.stock(0.03, 0.08)
    )
    legs = dice.pick({supports.four_legs: 2, supports.panels: 1, _cone: 1.5, **_ON_A_COLUMN})
    return {
        "seat": [slab(outline, top - thickness, top, dice.uniform(0.2, 0.9))],
        "legs": legs(dice, stand),
    }


def _bench(dice: Dice) -> Parts:
    legs: LegStyles = {supports.four_legs: 5, supports.panels: 1, supports.sledge: 1}
    style = Style(legs, stock=(0.04, 0.08), round=0, back=(0.28, 0.55), lean=0.4, arms=0.2)
    size = dice.uniform(0.8, 1.9), dice.uniform(0.4, 0.6), dice.uniform(0.28, 0.48)
    return build_chair(dice, *size, style)


def _bar_chair(dice: Dice) -> Parts:
    legs: LegStyles = {supports.four_legs: 6, _cone: 1, **_ON_A_COLUMN}
    size = dice.uniform(0.3, 0.44), dice.uniform(0.3, 0.42), dice.uniform(0.65, 1)
    return build_chair(dice, *size, Style(legs, back=(0.2, 0.5), arms=0.05))


def _high_back(dice: Dice) -> Parts:
    size = dice.uniform(0.32, 0.5), dice.uniform(0.3, 0.46), dice.uniform(0.3, 0.52)
    return build_chair(dice, *size, Style(back=(0.7, 1.15), lean=0.12, arms=0.1))


def _swivel(dice: Dice) -> Parts:
    legs: LegStyles = {_cone: 0.6, **_ON_A_COLUMN}
    style = Style(legs, (0.035, 0.07), padded=0.7, round=0.5, back=(0.35, 0.8), lean=0.4, arms=0.2)
    size = dice.uniform(0.4, 0.7), dice.uniform(0.4, 0.6), dice.uniform(0.3, 0.6)
    return build_chair(dice, *size, style)


def _prop(dice: Dice) -> Parts:
    """Thick and stubby, as in a low-poly kit."""
    style = Style(stock=(0.055, 0.1), padded=1, cushion=(0.07, 0.2), round=0.1, lean=0.4, arms=0.1)
    size = dice.uniform(0.42, 0.65), dice.uniform(0.42, 0.6), dice.uniform(0.34, 0.6)
    return build_chair(dice, *size, style)


def _armchair(dice: Dice) -> Parts:
    """Upholstered blocks on short feet. The wide ones are sofas."""
    width = dice.uniform(0.5, 0.7) * dice.pick({1: 2, 2: 1, 3: 0.5})
    depth, top, feet = dice.uniform(0.55, 0.75), dice.uniform(0.36, 0.48), dice.uniform(0.04, 0.2)
    side, rear, softness = dice.uniform(0.1, 0.24), dice.uniform(0.14, 0.26), dice.uniform(0.2, 0.9)

    def block(x_size: float, y_size: float, height: float) -> Solid:
        return slab(rectangle(x_size, y_size, softness * 0.4, 3), feet, height, softness * 0.6)

    back = block(width + 2 * side, rear, top + dice.uniform(0.3, 0.55))
    arm = block(side, depth, top + dice.uniform(0.12, 0.26)).moved(x=(width + side) / 2 - 0.005)
    stand = supports.Stand(
        (width + side) / 2, depth / 2 - 0.03, feet + 0.01, dice.stock(0.04, 0.08)
    )
    return {
        "seat": [block(width, depth, top)],
        "back": [back.moved(y=(depth + rear) / 2 - 0.02)],
        "legs": supports.four_legs(dice, stand),
        "arms": both_sides([arm]),
    }


def _cone(dice: Dice, stand: supports.Stand) -> list[Solid]:
    outline = ellipse(2 * min(stand.x, stand.y) * dice.uniform(1, 1.4), sides=20)
    return [lathe(outline, (1, dice.uniform(0.2, 0.7)), (0, stand.height))]
