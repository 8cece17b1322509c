"""Airliners, fighters and propeller planes: body, wings, stabilizers, fin and engines.

They are drawn one unit long, with the nose at Y = 0, and scaled at the end.
"""

from dataclasses import dataclass

import numpy as np

from .dice import Dice
from .solids import Parts, Solid, X, Y, both_sides, ellipse, lathe, slab

_ROUND = np.linspace(0, 2 * np.pi, 14, endpoint=False)
# Along the chord from 0 to 1, and thickness: blunt in front and sharp behind.
AIRFOIL = np.column_stack([(1 - np.cos(_ROUND)) / 2, np.sin(_ROUND) * (3 + np.cos(_ROUND)) / 6.3])
ENGINE_MOUNTINGS = {
    "airliner": {"wings": 12, "tail": 3, "none": 4},
    "fighter": {"none": 1},
    "propeller": {"wings": 1, "none": 1},
}


@dataclass(frozen=True)
class Wing:
    """Any flying surface, reaching along +X from its leading edge at the origin."""

    span: float
    chord: float
    taper: float
    sweep: float
    """How far the leading edge falls back for each unit of span."""
    thickness: float
    """As a share of the chord."""
    rounding: float = 0.15

    def solid(self) -> Solid:
        out = np.array([0, 0.25, 0.5, 0.7, 0.85, 0.94, 0.985, 1])
        straight = self.chord * (1 - (1 - self.taper) * out)
        tip = np.clip((out - 1) / self.rounding + 1, 0, 0.95)
        chords = straight * np.sqrt(1 - tip**2)
        leading = self.sweep * self.span * out + (straight - chords) / 2
        y = leading[:, None] + chords[:, None] * AIRFOIL[:, 0]
        z = self.thickness * chords[:, None] * AIRFOIL[:, 1]
        return Solid(np.stack([np.broadcast_to(self.span * out[:, None], y.shape), y, z], axis=-1))


def airplane(dice: Dice) -> Parts:
    style = dice.pick({"airliner": 5, "fighter": 2, "propeller": 3})
    between = dice.uniform
    if style == "airliner":
        length, radius, root = between(28, 70), between(0.042, 0.07), between(0.3, 0.42)
        span, chord, sweep = between(0.4, 0.58), between(0.16, 0.26), between(0.3, 0.75)
        taper, tail_sweep = between(0.18, 0.4), between(0.5, 0.9)
    elif style == "fighter":
        length, radius, root = between(13, 20), between(0.045, 0.075), between(0.34, 0.44)
        span, chord, sweep = between(0.28, 0.42), between(0.28, 0.4), between(0.6, 1)
        taper, tail_sweep = between(0.15, 0.3), between(0.6, 1)
    else:
        length, radius, root = between(7, 25), between(0.055, 0.085), between(0.2, 0.36)
        span, chord, sweep = between(0.52, 0.75), between(0.15, 0.24), between(0, 0.15)
        taper, tail_sweep = between(0.45, 0.95), between(0.1, 0.45)

    wing = Wing(span, chord, taper, sweep, between(0.018, 0.032) / chord, between(0.05, 0.3))
    level = radius * dice.pick({-0.5: 5, 0: 2, 0.7: 2})
    dihedral = between(0, 0.11) if level < 0 else between(-0.04, 0.04)
    upsweep = radius * between(0.1, 0.55) * (style != "fighter")
    end = between(0.5, 0.7) if style == "fighter" else between(0.15, 0.3)
    body = [_fuselage(dice, radius, end, upsweep, 0.4 if style == "propeller" else 0.66)]
    if style != "airliner" and dice.chance(0.7):
        canopy = _pod(between(0.18, 0.26), radius * 0.6, (0.1, 0.7, 1, 0.9, 0.55, 0.1))
        body.append(canopy.moved(y=between(0.14, 0.24), z=radius * 0.7))

    mounting = dice.pick(ENGINE_MOUNTINGS[style])
    engines: list[Solid] = []
    if mounting == "wings":
        engines = _wing_engines(dice, wing, radius, on_pylons=style == "airliner")
        engines = [solid.turned(-dihedral, Y).moved(y=root, z=level) for solid in engines]
    elif mounting == "tail":
        nacelle = _nacelle(between(0.1, 0.14), radius * 0.5)
        engines = [nacelle.moved(radius * 1.3, between(0.66, 0.72), radius * 0.45)]

    fin, stabilizer = _tail(dice, span, tail_sweep, upsweep, mounting == "tail")
    twin_fins = style == "fighter" and dice.chance(0.4)
    parts = {
        "body": body,
        "wings": both_sides([wing.solid().turned(-dihedral, Y).moved(y=root, z=level)]),
        "stabilizers": both_sides([stabilizer]),
        "fin": both_sides([fin.turned(0.3, Y).moved(x=radius * 0.4)]) if twin_fins else [fin],
        "engines": both_sides(engines),
    }
    return {
        name: [Solid(solid.moved(y=-0.5).rings * length) for solid in solids]
        for name, solids in parts.items()
    }


def _fuselage(dice: Dice, radius: float, end: float, upsweep: float, waist: float) -> Solid:
    """A tube with a nose, which narrows to `end` of its radius behind `waist`."""
    nose = np.linspace(0.015, 1, 7) ** 1.6
    bluntness = dice.uniform(0.5, 0.9)
    tail = np.linspace(0, 1, 7)
    stations = np.concatenate(
        [nose * dice.uniform(0.1, 0.24), [0.32], waist + (0.99 - waist) * tail, [1]]
    )
    radii = np.concatenate(
        [(1 - (1 - nose) ** 2) ** bluntness, [1], 1 - (1 - end) * tail**1.6, [end * 0.6]]
    )
    outline = ellipse(2 * radius, 2 * radius * dice.uniform(0.95, 1.25), sides=18)
    rings = lathe(outline, radii, stations).turned(-np.pi / 2, X).rings
    rings[..., 2] += upsweep * np.clip((rings[..., 1] - waist) / (1 - waist), 0, 1) ** 1.6
    return Solid(rings)


def _tail(
    dice: Dice, wing_span: float, sweep: float, upsweep: float, t_tail: bool
) -> tuple[Solid, Solid]:
    """The fin and one stabilizer."""
    between = dice.uniform
    fin = Wing(between(0.13, 0.21), between(0.13, 0.2), between(0.35, 0.6), sweep, 0.11)
    span = wing_span * between(0.3, 0.44)
    chord = between(0.1, 0.15)
    stabilizer = Wing(span, chord, between(0.35, 0.7), sweep * 0.75, 0.12)
    fin_root = 0.985 - fin.chord
    if t_tail or dice.chance(0.08):
        height = fin.span * 0.9
        place = (fin_root + sweep * height - 0.01, upsweep + height)
    else:
        place = (0.98 - chord, upsweep * 0.8)
    return (
        fin.solid().turned(-np.pi / 2, Y).moved(y=fin_root, z=upsweep),
        stabilizer.solid().turned(-between(0, 0.12), Y).moved(0, *place),
    )


def _wing_engines(dice: Dice, wing: Wing, body_radius: float, on_pylons: bool) -> list[Solid]:
    """The engines of one wing, in that wing's frame."""
    shares = (0.36, 0.64) if dice.chance(0.4) else (dice.uniform(0.3, 0.42),)
    radius = body_radius * dice.uniform(0.34, 0.55)
    length = dice.uniform(0.09, 0.14) * (1 if on_pylons else 1.5)
    solids = []
    for x in wing.span * np.array(shares):
        front = wing.sweep * x - length * 0.55
        if on_pylons:
            pylon = slab(ellipse(radius * 0.45, length), -radius, 0)
            solids.append(pylon.moved(x, front + length * 0.8))
            solids.append(_nacelle(length, radius).moved(x, front, -radius * 1.3))
        else:
            solids.append(_pod(length, radius, (0.3, 0.95, 1, 0.95, 0.7, 0.2)).moved(x, front))
    return solids


def _pod(length: float, radius: float, radii: tuple[float, ...]) -> Solid:
    stations = length * np.linspace(0, 1, len(radii)) ** 1.4
    return lathe(ellipse(2 * radius, sides=12), radii, stations).turned(-np.pi / 2, X)


def _nacelle(length: float, radius: float) -> Solid:
    """A jet engine with a hollow intake."""
    stations = length * np.array([0.15, 0, 0.02, 0.25, 0.55, 0.8, 0.82, 1])
    radii = (0.7, 0.8, 0.9, 1, 0.97, 0.78, 0.55, 0.3)
    return lathe(ellipse(2 * radius, sides=14), radii, stations).turned(-np.pi / 2, X)
