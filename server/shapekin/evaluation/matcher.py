"""ShapeMatcher's protocol, with a figure each for the networks' pose, retrieval and deformation.

The data set's shapes must all stand the same way, which is how a pose can be called right.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from shapekin_training.dataset import CloudSet, Item
from shapekin_training.matcher.settings import MatcherSettings
from shapekin_training.matcher.trainer import MatcherTrainer
from shapekin_training.matcher.views import training_cloud
from shapekin_training.run import run

from ..geometry.sampling import sample_surface
from ..kernels import nearest
from ..matcher.networks import impressions
from ..matcher.networks.impressions import Assets, Impression
from ..matcher.networks.model import ShapeMatcher
from ..matcher.networks.poses import commonest_rotation
from ..wire.results import Progress
from ..wire.shape import Shape
from .datasets import Record
from .matching import boxed, errors_to, make_scan

CUTS = (0, 25, 50)
_POINTS = 2500
_SHORTLIST = 10
_MEANS = ("paper_top_1", "paper_best_of_10", "paper_one_way")


class _Target(NamedTuple):
    shape: Shape
    points: Tensor  # (N, 3)
    errors: np.ndarray  # (A,) of each asset, undeformed and in the true pose


def trained_on(
    records: Sequence[Record],
    settings: MatcherSettings,
    device: torch.device,
    progress: Callable[[Progress], None],
) -> ShapeMatcher:
    def items() -> Iterator[Item]:
        for done, record in enumerate(records, start=1):
            yield Item(training_cloud(record.shape(), settings.surface_points))
            progress(Progress("Reading", done, len(records)))

    trainer = MatcherTrainer(CloudSet(items(), settings.surface_points), settings, device)
    if not run(trainer, progress):
        raise KeyboardInterrupt
    return trainer.model


class Bench:
    """Assets, and targets that the networks never saw. All are scaled into [-1, 1]³."""

    def __init__(
        self,
        assets: Sequence[Shape],
        targets: Sequence[Shape],
        progress: Callable[[Progress], None],
    ):
        self._progress = progress
        self._assets = [boxed(shape) for shape in assets]
        self._clouds = torch.stack([_sampled(shape) for shape in self._assets])
        self._targets: list[_Target] = []
        for shape in map(boxed, targets):
            points = _sampled(shape)
            errors = errors_to(points, self._clouds)
            self._targets.append(_Target(shape, points, errors))
            progress(Progress("Finding the best assets", len(self._targets), len(targets)))

    def score(self, model: ShapeMatcher, cuts: Sequence[int] = CUTS) -> dict[int, dict[str, float]]:
        """The figures of docs/shapematcher.md, for each percentage that is cut away."""
        model.eval()
        assets = impressions.joined([impressions.asset_of(model, each) for each in self._assets])
        usual = commonest_rotation(assets.impressions.rotation)[0]
        table = {}
        for cut in cuts:
            rows = []
            for seed, target in enumerate(self._targets):
                rows.append(self._trial(model, assets, usual, target, cut, seed))
                self._progress(Progress(f"Matching at {cut}%", seed + 1, len(self._targets)))
            table[cut] = {
                name: float((np.mean if name in _MEANS else np.median)([row[name] for row in rows]))
                for name in rows[0]
            }
        return table

    def _trial(
        self,
        model: ShapeMatcher,
        assets: Assets,
        usual: np.ndarray,
        target: _Target,
        cut: int,
        seed: int,
    ) -> dict[str, float]:
        scan, frame = make_scan(target.shape, cut / 100, seed)
        seen = impressions.impression_of(model, model.partial, scan.vertices)
        shortlist = impressions.ranking(seen, assets)[:_SHORTLIST]
        fitted = [self._fitted(model, assets, index, seen) for index in shortlist]
        answers = _tensor(frame.inward(seen.frame.outward(np.stack(fitted))))
        errors, yardstick = errors_to(target.points, answers), target.errors.min()

        turn = usual.T @ seen.rotation @ frame.rotation.T
        # A fixed asset, in its own pose, so that only the cage counts.
        other = seed % len(self._assets)
        bent = assets.impression(other).frame.outward(self._fitted(model, assets, other, seen))
        before, after = errors_to(
            _standard(target.points), _standard(torch.stack([self._clouds[other], _tensor(bent)]))
        )

        part = _tensor(frame.inward(scan.vertices[:_POINTS]))
        # The paper's shapes have a box diagonal of one, and its tables are in hundredths.
        unit = 100 / np.square(np.ptp(target.shape.vertices, axis=0)).sum()
        to_part = unit * errors_to(part, answers)
        one_way = nearest(part.expand(len(answers), -1, -1), answers).distances.mean(1)
        return {
            "pose_degrees": np.degrees(Rotation.from_matrix(turn).magnitude()),
            "pose_error": errors_to(target.points, (target.points @ _tensor(turn).T)[None])[0]
            / yardstick,
            "retrieval": target.errors[shortlist[0]] / yardstick,
            "retrieval_rank": 1 + (target.errors < target.errors[shortlist[0]]).sum(),
            "deformation": after / before,
            "top_1": errors[0] / yardstick,
            "best_of_10": errors.min() / yardstick,
            "paper_top_1": to_part[0],
            "paper_best_of_10": to_part.min(),
            "paper_one_way": unit * float(one_way.min()),
        }

    def _fitted(
        self, model: ShapeMatcher, assets: Assets, index: int, scan: Impression
    ) -> np.ndarray:
        """(N, 3) an asset's points, deformed, in the canonical frame."""
        asset = assets.impression(index)
        offsets = impressions.cage_offsets(model, asset, scan)
        points = asset.frame.inward(self._clouds[index].numpy())
        return impressions.deformed(points, assets.cages[index], offsets)


def _sampled(shape: Shape) -> Tensor:
    return _tensor(sample_surface(shape, _POINTS).points)


def _tensor(values: np.ndarray) -> Tensor:
    return torch.from_numpy(values).float()


def _standard(clouds: Tensor) -> Tensor:
    """(..., N, 3) centred, with a mean squared radius of one."""
    clouds = clouds - clouds.mean(-2, keepdim=True)
    return clouds / clouds.square().sum(-1, keepdim=True).mean(-2, keepdim=True).sqrt()
