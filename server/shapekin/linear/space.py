"""Everything that training learned, answering for single shapes in their callers' frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..geometry.orientation import Habit, Outline, outline_of, search
from ..geometry.registration import warp
from ..kernels import chamfer_distance
from ..wire.results import Reconstruction
from ..wire.shape import Shape
from .fitter import Fits, Fitter
from .model import Placement, split_families
from .sample import Sample, sample_of, turned

_ROTATIONS_TRIED = 3
_LEAST_TOLERANCE = 0.012


class Stance(NamedTuple):
    """How the library's shapes stand."""

    references: list[Outline]
    habit: Habit

    def rotation_of(self, cloud: np.ndarray) -> np.ndarray:
        """(3, 3) the turn that makes (N, 3) points in spread order stand that way too."""
        return search(outline_of(cloud), self.references, self.habit)[0][0]


class Fit(NamedTuple):
    """One shape in one linear model. All is in the normalised frame of the sample."""

    sample: Sample
    prototype: int
    affine: Tensor  # (3, 4)
    coefficients: Tensor  # (D,)
    points: Tensor  # (M, 3)
    error: float


@dataclass(frozen=True, eq=False)
class ShapeSpace:
    fitter: Fitter
    stance: Stance | None
    """None if shapes are taken as they lie."""
    percentiles: np.ndarray
    """(K, 3, D) the 5th, 50th and 95th percentile of each prototype's members' coefficients."""
    sizes: np.ndarray
    """(K,) members of each prototype."""
    usual_error: float
    """What nine members in ten stay below."""

    def locate(
        self, shape: Shape | Sample, *, refined: bool = True, among: Sequence[int] = ()
    ) -> Fit:
        """The shape's best rotation, prototype and placement, among some prototypes if given."""
        count = self.fitter.model.sizes.points
        sample = sample_of(shape, count) if isinstance(shape, Shape) else shape
        poses, handicaps = [sample], np.ones(1)
        if self.stance:
            tried = _ROTATIONS_TRIED if refined else 1
            rotations, handicaps = search(outline_of(sample.cloud), *self.stance, tried)
            poses = [turned(sample, rotation) for rotation in rotations]
        clouds = torch.from_numpy(np.stack([pose.cloud for pose in poses])).to(self.fitter.device)
        allowed = None
        if len(among):
            allowed = torch.from_numpy(np.isin(range(len(self.sizes)), among)).to(clouds.device)
        fits = self.fitter.fit(clouds, refined=refined, allowed=allowed)
        # Each pose fills the cube at a scale of its own, so errors are compared in one unit.
        scales = np.array([pose.frame.scale / sample.frame.scale for pose in poses])
        best = int((fits.errors.cpu().numpy() * scales**2 * handicaps).argmin())
        index, affine, coefficients, error = Fits(*(values[best] for values in fits))
        points = self.fitter.points(index, Placement(affine, coefficients))
        return Fit(
            poses[best], int(index), affine.cpu(), coefficients.cpu(), points.cpu(), float(error)
        )

    def score(self, error: float) -> float:
        """A linear fit's error as a number from 1 to 0. One half is the border of resemblance."""
        tolerance = max(_LEAST_TOLERANCE, 2.5 * self.usual_error)
        return 1 / (1 + (error / tolerance) ** 3)

    def reconstruct(self, shape: Shape | Sample, *, refined: bool = True) -> Reconstruction:
        fit = self.locate(shape, refined=refined)
        points = warped(fit) if refined else fit.points
        error = chamfer_distance(points[None], torch.from_numpy(fit.sample.fresh)[None])
        return Reconstruction(
            fit.prototype,
            fit.coefficients.numpy(),
            fit.sample.frame.outward_matrix() @ np.vstack([fit.affine.numpy(), [0, 0, 0, 1]]),
            fit.sample.frame.outward(points.double().numpy()),
            float(error),
            self.score(fit.error),
        )

    def family(self, prototype: int) -> tuple[Tensor, Tensor]:
        """(M, 3) points and (D, M, 3) basis."""
        points, basis = split_families(self.fitter.families[prototype].cpu())
        return points.contiguous(), basis.contiguous()


def warped(fit: Fit) -> Tensor:
    """(M, 3) the fit's points, bent smoothly onto what the linear model could not reach."""
    return warp(fit.points[None], torch.from_numpy(fit.sample.cloud)[None])[0]
