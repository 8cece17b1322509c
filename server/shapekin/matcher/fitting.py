"""Bending assets onto a scan, several at once.

Each step is Gauss-Newton over the pose, a scale for each axis and the modes of a lattice. The
scan's points are drawn to the asset, and the asset's to the scan unless they are hidden. What is
hidden follows by symmetry and stiffness alone.

Letters: B fits, P points of an asset, N of the scan, F modes for each axis, U = 9 + 3F unknowns.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from ..kernels.compiling import kernel
from .blinds import are_crops
from .bodies import Bodies
from .pairs import Pairs, pairs_of, rows_of
from .poses import Poses
from .search import Search

_DAMPING = 0.003
_LEAST_STRAIN, _BARRIER = -0.45, 0.3
_STANDING = 0.1
_HALVING = 3.0  # times the fit's own cost
_FADE = 0.08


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
        pairs = pairs_of(search.scan, bodies, poses, placed, count)
        if step == steps:
            break
        system, pull = _normal_equations(bodies, own, scales, pairs)
        _restrain(system, pull, search, bodies, scales, coefficients)
        _stand(system, pull, search, poses, bodies.points, bent)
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


def _normal_equations(
    bodies: Bodies, own: Tensor, scales: Tensor, pairs: Pairs
) -> tuple[Tensor, Tensor]:
    """(B, U, U) and (B, U), for the turn, the shift, the scales' logarithms and the modes."""
    roots = pairs.weights.sqrt()[..., None]
    slopes, places = pairs.directions * roots, rows_of(own, pairs.points)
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
    squeezed = bodies.strains * (shortfalls > 0) * (_BARRIER / shortfalls.shape[3])
    pull[:, 9:] += (squeezed * shortfalls).sum(dim=3).flatten(1)
    blocks = system[:, 9:, 9:].unflatten(1, modes.shape[1:]).unflatten(3, modes.shape[1:])
    blocks.diagonal(dim1=1, dim2=3).add_((squeezed @ bodies.strains.mT).permute(0, 2, 3, 1))


def _stand(
    system: Tensor, pull: Tensor, search: Search, poses: Poses, rest: Tensor, bent: Tensor
) -> None:
    """Draw each asset upright and down to its floor, where those are known."""
    ups, stance = search.catalogue.ups[poses.assets], search.stances(poses)
    goals = np.einsum("bij,bi->bj", poses.rotations, stance.ups)  # zero where there is none
    level = goals.any(axis=1)[:, None, None] * (np.eye(3) - ups[:, :, None] * ups[:, None])
    system[:, :3, :3] += torch.from_numpy(10 * level)
    pull[:, :3] += torch.from_numpy(10 * np.cross(ups, goals))
    standing = np.isfinite(stance.heights)
    legs = np.abs(ups) * poses.scales * search.catalogue.stacked.halves[poses.assets]
    scaled = torch.from_numpy(ups * poses.scales).float()[..., None]
    lifts = ((bent @ scaled).amin(dim=1) - (rest @ scaled).amin(dim=1))[:, 0].numpy()
    rise = np.hstack([goals, -legs]) * standing[:, None]
    system[:, 3:9, 3:9] += torch.from_numpy(_STANDING * rise[:, :, None] * rise[:, None])
    pull[:, 3:9] -= torch.from_numpy(
        _STANDING * rise * np.where(standing, stance.heights + lifts, 0)[:, None]
    )


def _halve(
    system: Tensor, pull: Tensor, search: Search, poses: Poses, own: Tensor, pairs: Pairs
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
