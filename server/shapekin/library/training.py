"""From inputs to a trained library file."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import IO

import torch

from shapekin_training import distributed
from shapekin_training.dataset import CloudSet, Item
from shapekin_training.intake import Entrant, ShapeLike, take_in
from shapekin_training.matcher.settings import MatcherPlan, MatcherSettings
from shapekin_training.orienting import orient
from shapekin_training.run import resume_from, run
from shapekin_training.settings import Settings
from shapekin_training.survey import survey
from shapekin_training.trainer import Trainer

from ..files.companions import checkpoints_of
from ..linear.space import ShapeSpace
from ..wire.errors import InputError, LibraryError
from ..wire.results import Progress
from ..wire.shape import Labels, Shape
from . import database
from .store import Store, StoredModel
from .trained import stored_models

_RUN = "run"


def train_library(
    inputs: Iterable[ShapeLike],
    path: Path,
    settings: Settings,
    matcher: MatcherPlan,
    device: torch.device,
    *,
    resume: bool,
    log_dir: Path | None,
    progress: Callable[[Progress], None],
    on_bad_input: Callable[[InputError], None] | None,
) -> None:
    """The linear models are saved before the matcher's longer training begins."""
    store = Store(path)
    _check_destination(store)
    with distributed.process_group(device):
        # A run that was stopped in the matcher's stages has finished its linear models.
        left = [checkpoint.exists() for checkpoint in checkpoints_of(path)]
        at_matcher = distributed.from_leader(
            lambda: resume and isinstance(matcher, MatcherSettings) and left == [False, True]
        )
        if not at_matcher:
            entrants = take_in(inputs, settings, progress, on_bad_input)
            _train_linear(entrants, store, settings, device, resume, log_dir, progress)
        if isinstance(matcher, MatcherSettings):
            from .matcher import train_matcher

            train_matcher(
                store, matcher, device, resume=at_matcher, log_dir=log_dir, progress=progress
            )
        elif matcher == "drop" and distributed.is_leader():
            store.put_matcher(None)
        distributed.gather(None)


def _train_linear(
    entrants: Iterator[Entrant],
    store: Store,
    settings: Settings,
    device: torch.device,
    resume: bool,
    log_dir: Path | None,
    progress: Callable[[Progress], None],
) -> None:
    checkpoint = checkpoints_of(store.path).linear
    with tempfile.TemporaryFile() as spool:
        roll = _Roll(spool)
        data = CloudSet(map(roll.enter, entrants), settings.points)
        if len(set(distributed.gather(len(data)))) > 1:
            raise InputError("The processes found different shapes. Give each the same inputs.")
        stance = orient(data, settings.seed, progress) if settings.orient else None
        trainer = Trainer(data, settings, device)
        if resume:
            resume_from(trainer, checkpoint)
        finished = run(trainer, progress, checkpoint, log_dir)
        # An unfinished model is better than none, but never replaces a finished one.
        if finished or not distributed.from_leader(lambda: _holds_finished_training(store)):
            space, fits = survey(trainer, stance, progress)
            if distributed.is_leader():
                models = stored_models(space, fits, trainer.curve, asdict(settings))
                models[_RUN] = StoredModel({"finished": finished}, {})
                database.create(store.path)
                store.replace_training(models, roll.members())
                if trainer.prototype_parts is not None:
                    _teach_prototypes(store, space, trainer.prototype_parts, tuple(roll.parts))
                if finished:
                    checkpoint.unlink(missing_ok=True)
    distributed.gather(None)  # the others open the library only once it is there
    if not finished:
        raise KeyboardInterrupt


def prototype_shape(space: ShapeSpace, index: int, stamp: str) -> Shape:
    """A prototype as a cloud. As an example it outlives the training that it came from."""
    return Shape(space.family(index)[0].numpy(), source=f"prototype {index} ({stamp[:6]})")


class _Roll:
    """The members' names, and their meshes in a file until the library is saved."""

    def __init__(self, spool: IO[bytes]):
        self._spool = spool
        self._sizes: dict[str, int] = {}
        self.parts: dict[str, None] = {}

    def enter(self, entrant: Entrant) -> Item:
        source = entrant.source
        while source in self._sizes:
            source = f"{source} ({len(self._sizes) + 1})"
        self._sizes[source] = self._spool.write(entrant.packed_shape)
        if entrant.labels is None:
            return Item(entrant.cloud, None, entrant.category)
        self.parts |= dict.fromkeys(entrant.labels.names)
        return Item(entrant.cloud, entrant.labels.renumbered(tuple(self.parts)), entrant.category)

    def members(self) -> Iterator[tuple[str, bytes]]:
        self._spool.seek(0)
        return ((source, self._spool.read(size)) for source, size in self._sizes.items())


def _check_destination(store: Store) -> None:
    """Fail now rather than after the training."""
    path = store.path
    if not distributed.is_leader():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if not all(os.access(place, os.W_OK) for place in (path.parent, path) if place.exists()):
        raise LibraryError(f"{path} can't be written. Choose another place for the library.")
    if not database.is_vacant(path):
        store.stamps()


def _holds_finished_training(store: Store) -> bool:
    if database.is_vacant(store.path) or not store.stamps().training:
        return False
    last_run = store.model(_RUN)
    return not last_run or last_run.facts["finished"]


def _teach_prototypes(
    store: Store, space: ShapeSpace, parts: torch.Tensor, names: tuple[str, ...]
) -> None:
    stamp = store.stamps().training
    for index, indices in enumerate(parts.cpu().numpy()):
        store.put_example(prototype_shape(space, index, stamp), Labels(names, indices))
