"""Where each patch lies in a shape that has been turned to stand like the others.

Letters: N patches, F features.
"""

import numpy as np
from numba import njit

from ..geometry.graphs import adjacency_of, sweep
from .descriptors import LEAST_BRANCH, Description, ranks
from .tiles import dots

COLUMN_RADIUS = 0.08
_LEVELS = np.linspace(-1, 1, 41, dtype=np.float32)
_SLICE_WIDTH = 0.06


def features(description: Description, turn: np.ndarray) -> np.ndarray:
    """(F, N) the traits, then the measures that depend on a (3, 3) turn.

    A feature that is there several times is tried that much more often by a forest.
    """
    turn = turn.astype(np.float32)
    points = turn @ description.points.T
    low, high = points.min(axis=1, keepdims=True), points.max(axis=1, keepdims=True)
    middle, half = (low + high) / 2, (high - low) / 2 + 1e-3
    boxed = (points - middle) / half
    radii = np.sqrt((dots(boxed.T, boxed.T) - np.square(boxed)).clip(0))
    places = (turn @ description.places.swapaxes(1, 2) - middle) / half
    directions = turn @ description.directions.swapaxes(1, 2)
    along_axes = (turn[:, :, None] * turn[:, None]).reshape(3, 9)
    tops, bottoms = (_column_ends(points, COLUMN_RADIUS) - middle) / half
    return np.vstack(
        [
            description.traits,
            points,
            turn @ description.evened.T,
            *np.array([points - middle, np.abs(points - middle), points - low, high - points])
            / half.max(),
            *[boxed] * 3,
            *[np.abs(boxed)] * 2,
            radii,
            [ranks(row, description.shares) for row in points],
            *places,
            *np.abs(places),
            *directions,
            *(along_axes @ description.spreads.swapaxes(1, 2)),
            *[tops, bottoms, tops - bottoms, tops - boxed, boxed - bottoms],
            np.minimum(tops - boxed, boxed - bottoms),
            *_by_slices(boxed, radii, directions[0], description.shares),
            *_by_sweeping(boxed, description),
        ],
        dtype=np.float32,
    )


def _by_slices(
    boxed: np.ndarray, radii: np.ndarray, normals: np.ndarray, shares: np.ndarray
) -> list[np.ndarray]:
    """On each axis: the area and radius of the patch's slice, and the way to the widest shelf."""
    rows = []
    for heights, own_radii, normal in zip(boxed, radii, normals, strict=True):
        weights = np.exp(-np.square((heights[:, None] - _LEVELS) / _SLICE_WIDTH).clip(max=30))
        area, girth, shelf = (shares * [np.ones_like(shares), own_radii, normal**2]) @ weights
        rows += [np.interp(heights, _LEVELS, each) for each in (np.log(area), girth / area)]
        rows.append(heights - _LEVELS[shelf.argmax()])
    return rows


def _by_sweeping(boxed: np.ndarray, description: Description) -> list[np.ndarray]:
    """From each end of each axis: what is joined to the patch so far, such as a leg from below."""
    adjacency, shares = adjacency_of(description.links, boxed.shape[1]), description.shares + 1e-7
    rows = []
    for heights in (*boxed, *-boxed):
        values = np.column_stack([shares, shares * heights])
        beyond, branch = sweep(adjacency, heights, values, LEAST_BRANCH)
        rows += [np.log(beyond[:, 0]), np.log(branch[:, 0]), branch[:, 1] / branch[:, 0]]
    return rows


@njit(nogil=True, cache=True, fastmath=True)
def _column_ends(points: np.ndarray, radius: float) -> np.ndarray:
    """(2, 3, N) on each axis, the highest and lowest of (3, N) points in a column through each."""
    count = points.shape[1]
    ends = np.empty((2, 3, count), np.float32)
    limit = np.float32(radius * radius)
    for axis in range(3):
        xs, ys, zs = points[axis - 2], points[axis - 1], points[axis]
        tops, bottoms = ends[0, axis], ends[1, axis]
        for i in range(count):
            tops[i] = bottoms[i] = zs[i]
        for j in range(count):
            x, y, z = xs[j], ys[j], zs[j]
            for i in range(count):
                seen = z if (xs[i] - x) * (xs[i] - x) + (ys[i] - y) * (ys[i] - y) < limit else zs[i]
                tops[i], bottoms[i] = max(tops[i], seen), min(bottoms[i], seen)
    return ends
