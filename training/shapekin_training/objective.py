"""Equation 1 of the paper: each shape's distance to the model that reconstructs it best."""

from typing import NamedTuple

import torch
from torch import Tensor

from shapekin.kernels import chamfer_distance, nearest
from shapekin.linear.assignment import score_prototypes
from shapekin.linear.model import LinearShapes, reconstruct_all, reconstruct_winners

_PART_SPACING = 16.0  # far more than two normalised clouds can be apart


class Batch(NamedTuple):
    clouds: Tensor  # (B, N, 3)
    parts: Tensor  # (B, N)
    handicaps: Tensor  # (B, K) factors on the errors as a winner is chosen. Infinite ones bar it.


def winning_errors(
    model: LinearShapes, batch: Batch, prototype_parts: Tensor | None, choice_points: int
) -> tuple[Tensor, Tensor]:
    """(B,) errors and (B,) winners. The minimum passes no gradient to losers, so none is built."""
    placements, families = model(batch.clouds), model.families()
    if batch.clouds.is_cpu and (batch.handicaps.isfinite().sum(dim=1) == 1).all():
        choice_points = 1  # There is no choice. A card would have to be waited for to tell.
    with torch.no_grad():
        if prototype_parts is None:
            scores = score_prototypes(batch.clouds, families, placements, choice_points)
        else:
            scores = part_chamfer(
                batch.clouds[:, None, :choice_points],
                batch.parts[:, None, :choice_points],
                reconstruct_all(families[..., :choice_points], placements),
                prototype_parts[:, :choice_points],
            )
        winners = ((scores + 1e-12) * batch.handicaps).argmin(dim=1)
    reconstructions = reconstruct_winners(families, placements, winners)
    if prototype_parts is None:
        return chamfer_distance(batch.clouds, reconstructions), winners
    errors = part_chamfer(batch.clouds, batch.parts, reconstructions, prototype_parts[winners])
    return errors, winners


def part_chamfer(x: Tensor, x_parts: Tensor, y: Tensor, y_parts: Tensor) -> Tensor:
    """Chamfer distance between (..., N, 3) and (..., M, 3) that matches only equal (..., N) parts.

    A point whose part the other side lacks takes the nearest point of any part.
    """
    lead = torch.broadcast_shapes(x.shape[:-2], y.shape[:-2])
    x, y = (side.expand(*lead, -1, -1).flatten(0, -3) for side in (x, y))
    x_parts, y_parts = (side.expand(*lead, -1).flatten(0, -2) for side in (x_parts, y_parts))
    return (_one_way(x, x_parts, y, y_parts) + _one_way(y, y_parts, x, x_parts)).view(lead)


def _one_way(x: Tensor, x_parts: Tensor, y: Tensor, y_parts: Tensor) -> Tensor:
    # Moving each part to a place of its own lets the plain kernel do the masking.
    apart = nearest(x + _places(x_parts), y + _places(y_parts))
    matched = y_parts.gather(1, apart.indices) == x_parts
    return torch.where(matched, apart.distances, nearest(x, y).distances).mean(dim=1)


def _places(parts: Tensor) -> Tensor:
    """(..., 3) cells of a grid, which stay near the origin and so keep float32 precise."""
    number = parts + 1
    return torch.stack([number % 4, number // 4 % 4, number // 16], dim=-1) * _PART_SPACING
