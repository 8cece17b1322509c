"""The two ways to give a prototype its displacement fields. Both start at zero."""

import torch
from torch import Tensor, nn

from .architecture import Architecture
from .stacked import BranchingMLP


class ImplicitBasis(nn.Module):
    """Fields as functions of space, read at the prototype's points."""

    def __init__(self, sizes: Architecture):
        super().__init__()
        self.fields = BranchingMLP(
            sizes.prototypes,
            (3, *sizes.shared_field_widths),
            (*sizes.own_field_widths, 3),
            sizes.dimensions,
            starts_at_zero=True,
        )

    def forward(self, prototypes: Tensor, count: int) -> Tensor:
        """(K, M, count, 3) displacements of (K, M, 3) points."""
        return self.fields(prototypes, count)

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
