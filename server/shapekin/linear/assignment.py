"""Which prototypes reconstruct a shape best, by the networks alone."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..kernels import chamfer_scores
from .model import Placement, reconstruct_all

_COARSE_POINTS = 256
_SHORTLIST = 6


class Ranking(NamedTuple):
    prototypes: Tensor  # (B, C), best first
    errors: Tensor  # (B, C) Chamfer distances


def score_prototypes(
    clouds: Tensor, families: Tensor, placements: Placement, points: int | None = None
) -> Tensor:
    """(B, K) Chamfer distances, between the first `points` of both sides if given."""
    return chamfer_scores(clouds[:, :points], reconstruct_all(families[..., :points], placements))


def rank_prototypes(
    clouds: Tensor, families: Tensor, placements: Placement, allowed: Tensor | None = None
) -> Ranking:
    """The best few prototypes of each cloud, among the (B, K) allowed ones if given.

    A look at few points drops the hopeless; the rest are scored in full.
    """
    barred = 0 if allowed is None else torch.where(allowed, 0, torch.inf)
    coarse = score_prototypes(clouds, families, placements, _COARSE_POINTS) + barred
    coarse, shortlist = coarse.topk(min(_SHORTLIST, len(families)), largest=False)
    reconstructions = (placements.take(shortlist).mixing() @ families[shortlist]).mT
    errors = torch.where(coarse.isinf(), torch.inf, chamfer_scores(clouds, reconstructions))
    errors, order = errors.sort(stable=True)
    return Ranking(shortlist.gather(1, order), errors)
