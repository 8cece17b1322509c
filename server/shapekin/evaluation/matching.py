"""Matching scans that are cut from known shapes, so that the answer can be scored."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from ..geometry.frames import Frame
from ..geometry.sampling import sample_surface
from ..kernels import chamfer_scores
from ..wire.shape import Shape

SCORED_POINTS = 8192
SCAN_POINTS = 4096
NOISE = 0.005

_PIXEL = 0.025


class Trial(NamedTuple):
    scan: Shape
    frame: Frame
    """`inward` takes the scan's coordinates back to the target's."""


def boxed(shape: Shape) -> Shape:
    """Scaled into [-1, 1]³ by its box."""
    low, high = shape.vertices.min(axis=0), shape.vertices.max(axis=0)
    vertices = (shape.vertices - (low + high) / 2) / ((high - low).max() / 2)
    return Shape(vertices, shape.triangles, shape.triangle_polygons, source=shape.source)


def make_scan(
    target: Shape, cut: float, seed: int, room: bool = False, view: bool = False
) -> Trial:
    """Sample a boxed target, cut a share away by a plane, add noise, and pose it at random.

    With `room`, a floor and a wall are half of the points. With `view`, only what one camera sees
    is sampled. For both, the target stands along Z.
    """
    random = np.random.default_rng(seed)
    surface = _seen_from_above(target, seed) if view else target
    points = sample_surface(surface, SCAN_POINTS, seed + 1).points
    depths = points @ random.normal(size=3)
    points = points[depths <= np.quantile(depths, 1 - cut)]
    rotation = Rotation.from_quat(random.normal(size=4)).as_matrix()
    frame = Frame(random.uniform(-1, 1, 3), 2 ** random.uniform(-1, 1), rotation)
    points = points + random.normal(0, NOISE, points.shape)
    if room:
        points = random.permutation(np.concatenate([points, _room(target, len(points), random)]))
    return Trial(Shape(frame.outward(points), source=target.source), frame)


def _seen_from_above(target: Shape, seed: int) -> Shape:
    """The cloud that a depth camera gives of a boxed target, from the height of a person."""
    random = np.random.default_rng(seed)
    camera = Rotation.from_euler("zx", [random.uniform(0, 360), random.uniform(15, 45)], True)
    points = sample_surface(target, 16 * SCAN_POINTS).points
    right, depths, up = camera.apply(points).T
    order = np.argsort(depths)
    pixels = np.floor(right[order] / _PIXEL) * 1000 + np.floor(up[order] / _PIXEL)
    return Shape(points[order[np.unique(pixels, return_index=True)[1]]], source=target.source)


def _room(target: Shape, count: int, random: np.random.Generator) -> np.ndarray:
    low, high = target.vertices.min(axis=0), target.vertices.max(axis=0)
    margin, gap = random.uniform(0.2, 0.8), random.uniform(0, 0.3)
    low, high = low - [margin, margin, 0], high + np.array([margin, gap, margin])
    points = random.uniform(low, high, (count, 3))
    points[: count // 2, 2], points[count // 2 :, 1] = low[2], high[1]
    return points + random.normal(0, NOISE, points.shape)


def scored_points(shape: Shape, seed: int = 0) -> torch.Tensor:
    return torch.from_numpy(sample_surface(shape, SCORED_POINTS, seed).points.astype(np.float32))


def errors_to(target: torch.Tensor, others: torch.Tensor) -> np.ndarray:
    """(K,) Chamfer distances between (N, 3) points and (K, N, 3)."""
    return chamfer_scores(target[None], others[None])[0].numpy()
