"""The Python API. The command line and the server are thin callers of these methods."""

import threading
import zlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from shapekin_training.intake import ShapeLike
from shapekin_training.matcher.settings import load_matcher_plan
from shapekin_training.settings import load_settings
from shapekin_training.trainer import CurvePoint

from ..files import read_labels, read_shape, spelled_as
from ..geometry.sampling import element_areas
from ..linear.device import choose_device
from ..linear.sample import sample_of
from ..linear.sliders import sliders_of
from ..threads import serial_blas
from ..wire.errors import InputError, LibraryError
from ..wire.matches import Matches, MatchOptions
from ..wire.messages import Method
from ..wire.results import (
    Canonical,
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
from .lessons import Lessons
from .state import State
from .store import Store
from .trained import Trained
from .training import prototype_shape, train_library

if TYPE_CHECKING:
    from .matcher import Matcher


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
        self._state: State | None = None

    @classmethod
    def create(cls, path: str | Path, device: str | None = None) -> "Library":
        """Open a library, or make an empty one. It can be taught and segment without training."""
        database.create(Path(path))
        return cls(path, device)

    @classmethod
    @serial_blas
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

        A bad input raises, or is passed to `on_bad_input` and skipped. `matcher=True` goes on to
        train ShapeMatcher's networks; `matcher=False` drops those that the library has.
        """
        train_library(
            inputs,
            Path(path),
            load_settings(preset, settings_file, **settings),
            load_matcher_plan(preset, settings_file, **settings),
            choose_device(device),
            resume=resume,
            log_dir=None if log_dir is None else Path(log_dir),
            progress=progress or (lambda _: None),
            on_bad_input=on_bad_input,
        )
        return cls(path, device)

    def info(self) -> LibraryInfo:
        state = self._current()
        trained = state.trained
        examples = tuple(ExampleInfo(each.source, each.names) for each in self._store.examples())
        parts = tuple(dict.fromkeys(name for example in examples for name in example.parts))
        members = len(trained.sources) if trained else 0
        count, _, dimensions = trained.space.percentiles.shape if trained else (0, 0, 0)
        return LibraryInfo(
            self.path.stem,
            database.FORMAT_VERSION,
            members,
            count,
            dimensions,
            parts,
            examples,
            assets=tuple(self._store.added_assets()),
            matcher=bool(state.stamps.matcher),
        )

    @serial_blas
    def suggest(self, count: int) -> list[str]:
        """The sources of the members that are most worth labelling next."""
        if count < 1:
            raise InputError(f"Ask for at least one suggestion, not {count}.")
        self._trained()
        return self._current().labelling.suggest(count)

    @serial_blas
    def teach(self, shape: ShapeLike, labels: Labels | None = None) -> None:
        """Add an example, or replace the one with the same source.

        Without `labels`, they come from the file's `.seg` neighbour or its own groups.
        """
        shape = _as_shape(shape)
        labels = read_labels(shape.source, shape) if labels is None else labels
        self._store.put_example(_named(shape), _checked(labels, shape))
        self._current().labelling.prepare()

    def teach_prototype(self, index: int, labels: Labels) -> None:
        """Label a prototype's own points, as in the paper. They are kept as an example."""
        trained = self._trained()
        if not 0 <= index < len(trained.space.sizes):
            raise InputError(f"Choose a prototype from 0 to {len(trained.space.sizes) - 1}.")
        self.teach(prototype_shape(trained.space, index, trained.stamp), labels)

    def forget(self, source: str | Path) -> None:
        """Remove an example, named by its source or by any path to its file."""
        taught = [example.source for example in self._store.examples()]
        self._store.remove_example(spelled_as(source, taught))

    @serial_blas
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

    @serial_blas
    def reconstruct(self, shape: ShapeLike, refine: bool = True) -> Reconstruction:
        """The nearest prototype, fitted. Without `refine` it is the networks' own answer."""
        return self._trained().space.reconstruct(_as_shape(shape), refined=refine)

    @serial_blas
    def fit(self, shape: ShapeLike) -> float:
        """From 1 to 0, how much the shape resembles what this library knows."""
        return self._current().labelling.fit(_as_shape(shape))

    @serial_blas
    def sliders(self, shape: ShapeLike) -> Sliders:
        trained = self._trained()
        if not trained.space.percentiles.size:
            raise LibraryError(f"{self.path.name} has no basis. Train it with some dimensions.")
        return sliders_of(trained.space, _as_shape(shape), trained.prototypes, trained.affines)

    @serial_blas
    def match(
        self, scan: ShapeLike, options: MatchOptions | None = None, *, networks: bool = True
    ) -> Matches:
        """The assets that are closest to a partial scan in any pose, each fitted to it.

        The assets are the members, the examples and the added ones. A trained matcher gives the
        search further starts, unless `networks` is false.
        """
        state = self._current()
        helped = networks and state.trained and state.stamps.matcher
        propose = state.matcher.proposals if helped else None
        return state.matching.match(_as_shape(scan), options or MatchOptions(), propose)

    @serial_blas
    def prepare_matching(self, progress: Callable[[Progress], None] | None = None) -> None:
        """Index the assets now. Otherwise the next match does, and keeps the index in the file."""
        self._current().matching.prepare(progress)

    def add_asset(self, shape: ShapeLike) -> None:
        """Add a shape for scans to match, without training. Retraining keeps it."""
        shape = _as_shape(shape)
        _check_extent(shape)
        self._store.put_asset(_named(shape))

    def remove_asset(self, source: str | Path) -> None:
        """Remove an added asset, named by its source or by any path to its file."""
        self._store.remove_asset(spelled_as(source, self._store.added_assets()))

    @serial_blas
    def canonicalize(self, shape: ShapeLike) -> Canonical:
        """The rigid motion that stands a shape in the library's pose."""
        return self.matcher().canonicalize(_as_shape(shape))

    @serial_blas
    def regions(self, shape: ShapeLike) -> Segmentation:
        """Regions that lie at the same place on every shape of the kind. They need no examples."""
        return self.matcher().regions(_as_shape(shape))

    def matcher(self) -> "Matcher":
        """ShapeMatcher itself, for its own proposals."""
        self._trained()
        return self._current().matcher

    def prototypes(self) -> list[Prototype]:
        space, labelling = self._trained().space, self._current().labelling
        return [
            Prototype(
                points=points.numpy(),
                basis=basis.numpy(),
                percentiles=space.percentiles[index],
                members=int(members),
                labels=labelling.prototype_labels(index),
            )
            for index, members in enumerate(space.sizes)
            for points, basis in [space.family(index)]
        ]

    def members(self) -> list[Member]:
        trained = self._current().trained
        return trained.members() if trained else []

    def member_shape(self, source: str) -> Shape:
        return self._store.member_shape(source)

    def asset_shape(self, source: str) -> Shape:
        """The shape of an added asset, a member or an example."""
        return self._store.asset_shape(source)

    def training_curve(self) -> list[CurvePoint]:
        return list(self._trained().curve)

    def copy_to(self, path: str | Path) -> None:
        """A whole copy, even while others teach."""
        database.copy(self.path, Path(path))

    def _current(self) -> State:
        with self._lock:
            stamps = self._store.stamps()
            if not self._state or self._state.stamps != stamps:
                self._state = State(stamps, self._lessons, self.device, self._state)
            return self._state

    def _trained(self) -> Trained:
        if trained := self._current().trained:
            return trained
        raise LibraryError(
            f"{self.path.name} has no prototypes yet. Train it on some shapes first."
        )


def _as_shape(shape: ShapeLike) -> Shape:
    return shape if isinstance(shape, Shape) else read_shape(shape)


def _named(shape: Shape) -> Shape:
    """Unnamed shapes must not replace each other."""
    if shape.source != Shape.source:
        return shape
    return replace(shape, source=f"shape {zlib.crc32(shape.vertices.data):08x}")


def _check_extent(shape: Shape) -> None:
    """Sampling refuses a shape that has no area or no size."""
    sample_of(shape, 256)


def _checked(labels: Labels, shape: Shape) -> Labels:
    """The labels without their unused names, if they and the shape can teach something."""
    if len(labels.indices) != shape.element_count:
        raise InputError(
            f"{shape.source} needs {shape.element_count:,} labels, one for each "
            f"{'point' if shape.is_cloud else 'polygon'}, and was given {len(labels.indices):,}."
        )
    _check_extent(shape)
    used = np.unique(labels.indices[(labels.indices != UNKNOWN) & (element_areas(shape) > 0)])
    if not len(used):
        raise InputError(f"{shape.source} has nothing labelled. Label at least one part.")
    names = tuple(labels.names[index] for index in used)
    return Labels(names, labels.renumbered(names))
