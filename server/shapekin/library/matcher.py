"""ShapeMatcher in a library: training its networks on the members, and answering with them."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from shapekin_training import distributed
from shapekin_training.dataset import CloudSet, Item
from shapekin_training.matcher.settings import MatcherSettings
from shapekin_training.matcher.trainer import MatcherTrainer
from shapekin_training.matcher.views import training_cloud
from shapekin_training.run import resume_from, run

from ..files.companions import checkpoints_of
from ..linear.sample import sample_of
from ..matcher.networks import impressions, saved
from ..matcher.networks.impressions import Assets
from ..matcher.networks.model import ShapeMatcher
from ..matcher.proposals import Proposal
from ..wire.errors import LibraryError
from ..wire.results import Canonical, Progress, Segmentation
from ..wire.shape import Shape
from .database import damaged
from .regions import regions_of
from .standing import Stander
from .store import Store, StoredModel
from .trained import Trained, read_trained


class _Index(NamedTuple):
    assets: Assets
    sources: list[str]


class Matcher:
    """One state of a trained library. Without networks, poses and regions come from its prototypes.

    Safe from several threads.
    """

    def __init__(self, store: Store, trained: Trained, device: torch.device):
        self._store = store
        self._stamp = store.stamps().matcher
        self.networks = _read_networks(store, device)
        self._stander = Stander(store, trained, self.networks)
        self._index: _Index | None = None
        self._lock = threading.Lock()

    @property
    def has_networks(self) -> bool:
        return self.networks is not None

    def canonicalize(self, shape: Shape) -> Canonical:
        return self._stander.canonicalize(shape)

    def regions(self, shape: Shape) -> Segmentation:
        return regions_of(shape, self._stander)

    def proposals(self, points: np.ndarray, count: int) -> list[Proposal]:
        """The networks' own answers for a scan of (N, 3) points, the best first."""
        if self.networks is None:
            return []
        self.prepare()
        assert self._index
        return impressions.propose(self.networks, *self._index, points, count)

    def prepare(self) -> None:
        """Do what the next proposals would otherwise wait for."""
        with self._lock:
            if self.networks and not self._index:
                self._index = self._indexed(self.networks)

    def _indexed(self, networks: ShapeMatcher) -> _Index:
        """Tokens and cages are kept in the file: one record for the members, one for each other."""
        owned = defaultdict(list)
        for source, stamp in self._store.assets():
            owned[stamp].append(source)
        groups = [self._group(networks, stamp, sources) for stamp, sources in owned.items()]
        sources = [source for group in owned.values() for source in group]
        return _Index(impressions.joined(groups), sources)

    def _group(self, networks: ShapeMatcher, owner: str, sources: list[str]) -> Assets:
        # An added asset can hide a member of the same name, so the list of sources may change.
        key = np.frombuffer(ascii([self._stamp, sources]).encode(), np.uint8)
        name = f"tokens.1.{owner}"
        arrays = self._store.derived(name)
        if arrays and np.array_equal(arrays["key"], key):
            return saved.assets_from(arrays)
        shapes = map(self._store.asset_shape, sources)
        assets = impressions.joined([impressions.asset_of(networks, shape) for shape in shapes])
        self._store.put_derived(name, owner, {**saved.asset_arrays(assets), "key": key})
        return assets


def train_matcher(
    store: Store,
    settings: MatcherSettings,
    device: torch.device,
    *,
    resume: bool,
    log_dir: Path | None,
    progress: Callable[[Progress], None],
) -> None:
    """Train on a library's members. Ctrl-C leaves a checkpoint, and the library as it was."""
    trained = read_trained(store, device)
    if trained is None:
        raise LibraryError(f"{store.path.name} has no members. Train it on some shapes first.")
    checkpoint = checkpoints_of(store.path).matcher
    members = _standing_members(store, trained, settings.surface_points, progress)
    trainer = MatcherTrainer(CloudSet(members, settings.surface_points), settings, device)
    if resume:
        resume_from(trainer, checkpoint)
    if not run(trainer, progress, checkpoint, log_dir and log_dir / "matcher"):
        raise KeyboardInterrupt
    if distributed.is_leader():
        facts, arrays = saved.dismantle(trainer.model)
        facts |= {"curve": trainer.curve, "settings": asdict(settings)}
        store.put_matcher(StoredModel(facts, arrays))
        checkpoint.unlink(missing_ok=True)
        progress(Progress("Finding the assets' tokens", 0, 0))
        Matcher(store, trained, device).prepare()


def _standing_members(
    store: Store, trained: Trained, points: int, progress: Callable[[Progress], None]
) -> Iterator[Item]:
    stance, read = trained.space.stance, trained.space.fitter.model.sizes.points
    for done, source in enumerate(trained.sources, start=1):
        shape = store.member_shape(source)
        rotation = stance and stance.rotation_of(sample_of(shape, read).cloud)
        yield Item(training_cloud(shape, points, rotation))
        progress(Progress("Sampling members", done, len(trained.sources)))


def _read_networks(store: Store, device: torch.device) -> ShapeMatcher | None:
    stored = store.matcher()
    if stored is None:
        return None
    try:
        networks = saved.assemble(*stored)
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise damaged(store.path, "its matcher does not fit its own description") from error
    return networks.to(device)
