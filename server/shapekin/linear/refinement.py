"""Improving the networks' answer for a shape by fitting the model to it directly."""

import torch
from torch import Tensor

from ..geometry.registration import pull, solve_affine, solve_ridge, transform
from .model import Placement, split_families

# Each solve is held near the networks' answer, so flat or odd shapes can't send it far away.
_AFFINE_RIDGE = 2e-3
_COEFFICIENT_RIDGE = 5e-5


def refine(
    clouds: Tensor, families: Tensor, start: Placement, rounds: int, *, free_affine: bool
) -> Placement:
    """Better (B,) placements of (B, N, 3) clouds, each in its own tidy (B, 3D + 4, M) family."""
    points, basis = split_families(families)
    basis = basis.contiguous()  # (B, D, M, 3)
    origin = points + torch.einsum("bd,bdmx->bmx", start.coefficients, basis)
    member, (affines, coefficients) = origin, start
    for _ in range(rounds):
        springs = pull(transform(member, affines), clouds)
        if free_affine:
            affines = solve_affine(member, springs, start.affines, _AFFINE_RIDGE)
        if basis.shape[1]:
            features = (basis.flatten(1, 2) @ affines[..., :3].mT).view_as(basis).flatten(2).mT
            misses = (springs.goals - transform(origin, affines)).flatten(1)[..., None]
            weights = springs.weights.repeat_interleave(3, dim=1)
            steps = solve_ridge(features, weights, misses, _COEFFICIENT_RIDGE).mT  # (B, 1, D)
            coefficients = start.coefficients + steps[:, 0]
            member = origin + (steps @ basis.flatten(2)).view_as(origin)
    return Placement(affines, coefficients)
