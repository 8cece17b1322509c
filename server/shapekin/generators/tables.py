"""Dining tables, desks, coffee tables and side tables: a top and legs."""

from . import supports
from .dice import Dice
from .solids import Parts, both_sides, ellipse, rectangle, slab

LEG_STYLES = {
    supports.four_legs: 55,
    supports.sledge: 6,
    supports.crossed: 6,
    supports.panels: 6,
    supports.trestles: 9,
    supports.pedestal: 10,
    supports.star: 8,
}


def table(dice: Dice) -> Parts:
    low = dice.chance(0.35)
    height = dice.uniform(0.3, 0.5) if low else dice.uniform(0.7, 0.8)
    style = dice.pick(LEG_STYLES)
    central = style in (supports.pedestal, supports.star)
    depth = height * (dice.uniform(1.1, 2.6) if low else dice.uniform(0.7, 1.6))
    length = depth * (1 if dice.chance(0.75 if central else 0.25) else dice.uniform(1.2, 2.2))
    chunky = dice.chance(0.35)  # as in a low-poly kit
    thickness = height * dice.uniform(0.1, 0.25) if chunky else dice.uniform(0.02, 0.055)
    section = dice.stock(0.05 * height, (0.2 if chunky else 0.13) * height)

    is_round = dice.chance(0.65 if central else 0.2)
    if is_round:
        outline = ellipse(length, depth, sides=40)
        share = dice.uniform(0.26, 0.31)
        x, y = length * share, depth * share
    else:
        rounding = dice.uniform(0.02, 0.25)
        outline = rectangle(length, depth, rounding, 5)
        inset = section.max() + depth * (0.15 * rounding + dice.uniform(0, 0.1))
        x, y = length / 2 - inset, depth / 2 - inset

    top = [slab(outline, height - thickness, height, dice.uniform(0.2, 0.9))]
    stand = supports.Stand(x, y, height - thickness * 0.7, section)
    if central and length > 1.6 * depth:
        legs = both_sides(solid.moved(x=length / 4) for solid in style(dice, stand))
    else:
        legs = style(dice, stand)
    if style is supports.four_legs and dice.chance(0.5):
        top += supports.apron(dice, stand)
    return {"top": top, "legs": legs}
