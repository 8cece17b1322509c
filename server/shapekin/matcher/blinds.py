"""Guesses at where a scan could not see, and so where an asset may go unchecked.

A scan that was cropped ends at a plane; one that was taken from one side hides what lies behind
it. The guesses are numbered: 0 hides nothing, those below PLANES are crops, and the rest are views.

Letters: V views, N points, B rows.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ..kernels.compiling import helper, kernel
from .crops import crops_of

PLANES = 32
PIXELS = 64
PIXEL = 0.1
VIEW_MERCY = 2
"""A scanner also misses what is thin, dark or seen edge on, so a view asks less of an asset."""

_VIEWS, _MOST_VIEWS = 160, 4
_SAME_VIEW = np.cos(np.radians(30))
_SECOND_LAYER = 0.25
_MOST_BEHIND = 0.07
_SKIN = 0.1
_FRAY = 0.015
_NEVER = 1e9
_ODDS_WEIGHT, _VIEW_HANDICAP = 0.12, 1.6
_USUALLY_DOUBLED, _MOST_DOUBLED, _DOUBLED_WEIGHT = 0.025, 0.1, 12
_PROBES = 512


class Blinds(NamedTuple):
    planes: np.ndarray
    """(4, PLANES) float32 like the rest: x is hidden if `plane · (x, 1)` is above zero."""
    axes: np.ndarray
    """(V, 3, 3) rows: right, up, and away from the viewer."""
    depths: np.ndarray
    """(V, PIXELS, PIXELS) beyond which all is hidden."""
    handicaps: np.ndarray
    """(PLANES + V,) by how much a fit's cost counts for more, because the guess is less likely."""

    def hide(self, which: np.ndarray, points: np.ndarray) -> np.ndarray:
        """(B, N) whether each of (B, N, 3) points is hidden under its row's guess."""
        planes = self.planes.T[np.where(which < PLANES, which, 0)]
        hidden = (points @ planes[:, :3, None])[..., 0] + planes[:, 3:] > 0
        for view, (axes, depths) in enumerate(zip(self.axes, self.depths, strict=True), PLANES):
            seen = points[which == view] @ axes.T
            pixels = (seen[..., :2] / PIXEL + PIXELS / 2).clip(0, PIXELS - 1).astype(np.intp)
            hidden[which == view] = seen[..., 2] > depths[pixels[..., 0], pixels[..., 1]]
        return hidden


def are_crops(which: np.ndarray) -> np.ndarray:
    return (which > 0) & (which < PLANES)


def blinds_of(cloud: KDTree, spread: np.ndarray) -> Blinds:
    """For a normalised cloud, and some of its points in spread order."""
    normals, offsets, odds = crops_of(cloud, PLANES - 1)
    planes = np.vstack([[0, 0, 0, -1], np.column_stack([normals, _FRAY - offsets])]).T
    views = np.reshape(_views(spread), (-1, 3, 3))
    doubled = np.array([_doubled(cloud.data @ axes.T) for axes in views[::2]]).repeat(2)
    views, doubled = views[doubled < _MOST_DOUBLED], doubled[doubled < _MOST_DOUBLED]
    depths = np.empty((len(views), PIXELS, PIXELS))
    for axes, own in zip(views, depths, strict=True):
        own[:] = _nearest_depths((cloud.data @ axes.T).astype(np.float32))
    crops = np.exp(-_ODDS_WEIGHT * odds.clip(-6, 1))
    doubts = np.exp(_DOUBLED_WEIGHT * np.maximum(doubled - _USUALLY_DOUBLED, 0))
    handicaps = np.concatenate([[1], crops, _VIEW_HANDICAP * doubts])
    fields = (planes, views, depths + _SKIN, handicaps)
    return Blinds(*(np.ascontiguousarray(field, np.float32) for field in fields))


def _views(points: np.ndarray) -> list[np.ndarray]:
    """Directions from which the scan is one layer, each both ways."""
    heights, angles = (np.arange(_VIEWS) + 0.5) / _VIEWS, np.arange(_VIEWS) * np.pi * (3 - 5**0.5)
    radii = np.sqrt(1 - heights**2)
    axes = _axes_along(np.stack([radii * np.cos(angles), radii * np.sin(angles), heights], axis=1))
    behind, areas = _look_from(points, axes.astype(np.float32))
    # Many directions show one layer. The scanner's is the one that shows the most.
    merits = np.where(behind < _MOST_BEHIND, 2 * behind - areas / areas.max(), np.inf)
    views: list[np.ndarray] = []
    while len(views) < _MOST_VIEWS and merits.min() < np.inf:
        best = axes[merits.argmin()]
        views += [best, best * [[-1], [1], [-1]]]
        merits[np.abs(axes[:, 2] @ best[2]) > _SAME_VIEW] = np.inf
    return views


def _doubled(seen: np.ndarray) -> float:
    """The share of (N, 3) points with another right behind or before them, as in a whole board."""
    gaps, beside = KDTree(seen[:, :2]).query(seen[:_PROBES, :2], [2])
    steps = np.abs(seen[beside[:, 0], 2] - seen[:_PROBES, 2])
    return float((steps > 0.04 + 3 * gaps[:, 0]).mean())


def _axes_along(directions: np.ndarray) -> np.ndarray:
    right = np.cross(np.eye(3)[np.abs(directions).argmin(axis=-1)], directions)
    right /= np.linalg.norm(right, axis=-1, keepdims=True)
    return np.stack([right, np.cross(directions, right), directions], axis=-2)


@helper
def _pixel(place: float) -> int:
    return int(min(max(place / PIXEL + PIXELS / 2, 0), PIXELS - 1))


@kernel
def _nearest_depths(seen: np.ndarray) -> np.ndarray:
    depths = np.full((PIXELS, PIXELS), _NEVER, np.float32)
    for i in range(len(seen)):
        column, row = _pixel(seen[i, 0]), _pixel(seen[i, 1])
        depths[column, row] = min(depths[column, row], seen[i, 2])
    return depths


@kernel
def _look_from(points: np.ndarray, views: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each view, the share of the points that lie behind others, and the pixels covered."""
    shares, areas, seen = np.zeros(len(views)), np.zeros(len(views)), np.empty_like(points)
    for view in range(len(views)):
        for axis in range(3):
            x, y, z = views[view, axis, 0], views[view, axis, 1], views[view, axis, 2]
            for i in range(len(points)):
                seen[i, axis] = x * points[i, 0] + y * points[i, 1] + z * points[i, 2]
        depths = _nearest_depths(seen)
        for i in range(len(points)):
            front = depths[_pixel(seen[i, 0]), _pixel(seen[i, 1])]
            shares[view] += (seen[i, 2] > front + _SECOND_LAYER) / len(points)
            areas[view] += seen[i, 2] == front
    return shares, areas
