"""The ways in which a lattice around a shape can bend, softest first.

Along one side, a mode is an eigenvector of the control points' bending energy: mode 0 shifts, 1
stretches, and higher ones are ever finer waves, even and odd by turns. A mode of the whole lattice
moves points along one axis, by the product of a mode for each side. So stiffness and mirror
symmetry are both just a variance for each mode.

Letters: C control points along a side, F modes for each axis of motion, P points.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ..kernels.compiling import kernel
from ..wire.lattice import spline_weights

CONTROLS = 12
CONTROL_PLACES = (np.arange(CONTROLS) - 1) * 2 / (CONTROLS - 3) - 1

_TABLE_STEPS = 1024
_SLIDE, _BEND = 0.08, 0.05
_LOPSIDED = 0.15  # how much softness is left to a mode that breaks a mirror symmetry


class Modes(NamedTuple):
    orders: np.ndarray
    """(3, F, 3) for each axis of motion and each mode, its order along each side."""
    softness: np.ndarray
    """(3, F) the usual size of each mode's coefficient, in halves of the box's side."""

    def values(self, places: np.ndarray) -> np.ndarray:
        """(3, F, P) how far each mode moves (P, 3) places in [-1, 1]³."""
        return _products(self.orders, _along_sides(places)[0], np.empty((0, 0, 0), np.float32))

    def strains(self, places: np.ndarray) -> np.ndarray:
        """(3, F, P) the slope of `values` along the axis of motion."""
        return _products(self.orders, *_along_sides(places))

    def offsets(self, coefficients: np.ndarray) -> np.ndarray:
        """(C, C, C, 3) the motion of the control points under (3, F) coefficients."""
        x, y, z = (_side_modes()[self.orders[..., side]] for side in range(3))
        sheets = (y[..., None] * z[..., None, :]).reshape(3, -1, CONTROLS**2)
        moved = (x * coefficients[..., None]).swapaxes(1, 2) @ sheets
        return np.moveaxis(moved.reshape(3, CONTROLS, CONTROLS, CONTROLS), 0, -1)


@cache
def softest_modes(count: int, mirrors: tuple[bool, ...]) -> Modes:
    """For a shape that is symmetric across the axes marked in `mirrors`.

    Plain shifts and stretches are left out: they belong to the pose.
    """
    orders = np.indices((CONTROLS,) * 3).reshape(3, -1).T
    chosen, softness = [], []
    for axis in range(3):
        own = orders[:, axis]
        across = orders.sum(axis=1) - own
        sizes = _BEND * np.prod(np.maximum(orders, 1) ** -1.0 * np.where(orders, 0.8, 1), axis=1)
        # Sliding whole slices along their axis keeps boards flat and legs straight.
        sizes[across == 0] = [0, 0, *(_SLIDE / np.arange(1, CONTROLS - 1))]
        breaks = (orders % 2 != (np.arange(3) == axis)) & mirrors
        sizes *= np.where(breaks.any(axis=1), _LOPSIDED, 1)
        best = np.argsort(-sizes, kind="stable")[:count]
        chosen.append(orders[best])
        softness.append(sizes[best])
    return Modes(np.array(chosen), np.array(softness, np.float32))


@cache
def _side_modes() -> np.ndarray:
    """(C modes, C control points). Each has the same mean square as the stretch."""
    bending = np.diff(np.eye(CONTROLS), 2, axis=0)
    modes = np.linalg.eigh(bending.T @ bending)[1].T
    curves = modes @ spline_weights(np.linspace(-1, 1, _TABLE_STEPS), CONTROLS).T
    modes /= np.sqrt(3 * np.square(curves).mean(axis=1, keepdims=True))
    modes[0], modes[1] = 1, CONTROL_PLACES
    return modes


@cache
def _table() -> np.ndarray:
    curves = _side_modes() @ spline_weights(np.linspace(-1, 1, _TABLE_STEPS + 1), CONTROLS).T
    return np.stack([curves, np.gradient(curves, 2 / _TABLE_STEPS, axis=1)]).astype(np.float32)


def _along_sides(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(C modes, 3 sides, P) values, and slopes."""
    steps = np.rint((places.T.clip(-1, 1) + 1) * (_TABLE_STEPS / 2)).astype(np.intp)
    values, slopes = _table().take(steps, axis=2)
    return values, slopes


@kernel
def _products(orders: np.ndarray, values: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    products = np.empty((3, orders.shape[1], values.shape[2]), np.float32)
    for axis in range(3):
        second, third = (axis + 1) % 3, (axis + 2) % 3
        for mode in range(orders.shape[1]):
            order, out = orders[axis, mode], products[axis, mode]
            a = (slopes if slopes.size else values)[order[axis], axis]
            b, c = values[order[second], second], values[order[third], third]
            for point in range(len(out)):
                out[point] = a[point] * b[point] * c[point]
    return products
