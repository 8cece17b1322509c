"""Guesses at where a scan could not see, and so where an asset may go unchecked.

A scan that was cropped ends at a plane; one that was taken from one side hides what lies behind
it. Both are a depth for each pixel of a picture, beyond which all is hidden. The search tries each
guess, and the guess that nothing is hidden.

Letters: H guesses, N points.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import minimum_filter
from scipy.spatial import ConvexHull, KDTree

from ..geometry.normals import local_planes
from ..kernels.compiling import helper, kernel

PIXELS = 64
PIXEL = 0.1

_FACETS = 96
_CUTS = 2
_BAND = 0.03
_VIEWS = 160
_SECOND_LAYER = 0.25
_MOST_BEHIND = 0.1
_SKIN = 0.05
_NEVER = 1e9


class Blinds(NamedTuple):
    axes: np.ndarray
    """(H, 3, 3) float32 rows: right, up, and away from the viewer."""
    depths: np.ndarray
    """(H, PIXELS, PIXELS) float32."""
    cropped: np.ndarray
    """(H,) whether it is a plane."""
    handicaps: np.ndarray
    """(H,) by how much a fit's cost counts for more, because the guess is less likely."""

    def hide(self, which: np.ndarray, points: np.ndarray) -> np.ndarray:
        """(B, N) whether each of (B, N, 3) points is hidden under its row's guess."""
        seen = points @ self.axes[which].swapaxes(1, 2)
        pixels = (seen[..., :2] / PIXEL + PIXELS / 2).clip(0, PIXELS - 1).astype(np.intp)
        return seen[..., 2] > self.depths[which[:, None], pixels[..., 0], pixels[..., 1]]


def blinds_of(cloud: KDTree, spread: np.ndarray) -> Blinds:
    """For a normalised cloud, and some of its points in spread order. The first hides nothing."""
    flat = np.ones((PIXELS, PIXELS))
    guesses = [(np.eye(3), _NEVER * flat, False, 1.0)]
    for normal, depth, evidence in _cuts(cloud):
        guesses.append((_axes_along(normal), depth * flat, True, 1 + 0.3 * (1 - evidence)))
    for axes in _views(spread):
        depths = _nearest_depths((cloud.data @ axes.T).astype(np.float32))
        guesses.append((axes, minimum_filter(depths, 2) + _SKIN, False, 1.1))
    axes, depths, cropped, handicaps = map(np.array, zip(*guesses, strict=True))
    return Blinds(axes.astype(np.float32), depths.astype(np.float32), cropped, handicaps)


def _cuts(cloud: KDTree) -> list[tuple[np.ndarray, float, float]]:
    """The sides of the convex hull that most surface runs into, rather than along."""
    points = cloud.data
    hull = ConvexHull(points, qhull_options="QJ")  # joggled, so that a flat scan has a hull too
    a, b, c = points[hull.simplices.T]
    largest = np.argsort(-np.linalg.norm(np.cross(b - a, c - a), axis=1))[:_FACETS]
    normals, offsets = hull.equations[largest, :3], -hull.equations[largest, 3]
    inside = offsets[:, None] - normals @ points.T  # (facets, N)
    near = np.flatnonzero((inside < _BAND).any(axis=0))
    near = near[:: 1 + len(near) // 1200]
    surface = local_planes(cloud, points[near], 12).normals
    crossing = (inside[:, near] < _BAND) * np.square(1 - np.square(normals @ surface.T))
    # A real edge also runs into the hull, but along one line. A cut spreads over its plane.
    weights = crossing / (crossing.sum(axis=1, keepdims=True) + 1e-9)
    centres = weights @ points[near]
    squares = (points[near, :, None] * points[near, None]).reshape(-1, 9)
    spreads = (weights @ squares).reshape(-1, 3, 3) - centres[:, :, None] * centres[:, None]
    scores = crossing.sum(axis=1) * np.linalg.eigvalsh(spreads)[:, 1].clip(1e-6) ** 0.25
    cuts, best = [], scores.max() + 1e-9
    while len(cuts) < _CUTS and scores.max() > 0.3 * best:
        facet = scores.argmax()
        cuts.append((normals[facet], offsets[facet] - _BAND / 2, scores[facet] / best))
        scores[normals @ normals[facet] > 0.97] = 0
    return cuts


def _views(points: np.ndarray) -> list[np.ndarray]:
    """The direction from which the scan is one layer, both ways, if there is one."""
    heights, angles = (np.arange(_VIEWS) + 0.5) / _VIEWS, np.arange(_VIEWS) * np.pi * (3 - 5**0.5)
    radii = np.sqrt(1 - heights**2)
    axes = _axes_along(np.stack([radii * np.cos(angles), radii * np.sin(angles), heights], axis=1))
    behind = _shares_behind(points, axes.astype(np.float32))
    best = axes[behind.argmin()]
    return [best, best * [[-1], [1], [-1]]] if behind.min() < _MOST_BEHIND else []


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
def _shares_behind(points: np.ndarray, views: np.ndarray) -> np.ndarray:
    shares, seen = np.zeros(len(views)), np.empty_like(points)
    for view in range(len(views)):
        for axis in range(3):
            x, y, z = views[view, axis, 0], views[view, axis, 1], views[view, axis, 2]
            for i in range(len(points)):
                seen[i, axis] = x * points[i, 0] + y * points[i, 1] + z * points[i, 2]
        depths = _nearest_depths(seen)
        for i in range(len(points)):
            front = depths[_pixel(seen[i, 0]), _pixel(seen[i, 1])]
            shares[view] += (seen[i, 2] > front + _SECOND_LAYER) / len(points)
    return shares
