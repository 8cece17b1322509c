"""Scoring few-shot parts on a folder of labelled shapes.

A library is trained on the whole folder without labels. The shapes that it suggests are taught, and
the rest are segmented. No other label reaches a prediction.
"""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..files import find_shape_files, read_labels, read_shape
from ..geometry.sampling import element_areas
from ..library.library import Library, Method
from ..wire.errors import InputError
from ..wire.results import Progress
from ..wire.shape import UNKNOWN, Labels, Shape
from .metrics import part_iou

Case = tuple[Shape, Labels]


@dataclass(frozen=True)
class PartScores:
    """Means over shapes, in percent. Polygons count by area."""

    accuracy: float
    miou: float
    confidence: float
    shapes: int


def score_parts(
    folder: Path,
    examples: int = 10,
    methods: Sequence[Method] = ("combined", "prototype"),
    *,
    progress: Callable[[Progress], None] | None = None,
    **training: Any,
) -> dict[Method, PartScores]:
    """The scores of each method with the same examples. `training` goes to `Library.train`."""
    cases = labelled_shapes(folder)
    if not 0 < examples < len(cases):
        raise InputError(f"{folder} has {len(cases)} shapes. Teach at least one, but not all.")
    with trained_on(cases, progress=progress, **training) as library:
        rest = teach_suggested(library, cases, examples)
        return {method: score_library(library, rest, method, progress) for method in methods}


def labelled_shapes(folder: Path) -> list[Case]:
    """Each shape with labels that name all the folder's parts."""
    shapes = [read_shape(path) for path in find_shape_files([folder])]
    labels = [read_labels(shape.source, shape) for shape in shapes]
    names = tuple(sorted({name for each in labels for name in each.names}))
    return [
        (s, Labels(names, own.renumbered(names))) for s, own in zip(shapes, labels, strict=True)
    ]


@contextmanager
def trained_on(cases: Sequence[Case], **training: Any) -> Iterator[Library]:
    with tempfile.TemporaryDirectory() as scratch:
        shapes = [shape for shape, _ in cases]
        yield Library.train(shapes, Path(scratch) / "scored.shapekin", **training)


def teach_suggested(library: Library, cases: Sequence[Case], count: int) -> list[Case]:
    """Teach what one call of `suggest` names, and return the other shapes."""
    by_source = {shape.source: (shape, labels) for shape, labels in cases}
    for source in library.suggest(count):
        library.teach(*by_source.pop(source))
    return list(by_source.values())


def score_library(
    library: Library,
    cases: Sequence[Case],
    method: Method = "combined",
    progress: Callable[[Progress], None] | None = None,
) -> PartScores:
    rows = []
    for done, (shape, truth) in enumerate(cases, 1):
        found = library.segment(shape, method)
        predicted = found.labels.renumbered(truth.names)
        weights = element_areas(shape) * (truth.indices != UNKNOWN)
        if weights.any():
            accuracy = np.average(predicted == truth.indices, weights=weights)
            iou = part_iou(truth.indices, predicted, weights, len(truth.names))
            rows.append((accuracy, iou, found.confidence))
        if progress:
            progress(Progress(f"Segmenting ({method})", done, len(cases)))
    if not rows:
        raise InputError("None of the shapes to be scored has labels. Give each a .seg file.")
    accuracy, miou, confidence = (100 * np.mean(rows, axis=0)).tolist()
    return PartScores(accuracy, miou, confidence, len(rows))
