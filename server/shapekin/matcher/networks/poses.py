"""Where the networks think a cloud stands, and how a rotation is read from their outputs."""

from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.autograd.function import once_differentiable

from ...geometry.registration import nearest_rotation

RADIUS = 0.6
"""The root mean square radius of a complete shape in the canonical frame."""

SAME_POSE = 0.8
"""The mean cosine between the axes of two rotations that count as one: about 45 degrees."""

_AXIS_ROUNDS = 3
_LEAST_STIFFNESS = 0.5


class Pose(NamedTuple):
    centre: Tensor  # (B, 3) of the complete shape
    scale: Tensor  # (B,) the size of a canonical unit
    rotation: Tensor  # (B, 3, 3) whose rows are the canonical axes

    def inward(self, points: Tensor) -> Tensor:
        """(B, N, 3) points in the canonical frame."""
        return (points - self.centre[:, None]) @ self.rotation.mT / self.scale[:, None, None]

    def detached(self) -> "Pose":
        return Pose(*(each.detach() for each in self))


def rotation_from(arrows: Tensor, lines: Tensor) -> Tensor:
    """(B, 3, 3) rotations whose rows follow (B, 3, 3) arrows and lie along (B, 3, 3, 3) lines.

    A line is the matrix r rᵀ - I / 3 of an axis r. It has no sign, so it can name the long side
    of a table, where every equivariant arrow must vanish.
    """
    rotation = _NearestRotation.apply(arrows)
    for _ in range(_AXIS_ROUNDS):
        pulls = (lines @ rotation[..., None])[..., 0]
        # The shift makes each matrix positive, so that the rounds climb instead of swinging.
        shifts = torch.linalg.matrix_norm(lines)[..., None].detach() / 6**0.5
        rotation = _NearestRotation.apply(arrows + pulls + shifts * rotation)
    return rotation


def commonest_rotation(rotations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (3, 3) mean of the largest bunch among (B, 3, 3) rotations, and (B,) who is in it."""
    rows = rotations.reshape(-1, 9)
    cosines = rows @ rows.T / 3
    bunch = cosines[(cosines - SAME_POSE).clip(0).sum(axis=1).argmax()] > SAME_POSE
    return Rotation.from_matrix(rotations[bunch]).mean().as_matrix(), bunch


class _NearestRotation(torch.autograd.Function):
    """Its gradient stays finite where singular values meet or vanish, unlike that of an SVD."""

    @staticmethod
    def forward(ctx: Any, matrices: Tensor) -> Tensor:
        rotations = nearest_rotation(matrices.nan_to_num(0, 0, 0))
        ctx.save_for_backward(matrices, rotations)
        return rotations

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> Tensor:
        matrices, rotations = ctx.saved_tensors
        values, axes = torch.linalg.eigh((rotations.mT @ matrices).nan_to_num(0, 0, 0))
        turns = axes.mT @ rotations.mT @ upstream @ axes
        stiffness = (values[..., None] + values[..., None, :]).clamp(min=_LEAST_STIFFNESS)
        return rotations @ axes @ ((turns - turns.mT) / stiffness) @ axes.mT
