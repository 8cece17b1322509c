"""Carrying a prototype's basis onto the vertices of a real mesh.

The learned fields were only ever read at the prototype's points, and they slide those points along
the surface to make parts come and go. On a mesh that would tear and fold. So a smooth field is
fitted to them, which depends on position alone and therefore keeps seams closed.
"""

import numpy as np
import torch
from torch import Tensor

from ..geometry.registration import gaussian_features, homogeneous, solve_ridge
from ..kernels import chamfer_scores
from ..wire.results import Sliders
from ..wire.shape import Shape
from .sample import Sample
from .space import Fit, ShapeSpace, warped

_ENOUGH_MEMBERS = 8
_ODD_PROPORTION = 0.6  # the logarithm of a factor
_BUMPS = 48
_BUMP_WIDTH = 0.6
_RIDGE = 2e-3
_GREATEST_STRAIN = 0.45
_MIRROR_SLACK = 1.25  # times the distance between two samples of the shape itself
_VERTICES_AT_ONCE = 1 << 15


def sliders_of(
    space: ShapeSpace, shape: Shape, prototypes: np.ndarray, affines: np.ndarray
) -> Sliders:
    """The members have (S,) prototypes and (S, 3, 4) affine maps."""
    # A prototype with a handful of members has seen too little variety to give a range.
    varied = space.sizes >= min(_ENOUGH_MEMBERS, space.sizes.max() / 2)
    fit = space.locate(shape, among=np.flatnonzero(varied).tolist())
    basis = space.family(fit.prototype)[1] @ fit.affine[:, :3].T
    frame = fit.sample.frame
    displacements, reaches = _carry_basis(
        warped(fit), basis, frame.inward(shape.vertices), fit.sample
    )
    low, _, high = space.percentiles[fit.prototype]
    # A shape beyond the members' range counts as being at its end.
    here = fit.coefficients.numpy().clip(low, high)
    ranges = np.stack([low - here, high - here], axis=1).clip(-reaches[:, None], reaches[:, None])
    # The fit that tells whether the library knows such shapes at all may be a rare prototype's.
    error = fit.error if varied.all() else min(fit.error, space.locate(shape).error)
    ends, own = _proportions(space, fit, prototypes, affines)
    within = own.clip(*ends)
    # A flattened chair fits a wall well enough, but its proportions give it away.
    likeness = 1 / (1 + (float(abs(own - within).max()) / _ODD_PROPORTION) ** 4)
    return Sliders(
        fit.prototype,
        displacements @ (frame.rotation * frame.scale).astype(np.float32),
        ranges,
        frame.rotation,
        np.exp(ends - within).T,
        space.score(error) * likeness,
    )


def _proportions(
    space: ShapeSpace, fit: Fit, prototypes: np.ndarray, affines: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(2, 3) the range of the members' proportions and (3,) the shape's own, as logarithms.

    The affine maps took these up, so no basis holds them.
    """

    def proportions(prototype: int, maps: np.ndarray) -> np.ndarray:
        points = space.family(prototype)[0].numpy()[:256]
        sizes = np.log(np.ptp(maps[:, :, :3] @ points.T, axis=2) + 1e-3)
        return sizes - sizes.mean(axis=1, keepdims=True)

    alike = space.sizes[fit.prototype] >= _ENOUGH_MEMBERS
    kinds = [fit.prototype] if alike else np.unique(prototypes).tolist()
    members = np.concatenate([proportions(kind, affines[prototypes == kind]) for kind in kinds])
    own = proportions(fit.prototype, fit.affine.numpy()[None])[0]
    return np.percentile(members, [5, 95], axis=0), own


def _carry_basis(
    points: Tensor, basis: Tensor, vertices: np.ndarray, sample: Sample
) -> tuple[np.ndarray, np.ndarray]:
    """(D, V, 3) displacements of (V, 3) vertices, from (D, M, 3) ones of (M, 3) points near them.

    Also gives (D,) how far each coefficient may go before the mesh is strained too much.
    """
    centres = points[None, :_BUMPS]

    def features(at: Tensor) -> Tensor:
        bumps = gaussian_features(at[None], centres, _BUMP_WIDTH)[0]
        return torch.cat([homogeneous(at), bumps], dim=1)

    values = _without_rigid_motion(points, basis).transpose(0, 1).flatten(1)  # (M, 3D)
    weights = points.new_full((1, len(points), 1), 1 / len(points))
    mix = solve_ridge(features(points)[None], weights, values[None], _RIDGE)[0]

    middle = torch.from_numpy(vertices.min(axis=0) + vertices.max(axis=0)).float() / 2
    mirrors = _mirrors(sample, middle)

    def field(at: Tensor) -> Tensor:
        # The mean over the shape's mirror images has every symmetry that the shape has.
        images = (features(middle + (at - middle) * signs) @ mix for signs in mirrors)
        moves = (move.unflatten(1, (-1, 3)) * s for move, s in zip(images, mirrors, strict=True))
        return torch.stack(list(moves)).mean(dim=0).transpose(0, 1)

    step = 0.02
    slopes = [(field(points + step * axis) - field(points)) / step for axis in torch.eye(3)]
    strains = torch.linalg.matrix_norm(torch.stack(slopes, dim=-1), ord=2).amax(dim=1)
    blocks = torch.from_numpy(vertices).split(_VERTICES_AT_ONCE)
    displacements = torch.cat([field(block.float()) for block in blocks], dim=1)
    return displacements.numpy(), (_GREATEST_STRAIN / strains.clamp(min=1e-6)).numpy()


def _mirrors(sample: Sample, middle: Tensor) -> Tensor:
    """(G, 3) signs: the identity, and each flip about the middle that the shape survives."""
    signs = torch.cartesian_prod(*[torch.tensor([1.0, -1.0])] * 3)
    cloud, fresh = (torch.from_numpy(each) - middle for each in (sample.cloud, sample.fresh))
    errors = chamfer_scores(cloud[None], (fresh * signs[:, None])[None])[0]
    symmetric = errors[[4, 2, 1]] <= _MIRROR_SLACK * errors[0]  # about x, y and z
    return signs[((signs > 0) | symmetric).all(dim=1)]


def _without_rigid_motion(points: Tensor, basis: Tensor) -> Tensor:
    """A slider should change a shape, not move it."""
    arms = points - points.mean(dim=0)
    basis = basis - basis.mean(dim=1, keepdim=True)
    inertia = (arms.square().sum() + 1e-6) * torch.eye(3) - arms.T @ arms
    spins = torch.linalg.cross(arms[None], basis).sum(dim=1) @ inertia.pinverse()
    return basis - torch.linalg.cross(spins[:, None], arms[None])
