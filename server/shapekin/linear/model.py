"""K linear shape models behind one encoder: equation 4 of the paper."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from .alignment import HEAD_OUTPUTS, to_affines
from .architecture import Architecture
from .basis import ImplicitBasis, PointwiseBasis
from .encoder import PointNet
from .stacked import BranchingMLP, StackedMLP

PROTOTYPES_STAGE = 0
ALIGNMENT_STAGE = 1  # stage ALIGNMENT_STAGE + d has d basis dimensions


class Placement(NamedTuple):
    """Where shapes lie in linear models. The leading axes are (B, K), or (B,) once chosen."""

    affines: Tensor  # (..., 3, 4)
    coefficients: Tensor  # (..., D)

    def mixing(self) -> Tensor:
        """(..., 3, 3D + 4) weights turning a family's rows into a reconstruction's x, y and z."""
        amounts = pad(self.coefficients, (1, 0), value=1.0)
        linear = amounts[..., None, :, None] * self.affines[..., :, None, :3]
        return torch.cat([linear.flatten(-2), self.affines[..., 3:]], dim=-1)

    def take(self, prototypes: Tensor) -> "Placement":
        """From (B, K) placements, those of (B, C) prototypes."""
        shapes = torch.arange(len(prototypes), device=prototypes.device)[:, None]
        return Placement(self.affines[shapes, prototypes], self.coefficients[shapes, prototypes])


class LinearShapes(nn.Module):
    def __init__(self, sizes: Architecture):
        super().__init__()
        self.sizes = sizes
        count, features = sizes.prototypes, (*sizes.encoder_widths, *sizes.pooled_widths)[-1]
        self.prototypes = nn.Parameter(torch.zeros(count, sizes.points, 3))
        self.encoder = PointNet(sizes.encoder_widths, sizes.pooled_widths)
        widths = (features, *sizes.head_widths)
        outputs = HEAD_OUTPUTS[sizes.alignment]
        self.aligner = StackedMLP(count, (*widths, outputs) if outputs else (), starts_at_zero=True)
        self.projector = BranchingMLP(count, widths, (1,), sizes.dimensions)
        self.basis = ImplicitBasis(sizes) if sizes.basis == "implicit" else PointwiseBasis(sizes)
        self.stage = self.last_stage

    @property
    def last_stage(self) -> int:
        return ALIGNMENT_STAGE + self.sizes.dimensions

    @property
    def dimensions(self) -> int:
        """The basis dimensions that the curriculum has reached."""
        return max(0, self.stage - ALIGNMENT_STAGE)

    @property
    def aligns(self) -> bool:
        return self.stage >= ALIGNMENT_STAGE and self.sizes.alignment != "none"

    def parameters_by_stage(self) -> list[list[nn.Parameter]]:
        """What starts to learn at each stage of the curriculum."""
        return [
            [self.prototypes],
            [*self.encoder.parameters(), *self.aligner.parameters()],
            *(
                [*self.projector.parameters_of(index), *self.basis.parameters_of(index)]
                for index in range(self.sizes.dimensions)
            ),
        ]

    def embed(self, clouds: Tensor) -> Tensor:
        """(B, F) features of (B, N, 3) clouds."""
        return self.encoder(clouds[:, : self.sizes.encoder_points])

    def forward(self, clouds: Tensor) -> Placement:
        """The (B, K) placements of (B, N, 3) clouds."""
        lead = (len(clouds), self.sizes.prototypes)
        affines = torch.eye(3, 4, dtype=clouds.dtype, device=clouds.device).expand(*lead, 3, 4)
        coefficients = clouds.new_zeros(*lead, 0)
        if self.aligns or self.dimensions:
            features = self.embed(clouds).expand(self.sizes.prototypes, -1, -1)
        if self.aligns:
            affines = to_affines(self.aligner(features).transpose(0, 1), self.sizes.alignment)
        if self.dimensions:
            coefficients = self.projector(features, self.dimensions)[..., 0].transpose(0, 1)
        return Placement(affines, coefficients)

    def families(self) -> Tensor:
        """(K, 3D + 4, M) rows: the prototype's x, y and z, those of each field, and ones."""
        rows: Tensor = self.prototypes
        if self.dimensions:
            rows = torch.cat([rows, self.basis(self.prototypes, self.dimensions).flatten(2)], dim=2)
        return pad(rows, (0, 1), value=1.0).mT.contiguous()


def split_families(families: Tensor) -> tuple[Tensor, Tensor]:
    """(..., M, 3) points and (..., D, M, 3) basis from (..., 3D + 4, M) rows."""
    fields = families[..., :-1, :].unflatten(-2, (-1, 3)).mT
    return fields[..., 0, :, :], fields[..., 1:, :, :]


def reconstruct_all(families: Tensor, placements: Placement) -> Tensor:
    """(B, K, M, 3): every shape by every model, in one product."""
    mixing = placements.mixing().transpose(0, 1)  # (K, B, 3, rows)
    return (mixing.flatten(1, 2) @ families).unflatten(1, (-1, 3)).permute(1, 0, 3, 2)


def reconstruct_winners(families: Tensor, placements: Placement, winners: Tensor) -> Tensor:
    """(B, M, 3): each shape by its (B,) winner alone.

    The choice is a product with a mask, not an index, so gradients are summed in a fixed order.
    """
    chosen = winners[:, None] == torch.arange(len(families), device=winners.device)
    mixing = (placements.mixing() * chosen[..., None, None]).transpose(1, 2)  # (B, 3, K, rows)
    return (mixing.flatten(2) @ families.flatten(0, 1)).mT
