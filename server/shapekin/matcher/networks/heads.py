"""What is read from invariant features: regions, tokens, the cage's motion and a decoded cloud."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ...geometry.cages import CAGE_VERTICES
from .architecture import Architecture
from .encoder import Encoding
from .vectors import RowNorm, random_weights

_PATCHES = 10
_SMALL = 0.1  # Adam's steps are then small against what these outputs mean
_SHARPNESS = 25.0
_LEAST_SHARE = 0.008
_MISSING_REGION = 1.0


class Regions(NamedTuple):
    centres: Tensor  # (B, K, 3) canonical, also of the regions that a partial cloud lacks
    leanings: Tensor  # (B, N, K) what each point's features add to its nearness to the centres
    memberships: Tensor  # (B, N, K) summing to one for each point

    @property
    def shares(self) -> Tensor:
        """(B, K) each region's share of the points; zero where it has too few to count."""
        shares = self.memberships.detach().mean(1)
        return shares * (shares >= _LEAST_SHARE)

    def average(self, values: Tensor) -> Tensor:
        """(B, K, C) each region's mean of (B, N, C) values."""
        return self.memberships.mT @ values / (self.memberships.sum(1)[..., None] + 1e-3)


def memberships_of(points: Tensor, centres: Tensor, leanings: Tensor) -> Tensor:
    """(B, N, K) for (B, N, 3) canonical points."""
    nearness = 2 * points @ centres.mT - centres.square().sum(2)[:, None]
    logits = leanings + _SHARPNESS * nearness
    # The floor keeps clear of denormal numbers, which are very slow on a CPU.
    return logits.log_softmax(2).clamp(min=-20).exp()


class _PointNetwork(nn.Module):
    """A perceptron on each point's features, its canonical place and its cloud's code."""

    def __init__(self, features: int, widths: Sequence[int]):
        super().__init__()
        self.from_features = nn.Linear(features, widths[0])
        self.from_place = nn.Linear(3, widths[0], bias=False)
        self.from_code = nn.Linear(features, widths[0], bias=False)
        self.rest = nn.Sequential(nn.ReLU(), *_perceptron(widths))

    def forward(self, encoding: Encoding) -> Tensor:
        own = self.from_features(encoding.features) + self.from_place(3 * encoding.points)
        return self.rest(own + self.from_code(encoding.code)[:, None])


class RegionHead(nn.Module):
    def __init__(self, sizes: Architecture):
        super().__init__()
        self.leanings = _PointNetwork(sizes.feature_width, [*sizes.head_widths, sizes.regions])
        self.centres = _PointNetwork(sizes.feature_width, [*sizes.head_widths, 3 * sizes.regions])
        self.usual_centres = random_weights(sizes.regions, 3, deviation=0.2)

    def forward(self, encoding: Encoding) -> Regions:
        offsets = _SMALL * self.centres(encoding).mean(1).unflatten(1, (-1, 3))
        centres, leanings = self.usual_centres + offsets, _SMALL * self.leanings(encoding)
        memberships = memberships_of(encoding.points, centres.detach(), leanings)
        return Regions(centres, leanings, memberships)


class TokenHead(nn.Module):
    def __init__(self, sizes: Architecture):
        super().__init__()
        self.points = _PointNetwork(sizes.feature_width, sizes.token_widths)

    def forward(self, encoding: Encoding, regions: Regions) -> Tensor:
        """(B, K, T)."""
        tokens = regions.average(self.points(encoding))
        return tokens / tokens.shape[2] ** 0.5


def token_gaps(scans: Tensor, assets: Tensor) -> Tensor:
    """(B, A, K) squared distances between (B, K, T) and (A, K, T) tokens."""
    products = torch.einsum("bkt,akt->bak", scans, assets)
    return scans.square().sum(2)[:, None] + assets.square().sum(2) - 2 * products


def retrieval_scores(gaps: Tensor, scan_shares: Tensor, asset_shares: Tensor) -> Tensor:
    """(B, A), lowest best. A region counts by how much of the scan lies in it."""
    gaps = torch.where(asset_shares > 0, gaps, gaps.clamp(min=_MISSING_REGION))
    return (gaps * scan_shares[:, None]).sum(2) / scan_shares.sum(1, keepdim=True).clamp(min=1e-6)


class CageMotion(NamedTuple):
    offsets: Tensor  # (..., J, 3)
    corrections: Tensor  # (..., K + 3, J) what this pair adds to the usual influence


class CageHead(nn.Module):
    """Each cage vertex follows the offsets between region centres, by its influence vector."""

    def __init__(self, sizes: Architecture):
        super().__init__()
        inputs = 2 * sizes.feature_width + 6 * sizes.regions
        self.norm = RowNorm(inputs, affine=False)
        self.layers = _perceptron([inputs, *sizes.head_widths, (sizes.regions + 3) * CAGE_VERTICES])
        self.influence = nn.Parameter(torch.zeros(sizes.regions, CAGE_VERTICES))

    def forward(
        self, asset_code: Tensor, asset_centres: Tensor, scan_code: Tensor, scan_centres: Tensor
    ) -> CageMotion:
        """For pairs of (..., F) codes and (..., K, 3) centres, whose leading sizes agree."""
        moves = scan_centres - asset_centres
        pairs = torch.cat([asset_code, scan_code, asset_centres.flatten(-2), moves.flatten(-2)], -1)
        corrections = _SMALL * self.layers(self.norm(pairs)).unflatten(-1, (-1, CAGE_VERTICES))
        # The last three rows move the cage directly, in ways that no centre tells of.
        influence, direct = self.influence + corrections[..., :-3, :], corrections[..., -3:, :]
        return CageMotion(influence.mT @ moves + _SMALL * direct.mT, corrections)


class Decoder(nn.Module):
    """Ten learned sheets of points, each folded by its own perceptron. Only training uses it."""

    def __init__(self, sizes: Architecture):
        super().__init__()
        widths = [_PATCHES * width for width in (*sizes.decoder_widths, 3)]
        self.seeds = nn.Parameter(torch.rand(1, 2 * _PATCHES, -(-sizes.points // _PATCHES)))
        self.from_seeds = nn.Conv1d(2 * _PATCHES, widths[0], 1, groups=_PATCHES)
        self.from_code = nn.Linear(sizes.feature_width, widths[0], bias=False)
        self.rest = nn.Sequential()
        for inputs, outputs in pairwise(widths):
            folding = nn.Conv1d(inputs, outputs, 1, groups=_PATCHES)
            self.rest.extend([nn.BatchNorm1d(inputs), nn.ReLU(), folding])

    def forward(self, code: Tensor) -> Tensor:
        """(B, about N, 3) canonical points."""
        sheets = self.rest(self.from_seeds(self.seeds) + _SMALL * self.from_code(code)[..., None])
        # A long shape reaches beyond 1 in the canonical frame.
        return 2 * (sheets / 4).tanh().unflatten(1, (_PATCHES, 3)).mT.flatten(1, 2)


def _perceptron(widths: Sequence[int]) -> nn.Sequential:
    layers = [layer for pair in pairwise(widths) for layer in (nn.ReLU(), nn.Linear(*pair))]
    return nn.Sequential(*layers[1:])
