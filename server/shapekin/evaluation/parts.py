"""Scoring few-shot parts on a folder of labelled shapes.

A library is trained on the whole folder without labels. The shapes that it suggests are taught, and
the rest are segmented. No other label reaches a prediction.
"""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from ..files import find_shape_files, read_labels, read_shape
from ..geometry.sampling import element_areas
from ..library.library import Library, Method
from ..wire.errors import InputError
from ..wire.results import Progress, Segmentation
from ..wire.shape import UNKNOWN, Labels, Shape
from .disturbances import Disturbance, disturbed
from .metrics import part_iou

Case = tuple[Shape, Labels]


@dataclass(frozen=True)
class PartScores:
    examples: int
    method: Method
    disturbance: Disturbance
    accuracy: float
    miou: float
    confidence: float
    """These three are means over shapes, in percent. Polygons count by area."""
    poor_fits: int
    shapes: int


def score_parts(
    folder: Path,
    counts: Sequence[int] = (10,),
    methods: Sequence[Method] = ("combined", "prototype"),
    disturbances: Sequence[Disturbance] = ("none",),
    every: int = 1,
    progress: Callable[[Progress], None] = lambda _: None,
    **training: Any,
) -> list[PartScores]:
    """A row for each count of examples, method and disturbance, all from one `Library.train`."""
    cases = {shape.source: (shape, labels) for shape, labels in labelled_shapes(folder)}
    if not all(0 < count < len(cases) for count in counts):
        raise InputError(f"{folder} has {len(cases)} shapes. Teach at least one, but not all.")
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        shapes, path = [shape for shape, _ in cases.values()], Path(scratch) / "scored.shapekin"
        library = Library.train(shapes, path, progress=progress, **training)
        for count in counts:
            taught = library.suggest(count)
            for source in taught:
                library.teach(*cases[source])
            rest = [case for source, case in cases.items() if source not in taught][::every]
            for method, disturbance in product(methods, disturbances):
                scores = []
                for done, (shape, truth) in enumerate(rest, 1):
                    found = library.segment(disturbed(shape, disturbance, done), method)
                    scores.append(_scores(shape, truth, found))
                    progress(Progress(f"Segmenting ({method})", done, len(rest)))
                accuracy, miou, confidence, _ = (100 * np.mean(scores, axis=0)).tolist()
                counted = sum(bool(each[-1]) for each in scores), len(scores)
                rows.append(
                    PartScores(count, method, disturbance, accuracy, miou, confidence, *counted)
                )
            for source in taught:
                library.forget(source)
    return rows


def labelled_shapes(folder: Path) -> list[Case]:
    """Each shape with labels that name all the folder's parts."""
    shapes = [read_shape(path) for path in find_shape_files([folder])]
    labels = [read_labels(shape.source, shape) for shape in shapes]
    names = tuple(sorted({name for each in labels for name in each.names}))
    return [
        (s, Labels(names, own.renumbered(names))) for s, own in zip(shapes, labels, strict=True)
    ]


def _scores(shape: Shape, truth: Labels, found: Segmentation) -> tuple[float, float, float, bool]:
    predicted = found.labels.renumbered(truth.names)
    weights = element_areas(shape) * (truth.indices != UNKNOWN)
    if not weights.any():
        raise InputError(f"{shape.source} has nothing labelled. Label it, or take it out.")
    accuracy = float(np.average(predicted == truth.indices, weights=weights))
    iou = part_iou(truth.indices, predicted, weights, len(truth.names))
    return accuracy, iou, found.confidence, found.poor_fit
