"""The VNT encoder: a cloud's pose, and features that are the same in every pose and size."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from .architecture import Architecture
from .poses import RADIUS, Pose, rotation_from
from .vectors import (
    PositionLayer,
    RowNorm,
    VectorNorm,
    second_moments,
    vector_layers,
    without_trace,
)

_SMALL = 0.1


class Encoding(NamedTuple):
    pose: Pose
    arrows: Tensor  # (B, 3, 3) the canonical axes as the network gives them
    lines: Tensor  # (B, 3, 3, 3) the same without their signs
    points: Tensor  # (B, N, 3) canonical
    features: Tensor  # (B, N, F)
    code: Tensor  # (B, F)


class Encoder(nn.Module):
    def __init__(self, sizes: Architecture):
        super().__init__()
        width, vectors = sizes.edge_width, sizes.vector_width
        self._neighbours = sizes.neighbours
        self.edges = PositionLayer(3, width)
        self.centre = nn.Sequential(PositionLayer(width, width), PositionLayer(width, 1))
        self.local = vector_layers(width, [width], moments=sizes.moment_width)
        self.context = vector_layers(width, sizes.context_widths)
        self.pooled = vector_layers((width, *sizes.context_widths)[-1], sizes.pooled_widths, width)
        self.mixing = vector_layers(2 * width, sizes.mixing_widths, vectors, sizes.moment_width)
        self.norm = VectorNorm(vectors)
        self.frames = vector_layers(2 * vectors, sizes.frame_widths, 3)
        self.feature_norm = RowNorm(sizes.feature_width, affine=False)
        self.code_norm = RowNorm(sizes.feature_width, affine=False)
        self.arrows = nn.Linear(vectors, 3, bias=False)
        self.lines = nn.Linear(vectors, 3, bias=False)
        self.shift = nn.Linear(vectors, 1, bias=False)
        self.growth = nn.Linear(sizes.feature_width, 1)

    def forward(self, clouds: Tensor, rotations: Tensor | None = None) -> Encoding:
        """Encode (B, N, 3) points of any size. (B, 3, 3) `rotations` replace the network's own."""
        means = clouds.mean(1, keepdim=True)
        radii = (clouds - means).square().sum(2).mean(1).sqrt().clamp(min=1e-12)
        positions = self.edges(self._edges_of((clouds - means) / radii[:, None, None])).mean(3)
        centres = self.centre(positions).mean(2, keepdim=True)  # (3, B, 1, 1)

        local = self.local(positions - centres)
        context = self.pooled(self.context(local).mean(2, keepdim=True))
        vectors = self.norm(self.mixing(torch.cat([local, context.expand_as(local)], dim=3)))
        pooled = vectors.mean(2, keepdim=True)  # (3, B, 1, C)

        both = torch.cat([vectors, pooled.expand_as(vectors)], dim=3)
        features = torch.einsum("xbnc,xbna->bnac", both, self.frames(both)).flatten(2)
        features = self.feature_norm(features)
        code = self.code_norm(features.max(1).values)

        arrows = self.arrows(pooled[:, :, 0]).permute(1, 2, 0)
        lines = without_trace(self.lines(second_moments(vectors)))[:, :, :, 0].permute(2, 3, 0, 1)
        # A part of a shape has neither its centre nor its size, so both are estimated.
        offsets = (centres + self.shift(pooled))[:, :, 0, 0].T
        pose = Pose(
            means[:, 0] + radii[:, None] * offsets,
            radii / RADIUS * (_SMALL * self.growth(code)[:, 0]).tanh().exp(),
            rotation_from(arrows, lines) if rotations is None else rotations,
        )
        return Encoding(pose, arrows, lines, pose.detached().inward(clouds), features, code)

    def _edges_of(self, clouds: Tensor) -> Tensor:
        """(3, B, N, neighbours, 3) three positions for each point and neighbour."""
        gaps = torch.cdist(clouds, clouds)
        around = gaps.topk(self._neighbours, largest=False, sorted=False).indices
        others = clouds[torch.arange(len(clouds), device=clouds.device)[:, None, None], around]
        own, middle = clouds[:, :, None].expand_as(others), others.mean(2, keepdim=True)
        across = torch.linalg.cross(others - middle, own - middle)
        return torch.stack([2 * others - own, own, own + across], -1).movedim(3, 0).contiguous()
