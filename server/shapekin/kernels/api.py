"""The public functions."""

from typing import NamedTuple

import torch
from torch import Tensor

from . import cpu, twin


class Nearest(NamedTuple):
    distances: Tensor
    indices: Tensor


def nearest(queries: Tensor, points: Tensor) -> Nearest:
    if queries.ndim == 2:
        distances, indices = nearest(queries[None], points[None])
        return Nearest(distances[0], indices[0])
    dtype = torch.promote_types(torch.promote_types(queries.dtype, points.dtype), torch.float32)
    queries, points = queries.to(dtype), points.to(dtype)
    distances, indices = (cpu if queries.is_cpu else twin).search(queries, points)
    if torch.is_grad_enabled() and (queries.requires_grad or points.requires_grad):
        distances = (
            (queries - points.gather(1, indices[..., None].expand(-1, -1, 3))).square().sum(-1)
        )
    return Nearest(distances, indices)


def chamfer_distance(x: Tensor, y: Tensor) -> Tensor:
    return nearest(x, y).distances.mean(1) + nearest(y, x).distances.mean(1)


@torch.no_grad()
def chamfer_scores(targets: Tensor, candidates: Tensor) -> Tensor:
    return torch.stack([chamfer_distance(targets, each) for each in candidates.unbind(1)], 1)
