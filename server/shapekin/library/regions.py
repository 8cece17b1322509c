"""Regions that lie at the same place on every shape of a library, found with no examples."""

import numpy as np
import torch
from scipy.cluster.vq import kmeans2

from ..geometry.registration import pull, solve_affine, transform, warp
from ..geometry.sampling import spread_order
from ..linear.space import Fit
from ..matcher.networks.impressions import memberships_at, surface_points
from ..parts.answers import WHOLE, answer, at_points, spots_of
from ..parts.surface import surface_of
from ..parts.transfer import vertex_weights
from ..wire.results import Segmentation
from ..wire.shape import Labels, Shape
from .standing import Stander

_REGIONS = 12
_AFFINE_ROUNDS = 6


def regions_of(shape: Shape, stander: Stander) -> Segmentation:
    fit, networks = stander.stand(shape), stander.networks
    if networks:
        points = surface_points(networks, shape)
        # The library's pose decides which end of a symmetric shape is which.
        rotation = stander.networks_turn @ fit.sample.frame.rotation
        memberships = memberships_at(networks, points, rotation)
    else:
        points, regions = _from_prototype(stander.prototypes[0], fit)
        points, memberships = fit.sample.frame.outward(points), np.eye(_REGIONS)[regions]
    # As with parts, borders settle in the shape's own creases where there are some nearby.
    surface = surface_of(shape)
    chances = at_points(surface.patches.centres, surface.frame.inward(points), memberships)
    found = answer(shape, surface, chances)
    labels = Labels(tuple(f"region_{n + 1:02}" for n in range(chances.shape[1])), found.parts)
    return Segmentation(
        labels,
        vertex_weights(shape, labels),
        found.support,
        np.flatnonzero(found.wholeness < WHOLE),
        fit.prototype,
        stander.space.score(fit.error),
        spots_of(shape, surface, found),
    )


def _from_prototype(prototype: np.ndarray, fit: Fit) -> tuple[np.ndarray, np.ndarray]:
    """A prototype's (M, 3) points, bent onto the shape, and the (M,) cluster that each lies in."""
    prototype = prototype[spread_order(prototype)]
    regions = kmeans2(prototype, prototype[:_REGIONS], 30, minit="matrix")[1]
    rest, target = (torch.from_numpy(each)[None] for each in (prototype, fit.sample.cloud))
    stretch = (target.std(1) / rest.std(1).clamp(min=1e-3)).clamp(min=1e-3)
    affine = torch.nn.functional.pad(stretch.diag_embed(), (0, 1))
    for _ in range(_AFFINE_ROUNDS):
        affine = solve_affine(rest, pull(transform(rest, affine), target), affine, 0.01)
    return warp(transform(rest, affine), target)[0].numpy(), regions
