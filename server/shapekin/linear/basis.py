"""The two ways to give a prototype its displacement fields. Both start at zero."""

import math

import torch
from torch import Tensor, nn

from ..geometry.registration import homogeneous
from .architecture import Architecture
from .stacked import BranchingMLP

_WAVE_FREQUENCIES = (3.0, 14.0)  # radians a unit
_WAVE_GAIN = 8.0


class ImplicitBasis(nn.Module):
    """Fields as functions of space, read at the prototype's points."""

    waves: Tensor  # (4, W) frequencies along x, y and z, and phases

    def __init__(self, sizes: Architecture):
        super().__init__()
        self.register_buffer("waves", torch.empty(4, sizes.field_waves))
        if not self.waves.is_meta:  # There, arithmetic would import torch's compiler: two seconds.
            low, high = map(math.log10, _WAVE_FREQUENCIES)
            scales = torch.logspace(low, high, sizes.field_waves)
            self.waves[:3] = torch.randn(3, sizes.field_waves) * scales
            self.waves[3] = torch.rand(sizes.field_waves) * math.tau
        self.fields = BranchingMLP(
            sizes.prototypes,
            (sizes.field_waves or 3, *sizes.shared_field_widths),
            (*sizes.own_field_widths, 3),
            sizes.dimensions,
            starts_at_zero=True,
        )

    def forward(self, prototypes: Tensor, count: int) -> Tensor:
        """(K, M, count, 3) displacements of (K, M, 3) points."""
        if not self.waves.numel():
            return self.fields(prototypes, count)
        waves = (homogeneous(prototypes.detach()) @ self.waves).sin_()
        return self.fields(waves, count) * _WAVE_GAIN / math.sqrt(waves.shape[-1])

    def parameters_of(self, dimension: int) -> list[nn.Parameter]:
        return self.fields.parameters_of(dimension)

    def offsets(self) -> list[Tensor]:
        """Parameters that add directly to the displacements."""
        return self.fields.output_biases()


class PointwiseBasis(nn.Module):
    """A free vector for every point and dimension."""

    def __init__(self, sizes: Architecture):
        super().__init__()
        self.vectors = nn.ParameterList(
            torch.zeros(sizes.prototypes, sizes.points, 3) for _ in range(sizes.dimensions)
        )

    def forward(self, prototypes: Tensor, count: int) -> Tensor:
        return torch.stack(self.offsets()[:count], dim=2)

    def parameters_of(self, dimension: int) -> list[nn.Parameter]:
        return [self.vectors[dimension]]

    def offsets(self) -> list[Tensor]:
        return list(self.vectors)
