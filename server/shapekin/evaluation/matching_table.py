"""The table of matching methods. Letters: A assets, T targets, K candidates."""

import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from ..geometry.normals import face_normals
from ..kernels import nearest
from ..matcher.catalogue import Catalogue
from ..matcher.engine import match_scan
from ..matcher.networks import impressions
from ..matcher.networks.model import ShapeMatcher
from ..matcher.proposals import Proposal
from ..matcher.sketches import sketch_of, stacked
from ..wire.matches import MatchOptions
from ..wire.results import Progress
from ..wire.shape import Shape
from .matching import Trial, boxed, errors_to, make_scan, scored_points

_TARGET_SEED = 7  # not the assets', or a copy of the target would have no error at all
_COLLAPSED = 0.1


class Scans(NamedTuple):
    """How the targets are scanned."""

    cut: float
    room: bool = False
    view: bool = False
    seed: int = 0


class Contestants:
    """The methods, on one set of assets. Each turns a scan into its candidates, the best first."""

    def __init__(self, assets: Sequence[Shape], networks: ShapeMatcher | None):
        self.assets, self._networks = {asset.source: asset for asset in assets}, networks
        self._catalogue = Catalogue(list(self.assets), stacked(map(sketch_of, assets)))

    def answers(self, method: str, scan: Shape, count: int) -> list[Proposal]:
        if method == "networks":
            return self._propose(scan.vertices, count)
        options = MatchOptions(count, flexibility=0 if method == "icp" else 1)
        propose = self._propose if method == "combined" else None
        found = match_scan(self._catalogue, self.assets.__getitem__, scan, options, propose)
        return [Proposal(match.asset.source, match.placed) for match in found.candidates]

    def _propose(self, points: np.ndarray, count: int) -> list[Proposal]:
        assert self._networks
        return impressions.propose(self._networks, self._tokens, list(self.assets), points, count)

    @cached_property
    def _tokens(self) -> impressions.Assets:
        assert self._networks
        shapes = self.assets.values()
        return impressions.joined([impressions.asset_of(self._networks, each) for each in shapes])


class Contest:
    def __init__(self, assets: Sequence[Shape], targets: Sequence[Shape]):
        self._targets = [boxed(target) for target in targets]
        self._truths = [scored_points(target, _TARGET_SEED) for target in self._targets]
        points = torch.stack([scored_points(boxed(asset)) for asset in assets])
        errors = np.stack([errors_to(truth, points) for truth in self._truths])  # (T, A)
        self._undeformed = dict(zip((asset.source for asset in assets), errors.T, strict=True))

    def score(
        self,
        contestants: Contestants,
        method: str,
        scans: Scans,
        count: int,
        progress: Callable[[Progress], None],
    ) -> dict[str, float]:
        """Medians of ratios to the yardstick, means of errors, and the median seconds."""
        yardsticks = np.min([self._undeformed[source] for source in contestants.assets], axis=0)
        rows = []
        for index, (target, truth) in enumerate(zip(self._targets, self._truths, strict=True)):
            progress(Progress("Matching", index, len(self._targets)))
            trial = make_scan(target, scans.cut, index + 1000 * scans.seed, scans.room, scans.view)
            start = time.perf_counter()
            answers = contestants.answers(method, trial.scan, count)
            seconds = time.perf_counter() - start
            rows.append((*_errors(contestants, answers, trial, truth), seconds))
        first, best, one_way, spoilt, times = np.transpose(rows)
        figures = {
            "ratio": np.median(first / yardsticks),
            "error x1000": 1e3 * first.mean(),
            f"best of {count}": np.median(best / yardsticks),
            "paper x100": 1e2 * one_way.mean(),
            "spoilt area %": 100 * spoilt.mean(),
            "seconds": np.median(times),
        }
        return {name: float(value) for name, value in figures.items()}


def _errors(
    contestants: Contestants, answers: list[Proposal], trial: Trial, truth: torch.Tensor
) -> tuple[float, float, float, float]:
    """The first answer's error, the least, the least from the scan only, and the first's folds."""
    assets = [contestants.assets[answer.source] for answer in answers]
    fitted = [
        Shape(trial.frame.inward(answer.move(asset.vertices)), asset.triangles)
        for answer, asset in zip(answers, assets, strict=True)
    ]
    points = torch.stack([scored_points(each) for each in fitted])
    errors = errors_to(truth, points)
    scan = torch.from_numpy(trial.frame.inward(trial.scan.vertices)).float()
    one_way = nearest(scan.expand(len(points), -1, -1), points).distances.mean(dim=1)
    return errors[0], errors.min(), float(one_way.min()), spoilt_area(assets[0], fitted[0])


def spoilt_area(asset: Shape, fitted: Shape) -> float:
    """The share of a mesh that is turned over or collapsed, against its closest affine image."""
    if asset.is_cloud:
        return 0.0
    rest = np.pad(asset.vertices, ((0, 0), (0, 1)), constant_values=1)
    affine = rest @ np.linalg.lstsq(rest, fitted.vertices, rcond=None)[0]
    before, after = (face_normals(each[asset.triangles.T]) for each in (affine, fitted.vertices))
    areas = np.linalg.norm(before, axis=1)
    return float(areas[(before * after).sum(axis=1) < _COLLAPSED * areas**2].sum() / areas.sum())
