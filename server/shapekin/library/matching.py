"""Answering scans from one state of a library's assets."""

import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from itertools import compress

import numpy as np

from ..kernels.pool import side_by_side
from ..matcher.catalogue import Catalogue
from ..matcher.engine import match_scan
from ..matcher.proposals import Proposer
from ..matcher.sketches import VERSION, Sketch, sketch_of, stacked
from ..wire.errors import InputError, LibraryError
from ..wire.matches import Matches, MatchOptions
from ..wire.results import Progress
from ..wire.shape import Shape
from .store import Arrays, Store

_BATCH = 256  # sketches in one row of the library's cache


class Matching:
    """The library makes a new one whenever its assets change. Safe from several threads."""

    def __init__(self, store: Store):
        self._store = store
        self._lock = threading.Lock()
        self._catalogue: Catalogue | None = None

    def prepare(self, progress: Callable[[Progress], None] | None = None) -> None:
        """Do after training or adding what the next match would otherwise wait for."""
        with self._lock:
            if self._catalogue is None:
                self._catalogue = self._read(progress or (lambda _: None))

    def match(self, scan: Shape, options: MatchOptions, propose: Proposer | None = None) -> Matches:
        self.prepare()
        if self._catalogue is None:
            raise LibraryError(
                f"{self._store.path.name} has no assets. Train it on some shapes, or add some."
            )
        return match_scan(self._catalogue, self._store.asset_shape, scan, options, propose)

    def _read(self, progress: Callable[[Progress], None]) -> Catalogue | None:
        owned: dict[str, list[str]] = {}
        for source, stamp in self._store.assets():
            owned.setdefault(stamp, []).append(source)
        total = sum(map(len, owned.values()))
        sources: list[str] = []
        batches, done = [], 0
        for stamp, own in owned.items():
            for start in range(0, len(own), _BATCH):
                some = own[start : start + _BATCH]
                # An added asset takes the place of a member, so a stamp's sources can change.
                name = f"sketches {VERSION} {stamp} {zlib.crc32(ascii(some).encode())}"
                if (arrays := self._store.derived(name)) is None:
                    progress(Progress("Sketching assets", done, total))
                    arrays = self._sketch(some)
                    self._store.put_derived(name, stamp, arrays)
                done += len(some)
                if arrays["usable"].any():
                    sources += compress(some, arrays["usable"])
                    batches.append(Sketch(*(arrays[field] for field in Sketch._fields)))
        if not batches:
            return None
        sketches = Sketch(*map(np.concatenate, zip(*batches, strict=True)))
        # Labelled prototypes and scans are clouds. Where there are meshes, the artist wants one.
        if 0 < sketches.is_cloud.sum() < len(sources):
            sources = list(compress(sources, ~sketches.is_cloud))
            sketches = Sketch(*(field[~sketches.is_cloud] for field in sketches))
        return Catalogue(sources, sketches)

    def _sketch(self, sources: list[str]) -> Arrays:
        def make(source: str) -> Sketch | None:
            with suppress(InputError):  # a shape without a surface can match nothing
                return sketch_of(self._store.asset_shape(source))
            return None

        made = side_by_side(make, sources)
        usable = np.array([sketch is not None for sketch in made])
        return {"usable": usable, **(stacked(filter(None, made))._asdict() if usable.any() else {})}
