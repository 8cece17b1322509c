"""Which points of a scan and of a placed asset pull on each other. Letters: B fits, P points."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..kernels import nearest
from .blinds import PLANES, VIEW_MERCY
from .bodies import Bodies
from .poses import Poses
from .scans import Scan

_OUTLIER = 0.5  # distances count for less and less beyond this
_DISC = 0.7  # the radius that a point stands for, in gaps between points


class Pairs(NamedTuple):
    """R pairs: each point of the scan with the asset's nearest, and then the other way."""

    points: Tensor  # (B, R) which of the asset's
    directions: Tensor  # (B, R, 3) on the asset's axes, in which it must move
    distances: Tensor  # (B, R)
    weights: Tensor  # (B, R)


def pairs_of(scan: Scan, bodies: Bodies, poses: Poses, placed: Tensor, count: int) -> Pairs:
    """For (B, P, 3) placed points of the bodies, and the first `count` of the scan's."""
    size, length, _ = placed.shape
    rotations, scales = torch.from_numpy(poses.rotations), torch.from_numpy(poses.scales)
    dense, spread = torch.from_numpy(scan.dense), torch.from_numpy(scan.points[:count])
    there = nearest(spread.expand(size, -1, -1), placed).indices
    back = nearest(placed.flatten(0, 1), dense).indices.view(size, length)
    points = torch.cat([there, torch.arange(length).expand(size, -1)], dim=1)
    goals = torch.cat([spread.expand(size, -1, -1), dense[back]], dim=1)
    misses = (goals - rows_of(placed, points)) @ rotations
    normals = rows_of(
        torch.nn.functional.normalize(bodies.normals / scales[:, None], dim=2), points
    )

    # Points are only samples, so each stands for a disc: sliding within it costs nothing.
    radii = torch.full(points.shape, _DISC * scan.gap)
    radii[:, :count] = _DISC * (bodies.gaps * scales.mean(dim=1))[:, None]
    across = normals * (misses * normals).sum(dim=2, keepdim=True)
    along = misses - across
    misses = across + along * (1 - radii / (along.norm(dim=2) + 1e-9)).clamp(min=0)[..., None]
    distances = misses.norm(dim=2)

    seen = torch.from_numpy(~scan.hides(poses.blinds, placed.numpy()))
    weights = _OUTLIER / (_OUTLIER + distances)
    weights[:, :count] /= count
    # What a view hides is mostly the back of what fits well, so it must not leave the mean.
    views = torch.from_numpy(poses.blinds >= PLANES)
    judged = seen.sum(dim=1).clamp(min=1).masked_fill(views, VIEW_MERCY * length)
    weights[:, count:] *= seen / judged[:, None]
    return Pairs(points, misses / (distances[..., None] + 1e-9), distances, weights)


def rows_of(values: Tensor, indices: Tensor) -> Tensor:
    """(B, R, ...) rows of (B, P, ...) values."""
    flat = indices + values.shape[1] * torch.arange(len(values))[:, None]
    return values.flatten(0, 1).index_select(0, flat.ravel()).unflatten(0, indices.shape)
