"""What the paper's protocols share: sampled data sets, and a model trained on them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from shapekin_training.dataset import CloudSet, Item
from shapekin_training.orienting import orient
from shapekin_training.run import run
from shapekin_training.settings import Settings
from shapekin_training.survey import fitter_of
from shapekin_training.trainer import Trainer

from ..files import find_shape_files, read_shape
from ..linear.fitter import Fits
from ..linear.sample import Sample, sample_of, turned
from ..wire.errors import InputError
from ..wire.results import Progress
from ..wire.shape import Shape
from .datasets import Record

_BATCH = 64


@dataclass(frozen=True)
class Conditions:
    """What all runs of one table have in common."""

    settings: Settings
    device: torch.device
    progress: Callable[[Progress], None]

    def changed(self, **settings: Any) -> "Conditions":
        return replace(self, settings=replace(self.settings, **settings))


class Case(NamedTuple):
    """One shape of a data set, sampled."""

    sample: Sample
    parts: np.ndarray | None  # (N,)
    part_count: int
    category: str
    is_test: bool


def unlabelled_records(folder: Path) -> list[Record]:
    """Any folder of shapes as a data set."""

    def read(path: Path) -> tuple[Shape, None]:
        return read_shape(path), None

    return [Record(str(path), "", None, partial(read, path)) for path in find_shape_files([folder])]


def cases_of(
    records: Sequence[Record], conditions: Conditions, *, rotated: bool = False
) -> list[Case]:
    """Where a data set has no split of its own, every fourth shape is a test shape."""
    headings = np.random.default_rng(0).uniform(0, 2 * np.pi, len(records))
    cases = []
    for index, record in enumerate(records):
        shape, labels = record.read()
        sample = sample_of(shape, conditions.settings.points)
        if rotated:
            sample = turned(sample, Rotation.from_rotvec([0, 0, headings[index]]).as_matrix())
        parts = labels.indices[sample.elements] if labels else None
        is_test = record.split == "test" if record.split else index % 4 == 3
        count = len(labels.names) if labels else 0
        cases.append(Case(sample, parts, count, record.category, is_test))
        conditions.progress(Progress("Reading", index + 1, len(records)))
    if len({case.is_test for case in cases}) < 2:
        raise InputError("The data set needs both training and test shapes. Check its layout.")
    return cases


class Experiment:
    """A model trained on some cases. It sees classes and parts only if they are asked for."""

    def __init__(
        self,
        cases: Sequence[Case],
        conditions: Conditions,
        *,
        classes: bool = False,
        parts: bool = False,
    ):
        supervision = "parts" if parts else "classes" if classes else "none"
        settings, progress = (
            conditions.changed(supervision=supervision).settings,
            conditions.progress,
        )
        items = (
            Item(c.sample.cloud, c.parts if parts else None, c.category * classes) for c in cases
        )
        self.data = CloudSet(items, settings.points)
        self.stance = orient(self.data, settings.seed, progress) if settings.orient else None
        self.trainer = Trainer(self.data, settings, conditions.device)
        if not run(self.trainer, progress):
            raise KeyboardInterrupt
        self.fitter = fitter_of(self.trainer)
        self._rows = {id(case): row for row, case in enumerate(cases)}

    def batches(self, cases: Sequence[Case]) -> Iterator[tuple[Sequence[Case], Tensor]]:
        """Runs of cases with their (B, N, 3) clouds, standing as the model expects."""
        for start in range(0, len(cases), _BATCH):
            batch = cases[start : start + _BATCH]
            clouds = np.stack([self._standing(case) for case in batch], dtype=np.float32)
            yield batch, torch.from_numpy(clouds).to(self.fitter.device)

    def assign(self, cases: Sequence[Case], clouds: Tensor, *, class_known: bool = False) -> Fits:
        """By the networks alone, as in the paper."""
        allowed = None
        if class_known and len(self.data.class_names) > 1:
            classes = np.searchsorted(self.data.class_names, [case.category for case in cases])
            allowed = torch.from_numpy(self.trainer.allowed(classes)).to(clouds.device)
        return self.fitter.fit(clouds, refined=False, allowed=allowed)

    def _standing(self, case: Case) -> np.ndarray:
        if id(case) in self._rows:
            return self.data.clouds[self._rows[id(case)]]
        if not self.stance:
            return case.sample.cloud
        return turned(case.sample, self.stance.rotation_of(case.sample.cloud)).cloud
