"""What the networks are shown: whole shapes, and parts of them as a scanner would leave them.

Nothing is posed. The networks are exactly equivariant, so a random pose would change no loss, and
the true pose of every cloud here is the identity.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from shapekin.geometry.frames import frame_of
from shapekin.geometry.sampling import sample_surface
from shapekin.matcher.networks.architecture import Architecture
from shapekin.matcher.networks.model import choose_points
from shapekin.matcher.networks.poses import RADIUS
from shapekin.wire.shape import Shape

_GREATEST_CUT = 0.6
_GREATEST_NOISE = 0.02
_CAMERA_SHARE = 0.35
_KEPT_SHARE = 0.85  # of a shape's points, so that no two visits see the same ones


class Views(NamedTuple):
    complete: np.ndarray
    """(2N, 3) around the origin, at the canonical size. The networks read the first half."""
    partial: np.ndarray
    """(N, 3) in the same frame."""


def training_cloud(shape: Shape, count: int, rotation: np.ndarray | None = None) -> np.ndarray:
    """(count, 3) normalised points of a shape, turned into the library's pose."""
    points = sample_surface(shape, count).points
    return frame_of(points, rotation, shape.source).inward(points).astype(np.float32)


def draw_views(
    cloud: np.ndarray, sizes: Architecture, stretch: float, random: np.random.Generator
) -> Views:
    """From (M, 3) points in the library's pose."""
    cloud = random.permutation(cloud)[: int(_KEPT_SHARE * len(cloud))]
    cloud = cloud * np.exp(stretch * random.standard_normal(3))
    complete = choose_points(cloud, 2 * sizes.points, sizes)
    centre = complete.mean(axis=0)
    scale = np.sqrt(np.square(complete - centre).sum(axis=1).mean()) / RADIUS
    scan = simulated_scan((random.permutation(cloud) - centre) / scale, random)
    views = (complete - centre) / scale, choose_points(scan, sizes.points, sizes)
    return Views(*(view.astype(np.float32) for view in views))


def simulated_scan(cloud: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Some of (M, 3) canonical points: all, what a plane leaves, or what a camera sees."""
    cut = random.uniform(-0.1, _GREATEST_CUT)
    if random.random() < _CAMERA_SHARE:
        cloud, cut = cloud[seen_by_camera(cloud, random)], cut - _GREATEST_CUT / 2
    cloud = cloud[left_by_plane(cloud, max(cut, 0), random)]
    return cloud + random.uniform(0, _GREATEST_NOISE) * random.standard_normal(cloud.shape)


def left_by_plane(cloud: np.ndarray, cut: float, random: np.random.Generator) -> np.ndarray:
    """(M,) whether each point is left when a random plane cuts this share away."""
    heights = cloud @ random.standard_normal(3)
    return heights <= np.quantile(heights, 1 - cut)


def seen_by_camera(cloud: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(M,) whether a camera at a random place sees each of (M, 3) shuffled canonical points."""
    axes, _ = np.linalg.qr(random.standard_normal((3, 3)))
    local = cloud @ (axes * random.choice([-1, 1]))
    distance = random.uniform(2, 5) * np.linalg.norm(cloud, axis=1).max()
    depths = distance + local[:, 2]
    # About three points of a surface fall in each pixel, which leaves few holes to see through.
    spacing = np.median(np.partition(cdist(cloud[:32], cloud), 1)[:, 1])
    pixel = np.clip(3.7 * spacing, 0.02, 0.3)
    columns, rows = np.floor(local[:, :2] * (distance / pixel / depths[:, None])).astype(int).T
    pixels = (rows - rows.min()) * (np.ptp(columns) + 1) + columns - columns.min()
    nearest = np.full(pixels.max() + 1, np.inf)
    np.minimum.at(nearest, pixels, depths)
    return depths <= nearest[pixels] + 1.5 * pixel
