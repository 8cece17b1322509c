"""People in random poses: the articulated kind that the generators lack."""

import numpy as np
from scipy.spatial.transform import Rotation

from shapekin.generators.dice import Dice
from shapekin.generators.remeshing import remesh
from shapekin.generators.solids import X, Y, Z, assemble, ellipse, sweep


def person(seed, sided=False):
    """One smooth skin with eight parts, or fourteen if limbs are named by their side."""
    dice = Dice(f"person {seed}")
    bulk, arms, legs = dice.uniform(0.85, 1.3), dice.uniform(0.9, 1.1), dice.uniform(0.85, 1.15)
    parts = {}

    def turn(axis, least, most):
        return Rotation.from_rotvec(axis * dice.uniform(least, most), degrees=True)

    def bone(name, start, pose, reach, widths, depth=1.0):
        along = np.array([-0.1, 0, 0.3, 0.65, 1, 1.1])[:, None]
        scales = bulk * np.array([widths[0] / 2, *widths, widths[-1] / 2])
        path = start + along * pose.apply(reach)
        solid = sweep(path, ellipse(1, depth, 12), scales, pose.apply(X))
        parts.setdefault(name, []).append(solid)
        return path[-2]

    trunk = turn(X, -15, 55) * turn(Y, -15, 15) * turn(Z, -30, 30)
    waist = dice.uniform(0.23, 0.31)
    neck = bone("torso", 0 * Z, trunk, 0.54 * Z, (0.3, waist, 0.33, 0.3), 0.68)
    bone("head", neck, trunk * turn(X, -20, 30), 0.3 * Z, (0.1, 0.1, 0.18, 0.13), 1.2)
    for side, sign in (("left ", 1), ("right ", -1)):
        side *= sided
        pose = trunk * turn(X, -110, 40) * turn(-sign * Y, 22, 130)
        joint = neck + trunk.apply((sign * 0.17 * bulk, 0, -0.04))
        joint = bone(f"{side}upper arm", joint, pose, -0.3 * arms * Z, (0.11, 0.1, 0.09, 0.075))
        pose *= turn(X, -95, 0)
        joint = bone(f"{side}forearm", joint, pose, -0.27 * arms * Z, (0.075, 0.085, 0.065, 0.05))
        bone(
            f"{side}hand", joint, pose * turn(X, -25, 25), -0.17 * Z, (0.06, 0.09, 0.09, 0.06), 0.4
        )
        pose = turn(X, -80, 30) * turn(-sign * Y, 8, 35)
        joint = np.array([sign * 0.09 * bulk, 0, -0.03])
        joint = bone(f"{side}thigh", joint, pose, -0.42 * legs * Z, (0.16, 0.16, 0.135, 0.1))
        pose *= turn(X, 0, 95)
        joint = bone(f"{side}shin", joint, pose, -0.42 * legs * Z, (0.1, 0.115, 0.085, 0.065))
        pose *= turn(X, -15, 25)
        bone(f"{side}foot", joint, pose, -0.2 * Y - 0.05 * Z, (0.08, 0.085, 0.09, 0.07), 0.75)
    heading = dice.uniform(0, 2 * np.pi)
    turned = {name: [solid.turned(heading) for solid in solids] for name, solids in parts.items()}
    return remesh(*assemble(turned, f"person_{seed:03}"), detail=4500)
