"""Coordinates for a trained model that mean something to a person.

Training leaves each linear model with an arbitrary pose, origin and skewed axes, all undone by its
networks. The gauge gives the same reconstructions from a prototype that stands like its typical
member, with coefficients that are uncorrelated, in standard deviations, strongest first.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..geometry.registration import transform
from .model import Placement, split_families

_WORST_CONDITION = 20.0


class Gauge(NamedTuple):
    poses: Tensor  # (K, 3, 4) the typical member's affine map
    origins: Tensor  # (K, D) the members' mean coefficients
    axes: Tensor  # (K, D, D): a network's coefficients are origins + tidy coefficients @ axes

    def tidy_families(self, families: Tensor) -> Tensor:
        points, basis = split_families(families)
        points = transform(points + torch.einsum("kd,kdmx->kmx", self.origins, basis), self.poses)
        basis = torch.einsum("ked,kdmx,kyx->kemy", self.axes, basis, self.poses[..., :3])
        rows = torch.cat([points[:, None], basis], dim=1).mT.flatten(1, 2)
        return pad(rows, (0, 0, 0, 1), value=1.0)

    def tidy_placements(self, placements: Placement) -> Placement:
        """For (B, K) placements."""
        linear = placements.affines[..., :3] @ self.poses[..., :3].inverse()
        shift = placements.affines[..., 3:] - linear @ self.poses[..., 3:]
        offsets = placements.coefficients - self.origins
        coefficients = torch.einsum("bkd,kde->bke", offsets, self.axes.inverse())
        return Placement(torch.cat([linear, shift], dim=-1), coefficients)


def gauge_of(families: Tensor, winners: Tensor, placements: Placement) -> Gauge:
    """From the (S,) winners of the members and their (S,) placements there."""
    gauges = []
    for index, basis in enumerate(split_families(families)[1]):
        affines, coefficients = (values[winners == index] for values in placements)
        origin = coefficients.sum(dim=0) / max(1, len(coefficients))
        gauges.append(
            (_typical_pose(affines), origin, _principal_axes(coefficients - origin, basis))
        )
    return Gauge(*map(torch.stack, zip(*gauges, strict=True)))


def _typical_pose(affines: Tensor) -> Tensor:
    if len(affines):
        # The median of rotations can be flat. Then the pose that training left is as good as any.
        median = affines.median(dim=0).values
        if torch.linalg.cond(median[:, :3]) < _WORST_CONDITION:
            return median
    return torch.eye(3, 4)


def _principal_axes(offsets: Tensor, basis: Tensor) -> Tensor:
    """(D, D) principal components of the displacements that (S, D) offsets cause."""
    covariance = (offsets.T @ offsets).double() / max(1, len(offsets))
    # With fewer members than dimensions, the remaining axes get a small range instead of none.
    floor = 1e-3 * covariance.trace() + 1e-8
    root = torch.linalg.cholesky(covariance + floor * torch.eye(len(covariance))).T
    fields = root @ basis.flatten(1).double()
    return (torch.linalg.eigh(fields @ fields.T).eigenvectors.flip(1).T @ root).float()
