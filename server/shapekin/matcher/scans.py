"""A scan made ready for the search."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..geometry.frames import Frame
from ..geometry.orientation import outline_of
from ..geometry.sampling import spread_order
from .blinds import Blinds, blinds_of
from .fields import distance_field
from .room import Room

_DENSE_POINTS = 4096
_SPREAD_POINTS = 1024
_FIELD_SIZE = 32
_FIELD_MARGIN = 0.2
_STRAY_NEIGHBOURS = 5


@dataclass(frozen=True, eq=False)
class Scan:
    """All in `frame`: on its flat sides' axes, centred in its box, with a radius of about one."""

    frame: Frame
    dense: np.ndarray
    """(N, 3) float32, in random order."""
    gap: float
    """The usual distance between the dense points."""
    points: np.ndarray
    """(_SPREAD_POINTS, 3) float32, in spread order."""
    principal_axes: np.ndarray
    reach: np.ndarray
    """(3,) half the sides of the field's box."""
    field: np.ndarray
    blinds: Blinds
    room: Room
    """The floor and walls that were removed."""

    def hides(self, blinds: np.ndarray, points: np.ndarray) -> np.ndarray:
        """(B, N) which of (B, N, 3) points could not be in the scan, under each row's guess.

        What lies flat on a wall went with it. What goes through a wall is not excused.
        """
        heights = points @ self.room.walls[:, :3].T + self.room.walls[:, 3]
        return self.blinds.hide(blinds, points) | (np.abs(heights) < self.room.bands).any(axis=2)


def scan_of(points: np.ndarray, room: Room) -> Scan:
    """From (N, 3) points in random order, of a radius near one, less the room's."""
    points, gap = _without_strays(points[room.holds(points)][:_DENSE_POINTS])
    spread = np.resize(points[spread_order(points, _SPREAD_POINTS)], (_SPREAD_POINTS, 3))
    flat_axes, principal_axes = outline_of(spread[: len(points)]).axes
    turned = points @ flat_axes.T
    low, high = turned.min(axis=0), turned.max(axis=0)
    # Spread points give a radius that does not depend on where the scanner lingered.
    radius = float(np.sqrt(spread[:256].var(axis=0).sum()))
    frame = Frame((low + high) / 2 @ flat_axes, radius, flat_axes)
    dense, spread = frame.inward(points), frame.inward(spread).astype(np.float32)
    reach = ((high - low) / (2 * radius) + _FIELD_MARGIN).astype(np.float32)
    heights = (room.walls[:, :3] @ frame.centre + room.walls[:, 3]) / radius
    walls = np.column_stack([room.walls[:, :3] @ flat_axes.T, heights])
    return Scan(
        frame,
        dense.astype(np.float32),
        gap / radius,
        spread,
        principal_axes @ flat_axes.T,
        reach,
        distance_field(dense, reach, _FIELD_SIZE),
        blinds_of(KDTree(dense), spread),
        Room(walls.astype(np.float32), (room.bands / radius).astype(np.float32), room.evidence),
    )


def _without_strays(points: np.ndarray) -> tuple[np.ndarray, float]:
    """One stray point would move the hull, and with it every guess at a cut. Also gives the gap."""
    gaps = KDTree(points).query(points, [_STRAY_NEIGHBOURS])[0][:, 0]
    radius = np.median(np.linalg.norm(points - np.median(points, axis=0), axis=1))
    gap = float(np.median(gaps))
    return points[gaps <= max(4 * gap, 0.15 * radius)], gap
