"""Fitting a trained model to batches of normalised clouds."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..kernels import chamfer_scores
from .assignment import rank_prototypes, score_prototypes
from .gauge import Gauge
from .model import LinearShapes, Placement
from .refinement import refine

_REFINED_PROTOTYPES = 3
_TRIAL_POINTS = 256
_TRIAL_ROUNDS = 4
_FINAL_ROUNDS = 4


class Fits(NamedTuple):
    prototypes: Tensor  # (B,)
    affines: Tensor  # (B, 3, 4)
    coefficients: Tensor  # (B, D)
    errors: Tensor  # (B,) Chamfer distances to the given clouds


class Fitter:
    """A model that has finished learning, in the coordinates of its gauge."""

    def __init__(self, model: LinearShapes, gauge: Gauge):
        self.model = model.eval().requires_grad_(False)
        self.device = model.prototypes.device
        self.gauge = Gauge(*(tensor.to(self.device) for tensor in gauge))
        self.families = self.gauge.tidy_families(model.families())

    def place(self, clouds: Tensor) -> Placement:
        return self.gauge.tidy_placements(self.model(clouds))

    def fit(self, clouds: Tensor, *, refined: bool, allowed: Tensor | None = None) -> Fits:
        """Each (B, N, 3) cloud's best fit, among the (B, K) allowed prototypes if given."""
        placements = self.place(clouds)
        if refined:
            placements = self._unless_wild(clouds, placements)
        ranking = rank_prototypes(clouds, self.families, placements, allowed)
        if not refined:
            best = placements.take(ranking.prototypes[:, :1])
            chosen = (ranking.prototypes, *best, ranking.errors)
            return Fits(*(values[:, 0] for values in chosen))

        # The best few get a trial on few points, and the winner is finished on all of them.
        rivals, errors = (values[:, :_REFINED_PROTOTYPES] for values in ranking)
        trials = self._refine(
            clouds[:, :_TRIAL_POINTS].repeat_interleave(rivals.shape[1], dim=0),
            rivals.flatten(),
            Placement(*(values.flatten(0, 1) for values in placements.take(rivals))),
            _TRIAL_ROUNDS,
        )
        trials = Placement(*(values.unflatten(0, rivals.shape) for values in trials))
        scores = chamfer_scores(clouds, self.points(rivals, trials))
        winners = scores.masked_fill(errors.isinf(), torch.inf).argmin(dim=1, keepdim=True)
        prototypes = rivals.gather(1, winners)[:, 0]
        start = Placement(*(values[:, 0] for values in trials.take(winners)))
        final = self._refine(clouds, prototypes, start, _FINAL_ROUNDS)
        errors = chamfer_scores(clouds, self.points(prototypes, final)[:, None])[:, 0]
        return Fits(prototypes, *final, errors)

    def points(self, prototypes: Tensor, placements: Placement) -> Tensor:
        """(..., M, 3) reconstructions by (...) prototypes."""
        return (placements.mixing() @ self.families[prototypes]).mT

    def _unless_wild(self, clouds: Tensor, placements: Placement) -> Placement:
        """Far from the members the networks can do worse than a prototype at rest."""
        identity = torch.eye(3, 4, device=self.device).expand_as(placements.affines)
        rest = Placement(identity, torch.zeros_like(placements.coefficients))
        placed, resting = (
            score_prototypes(clouds, self.families, each, _TRIAL_POINTS // 2)[..., None]
            for each in (placements, rest)
        )
        return Placement(
            torch.where((placed <= resting)[..., None], placements.affines, rest.affines),
            torch.where(placed <= resting, placements.coefficients, rest.coefficients),
        )

    def _refine(
        self, clouds: Tensor, prototypes: Tensor, start: Placement, rounds: int
    ) -> Placement:
        families = self.families[prototypes, :, : clouds.shape[1]]
        free_affine = self.model.sizes.alignment == "affine"
        return refine(clouds, families, start, rounds, free_affine=free_affine)
