"""The two branches and the cage between them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...geometry.cages import enclosing_cage, mean_value_coordinates
from ...geometry.sampling import spread_order
from ...kernels import nearest
from .architecture import Architecture
from .encoder import Encoder, Encoding
from .heads import CageHead, RegionHead, Regions, TokenHead, memberships_of


class Reading(NamedTuple):
    encoding: Encoding
    regions: Regions

    def memberships_at(self, points: Tensor) -> Tensor:
        """(B, M, K) the regions of any (B, M, 3) canonical points on the shape."""
        centres, leanings, _ = self.regions
        closest = nearest(points, self.encoding.points).indices
        return memberships_of(points, centres, leanings.take_along_dim(closest[..., None], 1))


class Branch(nn.Module):
    def __init__(self, sizes: Architecture):
        super().__init__()
        self.encoder = Encoder(sizes)
        self.regions = RegionHead(sizes)
        self.tokens = TokenHead(sizes)

    def forward(self, clouds: Tensor, rotations: Tensor | None = None) -> Reading:
        encoding = self.encoder(clouds, rotations)
        return Reading(encoding, self.regions(encoding))


class ShapeMatcher(nn.Module):
    def __init__(self, sizes: Architecture):
        super().__init__()
        self.sizes = sizes
        self.full = Branch(sizes)
        self.partial = Branch(sizes)
        self.cage = CageHead(sizes)


def untrained(sizes: Architecture, seed: int) -> ShapeMatcher:
    with seeded(seed):
        return ShapeMatcher(sizes)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """For drawing first weights. The caller's own random state is left as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def choose_points(cloud: np.ndarray, count: int, sizes: Architecture) -> np.ndarray:
    """(count, 3) of a normalised cloud in random order. Every prefix covers the whole."""
    order = spread_order(cloud, count) if sizes.spread else np.arange(min(count, len(cloud)))
    return cloud[np.resize(order, count)]


def cage_weights(points: np.ndarray) -> np.ndarray:
    """(N, J) how (N, 3) canonical points follow a cage that encloses them."""
    return mean_value_coordinates(points, enclosing_cage(points))
