"""What trained networks make of one scan or asset, and the assets that they propose for a scan."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...geometry.cages import enclosing_cage, mean_value_coordinates
from ...geometry.frames import Frame, frame_of
from ...geometry.sampling import sample_surface
from ...wire.shape import Shape
from ..proposals import Proposal
from .heads import retrieval_scores, token_gaps
from .model import Branch, ShapeMatcher, choose_points
from .poses import commonest_rotation

_POINTS_READ = 1024  # in all; a small network reads several samples, and its answers are averaged


class Impression(NamedTuple):
    """Of one cloud, or of A assets with one more leading axis."""

    centre: np.ndarray  # (3,) in the cloud's own coordinates
    scale: np.ndarray  # ()
    rotation: np.ndarray  # (3, 3) from the cloud's axes to the canonical ones
    code: np.ndarray  # (F,)
    centres: np.ndarray  # (K, 3) canonical
    shares: np.ndarray  # (K,)
    tokens: np.ndarray  # (K, T)
    agreement: np.ndarray  # () the share of the cloud's samples that gave this pose

    @property
    def frame(self) -> Frame:
        return Frame(self.centre, float(self.scale), self.rotation)


class Assets(NamedTuple):
    impressions: Impression
    cages: np.ndarray  # (A, J, 3) canonical

    def impression(self, index: int) -> Impression:
        return Impression(*(values[index] for values in self.impressions))


def samples_of(model: ShapeMatcher, points: np.ndarray) -> tuple[Frame, Tensor]:
    """(B, N, 3) samples of (M, 3) points for a branch to read, and the frame that they are in."""
    sizes, random = model.sizes, np.random.default_rng(0)
    frame = frame_of(points)
    count = min(len(points), sizes.surface_points)
    pools = (
        frame.inward(points[random.choice(len(points), count, replace=False)])
        for _ in range(max(1, _POINTS_READ // sizes.points))
    )
    clouds = np.stack([choose_points(pool, sizes.points, sizes) for pool in pools])
    return frame, torch.from_numpy(clouds).float().to(model.cage.influence.device)


@torch.no_grad()
def impression_of(model: ShapeMatcher, branch: Branch, points: np.ndarray) -> Impression:
    """Of (M, 3) points in any pose and size."""
    frame, clouds = samples_of(model, points)
    encoding, regions = reading = branch(clouds)
    gist = (encoding.code, regions.centres, regions.shares, branch.tokens(*reading))
    centres, scales, rotations, *rest = (each.cpu().numpy() for each in (*encoding.pose, *gist))
    # Samples of a symmetric shape can be seen from opposite ends, and must not be mixed.
    rotation, agreeing = commonest_rotation(rotations)
    centre, scale, code, region_centres, shares, tokens = (
        values[agreeing].mean(axis=0) for values in (centres, scales, *rest)
    )
    centre, scale = frame.outward(centre), np.asarray(frame.scale * float(scale))
    agreement = np.asarray(agreeing.mean())
    return Impression(centre, scale, rotation, code, region_centres, shares, tokens, agreement)


@torch.no_grad()
def memberships_at(model: ShapeMatcher, points: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """(M, K) the regions of a shape's (M, 3) points, given its (3, 3) canonical rotation."""
    frame, clouds = samples_of(model, points)
    reading = model.partial(clouds, clouds.new_tensor(rotation).expand(len(clouds), 3, 3))
    places = reading.encoding.pose.inward(clouds.new_tensor(frame.inward(points))[None])
    return reading.memberships_at(places).mean(0).cpu().numpy()


def surface_points(model: ShapeMatcher, shape: Shape) -> np.ndarray:
    return sample_surface(shape, 2 * model.sizes.surface_points).points


def asset_of(model: ShapeMatcher, shape: Shape) -> Assets:
    """One asset, to be joined with others."""
    impression = impression_of(model, model.full, surface_points(model, shape))
    used = slice(None) if shape.is_cloud else np.unique(shape.triangles)
    cage = enclosing_cage(impression.frame.inward(shape.vertices[used]))
    return Assets(Impression(*(values[None] for values in impression)), cage[None])


def joined(groups: Sequence[Assets]) -> Assets:
    columns = zip(*(group.impressions for group in groups), strict=True)
    cages = np.concatenate([group.cages for group in groups])
    return Assets(Impression(*map(np.concatenate, columns)), cages)


def ranking(scan: Impression, assets: Assets) -> np.ndarray:
    """(A,) the assets' numbers, the best first."""
    tokens, shares = (torch.from_numpy(each[None]) for each in (scan.tokens, scan.shares))
    gaps = token_gaps(tokens, torch.from_numpy(assets.impressions.tokens))
    scores = retrieval_scores(gaps, shares, torch.from_numpy(assets.impressions.shares))
    return np.argsort(scores[0].numpy(), kind="stable")


@torch.no_grad()
def cage_offsets(model: ShapeMatcher, asset: Impression, scan: Impression) -> np.ndarray:
    """(J, 3) how the asset's cage moves towards the scan, in the canonical frame."""
    inputs = (asset.code, asset.centres, scan.code, scan.centres)
    motion = model.cage(*(model.cage.influence.new_tensor(each[None]) for each in inputs))
    return motion.offsets[0].cpu().numpy()


def deformed(points: np.ndarray, cage: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(N, 3) canonical points, after their cage has moved."""
    return points + mean_value_coordinates(points, cage) @ offsets


def propose(
    model: ShapeMatcher, assets: Assets, sources: Sequence[str], points: np.ndarray, count: int
) -> list[Proposal]:
    """The best assets for a scan of (M, 3) points, each posed and deformed onto it."""
    scan = impression_of(model, model.partial, points)

    def move(index: int, vertices: np.ndarray) -> np.ndarray:
        asset = assets.impression(index)
        offsets = cage_offsets(model, asset, scan)
        return scan.frame.outward(
            deformed(asset.frame.inward(vertices), assets.cages[index], offsets)
        )

    best = ranking(scan, assets)[:count].tolist()
    return [Proposal(sources[index], partial(move, index)) for index in best]
