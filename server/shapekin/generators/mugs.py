"""Mugs, cups and goblets: a hollow body, with up to two handles and perhaps a stem."""

import numpy as np

from .dice import Dice
from .solids import Parts, Solid, Y, bent, bezier, both_sides, ellipse, lathe, rectangle, sweep


def mug(dice: Dice) -> Parts:
    radius = dice.uniform(0.034, 0.05)
    style = dice.pick({"straight": 4, "tapered": 2.5, "barrel": 1.5, "waisted": 1, "bowl": 3})
    height = radius * (dice.uniform(1.2, 2) if style == "bowl" else dice.uniform(1.9, 3.3))
    base = dice.uniform(0.6, 0.85)
    radii = {
        "straight": (1, 1, 1, 1),
        "tapered": (base, (2 * base + 1) / 3, (base + 2) / 3, 1),
        "barrel": (base, 1.25, 1.05, dice.uniform(0.8, 0.95)),
        "waisted": (dice.uniform(0.9, 1.1), 0.85, 0.75, 1),
        "bowl": (base - 0.25, 1, dice.uniform(0.9, 1.05), dice.uniform(1, 1.2)),
    }[style]
    heights = (0, 0.03 if style == "bowl" else 0.33, 0.66, 1)
    profile = bezier(np.array([radii, heights]).T, 12) * (radius, height)
    wall = radius * dice.uniform(0.06, 0.16)

    body, stem = [_vessel(profile, wall)], []
    if style == "bowl" and dice.chance(0.6):
        stem.append(_stem(radius * dice.uniform(0.7, 1.05), radius * dice.uniform(1, 2.2), wall))
    elif style == "bowl" or dice.chance(0.2):
        ring = ellipse(2 * profile[0, 0], sides=32)
        body.append(lathe(ring, (1, 0.92, 0.92), (-wall * 1.2, 0, wall / 2)))

    count = dice.pick({0: 5, 1: 1, 2: 1} if stem else {0: 1, 1: 8, 2: 0.6})
    handles = both_sides([_handle(dice, profile, wall)])[:count]
    return {"body": body, "handle": handles, "stem": stem}


def _vessel(profile: np.ndarray, wall: float) -> Solid:
    """Up the outside of an (R, 2) profile of radii and heights, over the lip and down again."""
    floor = 1.5 * wall
    tangents = np.gradient(profile, axis=0)
    inside = profile + wall * tangents[:, ::-1] * (-1, 1) / np.hypot(*tangents.T)[:, None]
    inside[:, 1] = np.maximum(inside[:, 1], floor)
    lip = bezier([profile[-1], (profile[-1] + inside[-1]) / 2 + (0, wall), inside[-1]], 5)[1:-1]
    heel = (profile[0, 0] - wall / 2, -wall / 3)
    radii, heights = np.concatenate([[heel], profile, lip, inside[::-1]]).T
    return lathe(ellipse(2, sides=32), radii, heights)


def _stem(foot: float, length: float, wall: float) -> Solid:
    neck = 1.3 * wall
    lower = bezier([(foot, wall - length), (neck, wall - length), (neck, -length / 2)], 5)
    upper = bezier([(neck, -length / 3), (neck, -wall), (foot / 2, 0)], 4)
    radii, heights = np.concatenate([[(foot, -length)], lower, upper]).T
    return lathe(ellipse(2, sides=24), radii, heights)


def _handle(dice: Dice, profile: np.ndarray, wall: float) -> Solid:
    height = profile[-1, 1]
    levels = height * np.array([dice.uniform(0.74, 0.87), dice.uniform(0.2, 0.38)])
    radii = np.interp(levels, profile[:, 1], profile[:, 0]) - wall * 0.55
    upper, lower = np.column_stack([radii, (0, 0), levels])
    reach = np.array([max(np.ptp(levels) * dice.uniform(0.55, 0.9), 0.024), 0, 0])
    if dice.chance(0.3):
        corners = [upper, upper + reach, lower + reach * dice.uniform(0.7, 1), lower]
        path = bent(corners, dice.uniform(0.008, 0.02), 6)
    else:
        lift = (0, 0, height * dice.uniform(0, 0.25))
        shoulder, elbow = upper + 1.5 * reach + lift, lower + reach * dice.uniform(0.7, 1.5)
        path = bezier([upper, shoulder, elbow, lower], 16)
    thickness = dice.uniform(0.005, 0.011)
    width = thickness * dice.uniform(1, 2.2)
    return sweep(path, rectangle(width, thickness, dice.uniform(0.6, 1), 3), across=Y)
