"""What the server does for each request."""

import threading
from collections.abc import Sequence
from dataclasses import replace

from ..wire import codec
from ..wire import messages as m
from ..wire.codec import Frame
from ..wire.errors import InputError, LibraryError, ServerError, ShapekinError
from ..wire.shape import Shape
from ..wire.version import VERSION
from .engine import Engine
from .faults import as_user_error
from .home import Home
from .jobs import Jobs
from .shelf import Shelf
from .transfers import Transfers


class Handlers:
    """Safe to call from several threads."""

    def __init__(self, home: Home, engine: Engine) -> None:
        self._engine = engine
        self._shelf = Shelf(home, engine)
        self._jobs = Jobs(self._shelf, home.scratch, engine.device)
        self._transfers = Transfers(self._shelf, home.scratch)
        self._fatal: ShapekinError | None = None
        threading.Thread(target=self._warm_up, name="warm-up", daemon=True).start()

    def answer(self, frames: list[Frame]) -> list[Frame]:
        """The reply to a message whose envelope is valid. Never raises."""
        number, kind = codec.read_envelope(frames)
        try:
            request = codec.decode(frames, codec.request_type(kind))
            return codec.encode(number, codec.REPLY, self._handle(request))
        except Exception as error:
            return codec.encode_failure(number, as_user_error(error, kind))

    def tick(self) -> None:
        """Tidy up. Raises if the server has turned out to be of no use."""
        if self._fatal:
            raise self._fatal
        self._jobs.discard_abandoned()
        self._transfers.discard_abandoned()

    def close(self) -> None:
        self._jobs.close()

    def _warm_up(self) -> None:
        try:
            self._engine.warm_up()
        except Exception as error:
            self._fatal = as_user_error(error, "starting")

    def _handle(self, request: m.Request) -> object:
        shelf, jobs, transfers = self._shelf, self._jobs, self._transfers
        match request:
            case m.Hello(version):
                if version != VERSION:
                    raise ServerError(
                        f"The server is Shapekin {VERSION} and the client is {version}. "
                        "Update the older one."
                    )
            case m.GetStatus():
                engine = self._engine
                return m.ServerStatus(VERSION, engine.device_name, engine.ready, jobs.unfinished())
            case m.ListLibraries():
                return self._entries()
            case m.RenameLibrary(name, new_name):
                jobs.check_not_training(name)
                jobs.check_not_training(new_name)
                shelf.rename(name, new_name)
            case m.DeleteLibrary(name):
                jobs.check_not_training(name)
                shelf.delete(name)
            case m.OpenExport(name):
                return transfers.open_export(name)
            case m.ReadChunk(transfer, offset):
                return transfers.read(transfer, offset)
            case m.OpenImport(name, size):
                jobs.check_not_training(name)
                return transfers.open_import(name, size)
            case m.WriteChunk(transfer, offset, data):
                transfers.write(transfer, offset, data)
            case m.OpenJob():
                return jobs.open(request)
            case m.AddShapes(job, shapes):
                return jobs.add(job, shapes)
            case m.StartJob(job):
                return jobs.start(job)
            case m.GetJob(job):
                return jobs.status(job)
            case m.CancelJob(job):
                return jobs.cancel(job)
            case m.GetInfo(name):
                with shelf.using(name) as library:
                    return replace(library.info(), name=shelf.find(name).name)
            case m.Suggest(name, count):
                with shelf.using(name) as library:
                    return library.suggest(count)
            case m.Teach(name, shape, labels):
                with shelf.changing(name, create=True) as library:
                    library.teach(shape, labels)
            case m.TeachPrototype(name, index, labels):
                with shelf.changing(name) as library:
                    library.teach_prototype(index, labels)
            case m.Forget(name, source):
                with shelf.changing(name) as library:
                    taught = [example.source for example in library.info().examples]
                    _check_known(source, taught, f"{name!r} has no example")
                    library.forget(source)
            case m.Segment(named, shape, method):
                with self._engine.sharing_cores():
                    name = self._best_fit(shape) if named is None else shelf.find(named).name
                    with shelf.using(name) as library:
                        return m.Segmented(name, library.segment(shape, method))
            case m.Reconstruct(name, shape, refine):
                with shelf.using(name) as library:
                    return library.reconstruct(shape, refine)
            case m.GetSliders(name, shape):
                with shelf.using(name) as library:
                    return library.sliders(shape)
            case m.GetPrototypes(name):
                with shelf.using(name) as library:
                    return library.prototypes()
            case m.GetMembers(name):
                with shelf.using(name) as library:
                    return library.members()
            case m.GetMemberShape(name, source):
                with shelf.using(name) as library:
                    return library.asset_shape(source)
            case m.MatchScan(name, scan, options):
                with shelf.using(name) as library:
                    return library.match(scan, options)
            case m.Canonicalize(name, shape):
                with shelf.using(name) as library:
                    return library.canonicalize(shape)
            case m.GetRegions(name, shape):
                with shelf.using(name) as library:
                    return library.regions(shape)
            case m.AddAsset(name, shape):
                with shelf.changing(name, create=True) as library:
                    library.add_asset(shape)
            case m.RemoveAsset(name, source):
                with shelf.changing(name) as library:
                    _check_known(source, library.info().assets, f"{name!r} has no added asset")
                    library.remove_asset(source)
            case _:
                raise NotImplementedError(type(request).__name__)
        return None

    def _entries(self, wait_for_starters: bool = False) -> list[m.LibraryEntry]:
        entries = []
        for item in self._shelf.items(wait_for_starters):
            try:
                with self._shelf.using(item.name) as library:
                    info = replace(library.info(), name=item.name)
                entries.append(m.LibraryEntry(item.name, item.starter, info))
            except LibraryError as error:
                entries.append(m.LibraryEntry(item.name, item.starter, None, str(error)))
        return entries

    def _best_fit(self, shape: Shape) -> str:
        fits = {}
        for entry in self._entries(wait_for_starters=True):
            if entry.info and entry.info.parts:
                with self._shelf.using(entry.name) as library:
                    fits[entry.name] = library.fit(shape)
        if not fits:
            raise LibraryError("No library knows any parts yet. Teach one a labelled shape first.")
        # The user's own libraries come first, so they win a tie.
        return max(fits, key=fits.__getitem__)


def _check_known(source: str, known: Sequence[str], refusal: str) -> None:
    """Library would take an unknown source for a path on this machine."""
    if source not in known:
        raise InputError(f"{refusal} {source!r}. Check its name.")
