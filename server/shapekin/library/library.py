"""The Python API. The command line and the server are thin callers of these methods."""

import threading
import zlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from shapekin_training.intake import ShapeLike
from shapekin_training.settings import load_settings
from shapekin_training.trainer import CurvePoint

from ..files import read_labels, read_shape, replacing, source_of
from ..geometry.sampling import element_areas
from ..linear.device import choose_device
from ..linear.sample import sample_of
from ..wire.errors import InputError, LibraryError
from ..wire.results import (
    ExampleInfo,
    LibraryInfo,
    Member,
    Progress,
    Prototype,
    Reconstruction,
    Segmentation,
    Sliders,
)
from ..wire.shape import UNKNOWN, Labels, Shape
from . import database
from .labelling import Labelling
from .lessons import Lessons
from .store import Stamps, Store
from .trained import Trained, read_trained
from .training import prototype_shape, train_library

Method = Literal["combined", "prototype"]


class _State(NamedTuple):
    stamps: Stamps
    trained: Trained | None
    labelling: Labelling


class Library:
    """What was learned from a set of shapes, in one file.

    Methods take a `Shape` or a file's path, and answer in its own frame and order. They may be
    called from several threads, and they see what other processes have taught or trained.
    """

    def __init__(self, path: str | Path, device: str | None = None):
        self.path = Path(path).absolute()
        self.device = choose_device(device)
        self._store = Store(self.path)
        self._store.stamps()
        self._lessons = Lessons(self._store)
        self._lock = threading.Lock()
        self._state: _State | None = None

    @classmethod
    def create(cls, path: str | Path, device: str | None = None) -> "Library":
        """Open a library, or make an empty one. It can be taught and segment without training."""
        database.create(Path(path))
        return cls(path, device)

    @classmethod
    def train(
        cls,
        inputs: Iterable[ShapeLike],
        path: str | Path,
        *,
        preset: str = "quick",
        settings_file: str | Path | None = None,
        device: str | None = None,
        resume: bool = False,
        log_dir: str | Path | None = None,
        progress: Callable[[Progress], None] | None = None,
        on_bad_input: Callable[[InputError], None] | None = None,
        **settings: Any,
    ) -> "Library":
        """Learn prototypes from shapes, files and folders. A library at `path` keeps its examples.

        A bad input raises, or is passed to `on_bad_input` and skipped.
        """
        train_library(
            inputs,
            Path(path),
            load_settings(preset, settings_file, **settings),
            choose_device(device),
            resume=resume,
            log_dir=None if log_dir is None else Path(log_dir),
            progress=progress or (lambda _: None),
            on_bad_input=on_bad_input,
        )
        return cls(path, device)

    def info(self) -> LibraryInfo:
        trained = self._current().trained
        examples = tuple(ExampleInfo(each.source, each.names) for each in self._store.examples())
        parts = tuple(dict.fromkeys(name for example in examples for name in example.parts))
        members = len(trained.sources) if trained else 0
        count, _, dimensions = trained.space.percentiles.shape if trained else (0, 0, 0)
        version = database.FORMAT_VERSION
        return LibraryInfo(self.path.stem, version, members, count, dimensions, parts, examples)

    def suggest(self, count: int) -> list[str]:
        """The sources of the members that are most worth labelling next."""
        if count < 1:
            raise InputError(f"Ask for at least one suggestion, not {count}.")
        self._trained()
        return self._current().labelling.suggest(count)

    def teach(self, shape: ShapeLike, labels: Labels | None = None) -> None:
        """Add an example, or replace the one with the same source.

        Without `labels`, they come from the file's `.seg` neighbour or its own groups.
        """
        shape = _as_shape(shape)
        labels = read_labels(shape.source, shape) if labels is None else labels
        if shape.source == Shape.source:  # unnamed examples must not replace each other
            shape = replace(shape, source=f"shape {zlib.crc32(shape.vertices.data):08x}")
        self._store.put_example(shape, _checked(labels, shape))
        self._current().labelling.prepare()

    def teach_prototype(self, index: int, labels: Labels) -> None:
        """Label a prototype's own points, as in the paper. They are kept as an example."""
        trained = self._trained()
        if not 0 <= index < len(trained.space.sizes):
            raise InputError(f"Choose a prototype from 0 to {len(trained.space.sizes) - 1}.")
        self.teach(prototype_shape(trained.space, index, trained.stamp), labels)

    def forget(self, source: str | Path) -> None:
        """Remove an example, named by its source or by any path to its file."""
        known = str(source) in {example.source for example in self._store.examples()}
        self._store.remove_example(str(source if known else source_of(source)))

    def segment(self, shape: ShapeLike, method: Method = "combined") -> Segmentation:
        """A part for each polygon or point. The method "prototype" is the paper's transfer."""
        if method not in get_args(Method):
            raise InputError(f"Choose a method from {', '.join(get_args(Method))}, not {method!r}.")
        if not self._store.examples():
            raise LibraryError(
                f"{self.path.name} has no examples. Teach it a labelled shape first."
            )
        if method == "prototype":
            self._trained()
        return self._current().labelling.segment(_as_shape(shape), method)

    def reconstruct(self, shape: ShapeLike, refine: bool = True) -> Reconstruction:
        """The nearest prototype, fitted. Without `refine` it is the networks' own answer."""
        return self._trained().space.reconstruct(_as_shape(shape), refined=refine)

    def fit(self, shape: ShapeLike) -> float:
        """From 1 to 0, how much the shape resembles what this library knows."""
        return self._current().labelling.fit(_as_shape(shape))

    def sliders(self, shape: ShapeLike) -> Sliders:
        space = self._trained().space
        if not space.percentiles.size:
            raise LibraryError(f"{self.path.name} has no basis. Train it with some dimensions.")
        return space.sliders(_as_shape(shape))

    def prototypes(self) -> list[Prototype]:
        space, labelling = self._trained().space, self._current().labelling
        return [
            Prototype(
                *(values.numpy() for values in space.family(index)),
                percentiles=space.percentiles[index],
                members=int(members),
                labels=labelling.prototype_labels(index),
            )
            for index, members in enumerate(space.sizes)
        ]

    def members(self) -> list[Member]:
        trained = self._current().trained
        return trained.members() if trained else []

    def member_shape(self, source: str) -> Shape:
        return self._store.member_shape(source)

    def training_curve(self) -> list[CurvePoint]:
        return list(self._trained().curve)

    def copy_to(self, path: str | Path) -> None:
        """A whole copy, even while others teach."""
        with replacing(path) as temporary:
            database.copy(self.path, temporary)

    def _current(self) -> _State:
        with self._lock:
            stamps, old = self._store.stamps(), self._state
            if old and old.stamps == stamps:
                return old
            retrained = not old or old.stamps.training != stamps.training
            trained = read_trained(self._store, self.device) if retrained else old and old.trained
            self._state = _State(stamps, trained, Labelling(self._lessons, trained))
            return self._state

    def _trained(self) -> Trained:
        if trained := self._current().trained:
            return trained
        raise LibraryError(
            f"{self.path.name} has no prototypes yet. Train it on some shapes first."
        )


def _as_shape(shape: ShapeLike) -> Shape:
    return shape if isinstance(shape, Shape) else read_shape(shape)


def _checked(labels: Labels, shape: Shape) -> Labels:
    """The labels without their unused names, if they and the shape can teach something."""
    if len(labels.indices) != shape.element_count:
        raise InputError(
            f"{shape.source} needs {shape.element_count:,} labels, one for each "
            f"{'point' if shape.is_cloud else 'polygon'}, and was given {len(labels.indices):,}."
        )
    sample_of(shape, 256)
    used = np.unique(labels.indices[(labels.indices != UNKNOWN) & (element_areas(shape) > 0)])
    if not len(used):
        raise InputError(f"{shape.source} has nothing labelled. Label at least one part.")
    names = tuple(labels.names[index] for index in used)
    return Labels(names, labels.renumbered(names))
