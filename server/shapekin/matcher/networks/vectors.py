"""Vector neurons: layers whose outputs turn with their inputs.

Features are (3, ..., C). With the coordinate first, dot products and norms are sums of three
long rows, which is much quicker than reducing a short last dimension.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

_EPSILON = 1e-6


def random_weights(*shape: int, deviation: float) -> nn.Parameter:
    weights = torch.empty(shape)
    # Drawing on the meta device, as a library opens, would import torch's compiler.
    return nn.Parameter(weights if weights.is_meta else weights.normal_(0, deviation))


class RowNorm(nn.BatchNorm1d):
    """Batch normalisation of (..., C)."""

    def forward(self, values: Tensor) -> Tensor:
        return super().forward(values.flatten(0, -2)).view_as(values)


class VectorNorm(nn.Module):
    """Batch normalisation of the vectors' lengths."""

    def __init__(self, width: int):
        super().__init__()
        self.lengths = RowNorm(width)
        # Nearly linear at first. With the usual zero mean, half of all vectors would be reversed.
        nn.init.constant_(self.lengths.weight, 0.5)
        nn.init.ones_(self.lengths.bias)

    def forward(self, vectors: Tensor) -> Tensor:
        lengths = (_dot(vectors, vectors) + _EPSILON).sqrt()
        return vectors * (self.lengths(lengths) / lengths)


class VectorLayer(nn.Module):
    """Equivariant to rotations."""

    def __init__(self, inputs: int, outputs: int):
        super().__init__()
        self.values = nn.Linear(inputs, outputs, bias=False)
        self.directions = nn.Linear(inputs, outputs, bias=False)
        self.norm = VectorNorm(outputs)

    def forward(self, vectors: Tensor) -> Tensor:
        return _rectify(self.norm(self.values(vectors)), self.directions(vectors))


class PositionLayer(nn.Module):
    """The VNT layer, on (3, B, ..., C) positions: equivariant to rotations and translations."""

    def __init__(self, inputs: int, outputs: int):
        super().__init__()
        self.values = random_weights(outputs, inputs, deviation=inputs**-0.5)
        self.directions = random_weights(outputs, inputs, deviation=inputs**-0.5)
        self.origin = nn.Parameter(torch.zeros(1, inputs))
        self.norm = VectorNorm(outputs)

    def forward(self, positions: Tensor) -> Tensor:
        origin = _summing_to_one(self.origin)
        values = positions @ _summing_to_one(self.values).T
        mean = values.mean(tuple(range(2, values.ndim - 1)), keepdim=True)
        origins = positions @ origin.T
        directions = positions @ (_summing_to_one(self.directions) - origin).T
        return _rectify(self.norm(values - mean) + (mean - origins), directions) + origins


class MomentLayer(nn.Module):
    """Appends vectors that the second moments of the whole cloud have acted on.

    A mean of vectors cancels over any symmetric part, so by itself it tells a point little about
    the planes and long axes around it.
    """

    def __init__(self, inputs: int, added: int):
        super().__init__()
        self.spread = nn.Linear(inputs, added, bias=False)
        self.values = nn.Linear(inputs, added, bias=False)
        self.norm = VectorNorm(added)

    def forward(self, vectors: Tensor) -> Tensor:
        moments = second_moments(self.spread(vectors))
        moments = without_trace(moments / (moments.diagonal().sum(-1) + _EPSILON))
        return torch.cat([vectors, self.norm((moments * self.values(vectors)).sum(1))], dim=3)


def second_moments(vectors: Tensor) -> Tensor:
    """(3, 3, B, 1, C) the mean of v vᵀ over the points of (3, B, N, C) vectors."""
    return (vectors[:, None] * vectors).mean(3, keepdim=True)


def without_trace(moments: Tensor) -> Tensor:
    """Of (3, 3, B, 1, C) matrices."""
    identity = torch.eye(3, dtype=moments.dtype, device=moments.device)[..., None, None, None]
    return moments - identity * moments.diagonal().mean(-1)


def vector_layers(
    inputs: int, widths: Sequence[int], outputs: int = 0, moments: int = 0
) -> nn.Sequential:
    """Layers of these widths, between a moment layer and a linear one if those have channels."""
    sizes = [inputs + moments, *widths]
    layers = nn.Sequential(MomentLayer(inputs, moments)) if moments else nn.Sequential()
    layers.extend(VectorLayer(*pair) for pair in pairwise(sizes))
    return layers.append(nn.Linear(sizes[-1], outputs, bias=False)) if outputs else layers


def _summing_to_one(weights: Tensor) -> Tensor:
    # Shifting the rows can't blow up, as dividing them by a sum near zero does.
    return weights + (1 - weights.sum(1, keepdim=True)) / weights.shape[1]


def _rectify(vectors: Tensor, directions: Tensor) -> Tensor:
    """Each vector, less whatever of it points against its direction."""
    against = _dot(vectors, directions).clamp(max=0) / (_dot(directions, directions) + _EPSILON)
    return vectors - against * directions


def _dot(first: Tensor, second: Tensor) -> Tensor:
    return (first * second).sum(0)
