"""Moving point clouds onto targets by lowering their Chamfer distance.

With nearest neighbours fixed the distance is quadratic in the moving points, so each kind of
motion is one small linear solve. Letters: B pairs, M moving points, N target points.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from ..kernels import nearest


class Pull(NamedTuple):
    """The Chamfer distance as springs: up to a constant, the sum of weight · |point - goal|²."""

    goals: Tensor  # (B, M, 3)
    weights: Tensor  # (B, M, 1), summing to 2 for each pair
    distances: Tensor  # (B,) the Chamfer distance as the points stand


def pull(moving: Tensor, targets: Tensor) -> Pull:
    """Where each of (B, M, 3) points is drawn by (B, N, 3) targets."""
    forward, backward = nearest(moving, targets), nearest(targets, moving)
    weighted = homogeneous(targets)  # the fourth column sums the weights
    sums = weighted.gather(1, forward.indices[..., None].expand(-1, -1, 4)) / moving.shape[1]
    sums.scatter_add_(1, backward.indices[..., None].expand(-1, -1, 4), weighted / targets.shape[1])
    distances = forward.distances.mean(1) + backward.distances.mean(1)
    return Pull(sums[..., :3] / sums[..., 3:], sums[..., 3:], distances)


def homogeneous(points: Tensor) -> Tensor:
    """(..., 3) to (..., 4)."""
    return torch.nn.functional.pad(points, (0, 1), value=1.0)


def transform(points: Tensor, affines: Tensor) -> Tensor:
    """Apply (..., 3, 4) affine maps to (..., M, 3) points."""
    return points @ affines[..., :3].mT + affines[..., None, :, 3]


def solve_ridge(features: Tensor, weights: Tensor, values: Tensor, ridge: float | Tensor) -> Tensor:
    """(B, F, C) X that minimises sum(weights · |features @ X - values|²) + ridge · |X|².

    Features are (B, M, F), weights (B, M, 1) and values (B, M, C); a ridge tensor is (B, 1, F).
    """
    weighted = (features * weights).mT
    identity = torch.eye(features.shape[-1], dtype=features.dtype, device=features.device)
    return torch.linalg.solve_ex(weighted @ features + ridge * identity, weighted @ values).result


def solve_affine(points: Tensor, springs: Pull, near: Tensor, ridge: float) -> Tensor:
    """(B, 3, 4) maps of (B, M, 3) points that best obey the springs, held close to `near`."""
    misses = springs.goals - transform(points, near)
    return near + solve_ridge(homogeneous(points), springs.weights, misses, ridge).mT


def nearest_rotation(matrices: Tensor) -> Tensor:
    """The (..., 3, 3) rotations closest to these matrices. Never a mirror image."""
    left, _, right = torch.linalg.svd(matrices)
    flip = (left @ right).det().sign()[..., None, None]
    return torch.cat([left[..., :2], left[..., 2:] * flip], dim=-1) @ right


def gaussian_features(points: Tensor, centres: Tensor, width: float) -> Tensor:
    """(B, M, C) smooth bumps around (B, C, 3) centres, at (B, M, 3) points."""
    exponents = torch.baddbmm(-centres.square().sum(-1)[:, None], points, centres.mT, alpha=2)
    exponents.sub_(points.square().sum(-1, keepdim=True)).div_(width**2)
    # The floor keeps later products clear of denormal numbers, which are very slow on a CPU.
    return exponents.clamp_(min=-18).exp_()


def warp(
    moving: Tensor,
    targets: Tensor,
    scales: tuple[tuple[float, int], ...] = ((0.5, 32), (0.25, 128)),
    rounds: int = 3,
    ridge: float = 1e-3,
) -> Tensor:
    """(B, M, 3) points bent smoothly onto their targets, coarse to fine.

    Each scale is a bump width and a number of bumps. These sit on the first moving points, which
    should be spread over the shape.
    """
    for width, count in scales:
        rest = moving
        features = gaussian_features(rest, rest[:, :count], width)
        for _ in range(rounds):
            goals, weights, _ = pull(moving, targets)
            moving = rest + features @ solve_ridge(features, weights, goals - rest, ridge)
    return moving
