"""Bending assets onto a scan, several at once.

Each step is Gauss-Newton over the pose, a scale for each axis and the modes of a lattice. The
scan's points are drawn to the asset, and the asset's to the scan unless they are hidden. What is
hidden follows by symmetry and stiffness alone.

Letters: B fits, P points of an asset, N of the scan, F modes for each axis, U = 9 + 3F unknowns.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from ..geometry.lattices import softest_modes
from ..kernels import nearest
from ..kernels.compiling import kernel
from .blinds import PLANES, VIEW_MERCY, are_crops
from .poses import Poses
from .search import Search
from .sketches import Facets, Sketch

_OUTLIER = 0.5
_STIFFNESS = 6e-6
_FLATNESS = 1.0
_DAMPING = 0.003
_DISC = 0.7  # the radius that a point stands for, in gaps between points
_STRAINED_POINTS = 192
_LEAST_STRAIN, _BARRIER = -0.45, 0.3
_STANDING = 0.3
_HALVING = 1.5
_FADE = 0.08


class Bodies(NamedTuple):
    """Assets as the fit sees them, each in its box."""

    points: Tensor  # (B, P, 3)
    normals: Tensor  # (B, P, 3)
    gaps: Tensor  # (B,) between neighbouring points
    motions: Tensor  # (B, P, 3, F) of each point under each mode
    strains: Tensor  # (B, 3, F, _STRAINED_POINTS)
    stiffness: Tensor  # (B, 3F, 3F) the cost of coefficients, as a quadratic form

    def take(self, which: np.ndarray) -> "Bodies":
        return Bodies(*(field[which] for field in self))


class Fits(NamedTuple):
    poses: Poses
    coefficients: np.ndarray
    """(B, 3, F) float32."""
    merits: np.ndarray
    """(B,) the lowest is best."""
    misses: np.ndarray
    """(B,) the mean squared distance from the scan to the asset."""
    points: np.ndarray
    """(B, P, 3) as they lie in the scan."""

    def take(self, which: np.ndarray) -> "Fits":
        return Fits(self.poses.take(which), *(field[which] for field in self[1:]))


def bodies_of(
    sketches: Sequence[Sketch], surfaces: Sequence[Facets | None], modes: int, flexibility: float
) -> Bodies:
    """Where a mesh's facets are given, its points move as its flat triangles will."""
    columns = zip(
        *(_body(*pair, modes, flexibility) for pair in zip(sketches, surfaces, strict=True)),
        strict=True,
    )
    return Bodies(*(torch.from_numpy(np.array(each, np.float32, order="C")) for each in columns))


def _body(sketch: Sketch, facets: Facets | None, count: int, flexibility: float) -> tuple:
    modes, halves = softest_modes(count, tuple(sketch.mirrors)), sketch.halves
    points, normals = (facets or sketch).points, (facets or sketch).normals.astype(np.float32)
    motions = modes.values(points / halves) * halves[:, None, None]
    stiffness = np.diag(_STIFFNESS / np.square(max(flexibility, 1e-3) * modes.softness.ravel()))
    if facets is not None:
        smooth, motions = motions, np.zeros_like(motions)
        for corners, shares in zip(facets.corners, facets.shares, strict=True):
            motions += modes.values(corners / halves) * (halves[:, None, None] * shares)
        # A large face stays flat. If space bulged across it, what rests on it would come loose.
        bulges = torch.from_numpy((smooth - motions) * normals.T[:, None]).flatten(0, 1)
        stiffness += _FLATNESS / len(points) * (bulges @ bulges.T).numpy()
    # In spread order, the last point is one gap from its nearest.
    gap = np.linalg.norm(points[:-1] - points[-1], axis=1).min()
    strains = modes.strains(points[:_STRAINED_POINTS] / halves)
    return points, normals, gap, motions.transpose(2, 0, 1), strains, stiffness


def fit(
    search: Search, bodies: Bodies, poses: Poses, start: np.ndarray, count: int, steps: int
) -> Fits:
    """Some steps on `count` points of the scan, from (B, 3, F or fewer) coefficients."""
    poses = Poses(*(field.copy() for field in poses))
    rotations, shifts, scales = map(torch.from_numpy, poses[2:5])
    coefficients = torch.zeros(bodies.strains.shape[:3])
    coefficients[..., : start.shape[2]] = torch.from_numpy(start)
    for step in range(steps + 1):
        bent = bodies.points + _moves(bodies.motions, coefficients)
        own = bent * scales[:, None]
        placed = own @ rotations.mT + shifts[:, None]
        pairs = _pair(search, bodies, poses, placed, count)
        if step == steps:
            break
        system, pull = _normal_equations(bodies, own, scales, pairs)
        _restrain(system, pull, search, bodies, scales, coefficients)
        _stand(system, pull, search, poses)
        _halve(system, pull, search, poses, own, pairs)
        change = torch.cholesky_solve(pull[..., None], torch.linalg.cholesky_ex(system).L)[..., 0]
        change = change.nan_to_num(0, 0, 0)
        shifts += (rotations @ change[:, 3:6, None])[..., 0]
        poses.rotations[:] = poses.rotations @ Rotation.from_rotvec(change[:, :3]).as_matrix()
        scales *= change[:, 6:9].clamp(-0.2, 0.2).exp()
        coefficients += change[:, 9:].view_as(coefficients)
    costs = pairs.weights * pairs.distances.square()
    flat = coefficients.flatten(1)
    bending = (flat[:, None] @ bodies.stiffness @ flat[..., None])[:, 0, 0]
    poses.costs[:] = (costs.sum(dim=1) + bending).numpy()
    poses.hidden[:] = (pairs.weights[:, count:] == 0).float().mean(dim=1).numpy()
    misses = pairs.distances[:, :count].square().mean(dim=1).numpy()
    return Fits(poses, coefficients.numpy(), search.merits(poses), misses, placed.numpy())


def _moves(motions: Tensor, coefficients: Tensor) -> Tensor:
    """(B, P, 3). A product with a block-diagonal matrix needs no copy of the motions."""
    blocks = coefficients[..., None] * torch.eye(3)[:, None]
    return motions.flatten(2) @ blocks.flatten(1, 2)


class _Pairs(NamedTuple):
    """R pairs: each point of the scan with the asset's nearest, and then the other way."""

    points: Tensor  # (B, R) which of the asset's
    directions: Tensor  # (B, R, 3) on the asset's axes, in which it must move
    distances: Tensor  # (B, R)
    weights: Tensor  # (B, R)


def _pair(search: Search, bodies: Bodies, poses: Poses, placed: Tensor, count: int) -> _Pairs:
    scan, (size, length, _) = search.scan, placed.shape
    rotations, scales = torch.from_numpy(poses.rotations), torch.from_numpy(poses.scales)
    dense, spread = torch.from_numpy(scan.dense), torch.from_numpy(scan.points[:count])
    there = nearest(spread.expand(size, -1, -1), placed).indices
    back = nearest(placed.flatten(0, 1), dense).indices.view(size, length)
    points = torch.cat([there, torch.arange(length).expand(size, -1)], dim=1)
    goals = torch.cat([spread.expand(size, -1, -1), dense[back]], dim=1)
    misses = (goals - _rows(placed, points)) @ rotations
    normals = _rows(torch.nn.functional.normalize(bodies.normals / scales[:, None], dim=2), points)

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
    return _Pairs(points, misses / (distances[..., None] + 1e-9), distances, weights)


def _rows(values: Tensor, indices: Tensor) -> Tensor:
    """(B, R, ...) rows of (B, P, ...) values."""
    flat = indices + values.shape[1] * torch.arange(len(values))[:, None]
    return values.flatten(0, 1).index_select(0, flat.ravel()).unflatten(0, indices.shape)


def _normal_equations(
    bodies: Bodies, own: Tensor, scales: Tensor, pairs: _Pairs
) -> tuple[Tensor, Tensor]:
    """(B, U, U) and (B, U), for the turn, the shift, the scales' logarithms and the modes."""
    roots = pairs.weights.sqrt()[..., None]
    slopes, places = pairs.directions * roots, _rows(own, pairs.points)
    posing = torch.cat([torch.linalg.cross(places, slopes), slopes, places * slopes], dim=2)
    arrays = (posing, slopes * scales[:, None], pairs.distances * roots[..., 0], pairs.points)
    unknowns = 9 + bodies.stiffness.shape[1]
    rows = torch.empty(pairs.points.shape[1], unknowns + 1)
    products = torch.empty(len(own), unknowns + 1, unknowns + 1)
    for product, *own_arrays in zip(
        products, *map(Tensor.numpy, (bodies.motions, *arrays)), strict=True
    ):
        _fill_rows(rows.numpy(), *own_arrays)  # one fit at a time, so that they stay in the cache
        torch.mm(rows.T, rows, out=product)
    return products[:, :-1, :-1], products[:, :-1, -1]


@kernel
def _fill_rows(
    rows: np.ndarray,
    motions: np.ndarray,
    posing: np.ndarray,
    slopes: np.ndarray,
    goals: np.ndarray,
    points: np.ndarray,
) -> None:
    modes = motions.shape[2]
    for pair in range(len(rows)):
        for column in range(9):
            rows[pair, column] = posing[pair, column]
        for axis in range(3):
            motion, out = motions[points[pair], axis], rows[pair, 9 + axis * modes :]
            slope = slopes[pair, axis]
            for mode in range(modes):
                out[mode] = motion[mode] * slope
        rows[pair, -1] = goals[pair]


def _restrain(
    system: Tensor, pull: Tensor, search: Search, bodies: Bodies, scales: Tensor, modes: Tensor
) -> None:
    unequal = search.stiffness * (torch.eye(3) - 1 / 3)
    system[:, 6:9, 6:9] += unequal
    pull[:, 6:9] -= scales.log() @ unequal
    system[:, 9:, 9:] += bodies.stiffness
    pull[:, 9:] -= (bodies.stiffness @ modes.flatten(1)[..., None])[..., 0]
    diagonal = system.diagonal(dim1=1, dim2=2)
    diagonal += _DAMPING

    # No slice may be squeezed flat.
    shortfalls = (_LEAST_STRAIN - modes[:, :, None] @ bodies.strains).clamp(min=0)
    squeezed = bodies.strains * (shortfalls > 0) * (_BARRIER / _STRAINED_POINTS)
    pull[:, 9:] += (squeezed * shortfalls).sum(dim=3).flatten(1)
    blocks = system[:, 9:, 9:].unflatten(1, modes.shape[1:]).unflatten(3, modes.shape[1:])
    blocks.diagonal(dim1=1, dim2=3).add_((squeezed @ bodies.strains.mT).permute(0, 2, 3, 1))


def _stand(system: Tensor, pull: Tensor, search: Search, poses: Poses) -> None:
    """Draw each asset upright and down to its floor, where those are known."""
    ups, stance = search.catalogue.ups[poses.assets], search.stances(poses)
    goals = np.einsum("bij,bi->bj", poses.rotations, stance.ups)  # zero where there is none
    level = goals.any(axis=1)[:, None, None] * (np.eye(3) - ups[:, :, None] * ups[:, None])
    system[:, :3, :3] += torch.from_numpy(10 * level)
    pull[:, :3] += torch.from_numpy(10 * np.cross(ups, goals))
    standing = np.isfinite(stance.heights)
    legs = np.abs(ups) * poses.scales * search.catalogue.stacked.halves[poses.assets]
    rise = np.hstack([goals, -legs]) * standing[:, None]
    system[:, 3:9, 3:9] += torch.from_numpy(_STANDING * rise[:, :, None] * rise[:, None])
    pull[:, 3:9] -= torch.from_numpy(
        _STANDING * rise * np.where(standing, stance.heights, 0)[:, None]
    )


def _halve(
    system: Tensor, pull: Tensor, search: Search, poses: Poses, own: Tensor, pairs: _Pairs
) -> None:
    """Draw the share behind a crop towards a half, too gently to move what the scan shows.

    Without this the hidden side only ever shrinks: it is pulled in wherever it peeps out.
    """
    cropped = are_crops(poses.blinds)
    planes = torch.from_numpy(search.scan.blinds.planes.T[poses.blinds * cropped])
    outward = planes[:, None, :3] @ torch.from_numpy(poses.rotations)  # (B, 1, 3)
    offsets = (planes[:, :3] * torch.from_numpy(poses.shifts)).sum(dim=1) + planes[:, 3]
    hidden = torch.sigmoid(((own @ outward.mT)[..., 0] + offsets[:, None]) / _FADE)
    slopes = (hidden * (1 - hidden) / (_FADE * own.shape[1]))[:, None]
    row = torch.cat([outward * slopes.sum(dim=2, keepdim=True), outward * (slopes @ own)], dim=2)
    costs = (pairs.weights * pairs.distances.square()).sum(dim=1)
    shares = hidden.mean(dim=1)
    # A crop that hides little is more likely no crop, or a small one, than half of the thing.
    weights = _HALVING * costs * torch.from_numpy(cropped) * (2 * shares).clamp(max=1) ** 2
    weights = weights[:, None, None]
    system[:, 3:9, 3:9] += weights * row.mT @ row
    pull[:, 3:9] += (weights * row)[:, 0] * (0.5 - shares[:, None])
