"""From an alignment head's numbers to affine maps. All zeros is the identity."""

import torch
from torch import Tensor

from .architecture import Alignment

HEAD_OUTPUTS: dict[Alignment, int] = {
    "none": 0,
    "rigid": 7,
    "isotropic": 4,
    "anisotropic": 6,
    "linear": 9,
    "affine": 12,
}


def to_affines(numbers: Tensor, alignment: Alignment) -> Tensor:
    """(..., HEAD_OUTPUTS) to (..., 3, 4). Where there is a translation, it comes last."""
    identity = torch.eye(3, dtype=numbers.dtype, device=numbers.device)
    translation = numbers[..., -3:]
    if alignment == "rigid":
        linear = _rotations(1 + numbers[..., :1], numbers[..., 1:4], identity)
    elif alignment in ("isotropic", "anisotropic"):
        linear = identity * (1 + numbers[..., None, :-3])
    else:
        linear = identity + numbers[..., :9].unflatten(-1, (3, 3))
    if alignment == "linear":
        translation = torch.zeros_like(translation)
    return torch.cat([linear, translation[..., None]], dim=-1)


def _rotations(real: Tensor, imaginary: Tensor, identity: Tensor) -> Tensor:
    """(..., 3, 3) from quaternions of any length, given as (..., 1) and (..., 3)."""
    rows = imaginary[..., None, :].expand(*imaginary.shape[:-1], 3, 3)
    cross = torch.linalg.cross(identity.expand_as(rows), rows)
    squared_length = real.square() + imaginary.square().sum(-1, keepdim=True)
    return identity + 2 * (real[..., None] * cross + cross @ cross) / squared_length[..., None]
