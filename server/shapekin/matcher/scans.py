"""A scan made ready for the search."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..geometry.frames import Frame
from ..geometry.orientation import outline_of
from ..geometry.sampling import spread_order
from .blinds import Blinds, blinds_of
from .fields import distance_field

_DENSE_POINTS = 4096
_SPREAD_POINTS = 1024
_FIELD_SIZE = 32
_FIELD_MARGIN = 0.2


@dataclass(frozen=True, eq=False)
class Scan:
    """All in `frame`: on its flat sides' axes, centred in its box, with a radius of about one."""

    frame: Frame
    dense: np.ndarray
    """(N, 3) float32."""
    points: np.ndarray
    """(_SPREAD_POINTS, 3) float32, in spread order."""
    principal_axes: np.ndarray
    reach: np.ndarray
    """(3,) half the sides of the field's box."""
    field: np.ndarray
    blinds: Blinds
    walls: np.ndarray
    """(W, 4) the floor and walls that were removed. `wall · (x, 1)` is the distance into the room."""


def scan_of(points: np.ndarray, walls: np.ndarray) -> Scan:
    """From (N, 3) points in random order and (W, 4) planes, all of a size near one."""
    points = _without_strays(points[:_DENSE_POINTS])
    spread = np.resize(points[spread_order(points[: 3 * _SPREAD_POINTS])], (_SPREAD_POINTS, 3))
    flat_axes, principal_axes = outline_of(spread).axes
    turned = points @ flat_axes.T
    low, high = turned.min(axis=0), turned.max(axis=0)
    # Spread points give a radius that does not depend on where the scanner lingered.
    radius = float(np.sqrt(spread[:256].var(axis=0).sum()))
    frame = Frame((low + high) / 2 @ flat_axes, radius, flat_axes)
    dense, spread = frame.inward(points), frame.inward(spread).astype(np.float32)
    reach = ((high - low) / (2 * radius) + _FIELD_MARGIN).astype(np.float32)
    heights = (walls[:, :3] @ frame.centre + walls[:, 3]) / radius
    return Scan(
        frame,
        dense.astype(np.float32),
        spread,
        principal_axes @ flat_axes.T,
        reach,
        distance_field(dense, reach, _FIELD_SIZE),
        blinds_of(KDTree(dense), spread),
        np.column_stack([walls[:, :3] @ flat_axes.T, heights]),
    )


def _without_strays(points: np.ndarray) -> np.ndarray:
    """One stray point would move the hull, and with it every guess at a cut."""
    gaps = KDTree(points).query(points, [4])[0][:, 0]
    radius = np.median(np.linalg.norm(points - np.median(points, axis=0), axis=1))
    return points[gaps <= max(4 * np.median(gaps), 0.15 * radius)]
