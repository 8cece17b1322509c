"""The server's libraries, by name.

A name is looked up among the files that exist, and becomes a new path only through `file_name`.
Starters are never changed: the first change makes the user's own copy, which then stands in front.
"""

import threading
from collections import Counter, OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..files import replacing
from ..files.companions import journal_of
from ..wire.errors import LibraryError
from .engine import Engine
from .home import Home
from .names import SUFFIX, file_name, key_of, name_of

if TYPE_CHECKING:
    from ..library import Library

_LIBRARIES_KEPT_OPEN = 16


@dataclass(frozen=True)
class Item:
    name: str
    path: Path
    starter: bool = False


class Shelf:
    def __init__(self, home: Home, engine: Engine) -> None:
        self._folder, self._engine = home.libraries, engine
        self._open: OrderedDict[Path, Library] = OrderedDict()
        self._users: Counter[str] = Counter()
        self._reserved: set[str] = set()
        self._in_training: dict[str, Path] = {}
        self._changed = threading.Condition()

    def items(self, wait_for_starters: bool = False) -> list[Item]:
        """The user's own libraries in the order of their names, then the starters."""
        items = self._own()
        for name, path in self._engine.starters(wait_for_starters).items():
            items.setdefault(key_of(name), Item(name, path, starter=True))
        return list(items.values())

    def find(self, name: str) -> Item:
        if item := self._look_up(name):
            return item
        raise LibraryError(f"There is no library named {name!r}. Choose another, or make it first.")

    @contextmanager
    def using(self, name: str) -> Iterator["Library"]:
        with self._shared(name), _by_name(name, path := self.find(name).path):
            yield self._library(path)

    @contextmanager
    def changing(self, name: str, create: bool = False) -> Iterator["Library"]:
        """The user's own library. If that had to be made and the change fails, it is not kept."""
        with self._shared(name):
            if item := self._own().get(key_of(name)):
                with _by_name(name, item.path):
                    yield self._library(item.path)
                return
        with self._reserving(name):
            item = self._look_up(name) if create else self.find(name)
            if item and not item.starter:
                yield self._library(item.path)
                return
            if path := self._in_training.get(key_of(name)):
                # The trainer may make the file at any moment, and a draft would replace its work.
                with _by_name(name, path):
                    yield self._engine.open(path, create=True)
                return
            with replacing(self._folder / file_name(item.name if item else name)) as draft:
                if item:
                    self._library(item.path).copy_to(draft)
                with _by_name(name, draft):
                    yield self._engine.open(draft, create=True)

    @contextmanager
    def training(self, name: str) -> Iterator[Path]:
        """Where training writes. A starter is copied there first, so that its examples stay."""
        if self._look_up(name):
            with self.changing(name):
                pass
        key = key_of(name)
        with self._shared(name):
            item = self._own().get(key)
            self._in_training[key] = path = item.path if item else self._folder / file_name(name)
        try:
            yield path
        finally:
            del self._in_training[key]

    def free_path(self, name: str) -> Path:
        path = self._folder / file_name(name)
        if key_of(name) in self._own() or key_of(name) in self._in_training:
            raise LibraryError(f"There is a library named {name!r} already. Choose another name.")
        journal_of(path).unlink(missing_ok=True)
        return path

    def adopt(self, file: Path, name: str) -> None:
        """Make a file on the same disk a new library, if it is a sound one."""
        with _by_name(name, file):
            self._engine.open(file).info()
        with self._reserving(name):
            file.replace(self.free_path(name))

    def rename(self, name: str, new_name: str) -> None:
        with self._reserving(name, new_name):
            path = self._own_path(name, "renamed")
            # Opening undoes a write that was cut short, whose journal would not follow the file.
            with suppress(LibraryError):
                self._engine.open(path)
            respelled = key_of(name) == key_of(new_name)
            path.rename(
                self._folder / file_name(new_name) if respelled else self.free_path(new_name)
            )

    def delete(self, name: str) -> None:
        with self._reserving(name):
            path = self._own_path(name, "deleted")
            path.unlink()
            journal_of(path).unlink(missing_ok=True)

    def _own(self) -> dict[str, Item]:
        paths = (path for path in self._folder.glob(f"[!.]*{SUFFIX}") if path.is_file())
        items = {key_of(name_of(path)): Item(name_of(path), path) for path in paths}
        return dict(sorted(items.items()))

    def _look_up(self, name: str) -> Item | None:
        key = key_of(name)
        if item := self._own().get(key):
            return item
        if key in map(key_of, self._engine.starter_names()):
            return next(item for item in self.items(True) if key_of(item.name) == key)
        return None

    def _own_path(self, name: str, action: str) -> Path:
        item = self.find(name)
        if item.starter:
            raise LibraryError(
                f"{item.name!r} comes with Shapekin and can't be {action}. "
                "Export it and import it under another name to get a copy of your own."
            )
        return item.path

    def _library(self, path: Path) -> "Library":
        library = self._open.get(path) or self._engine.open(path)
        with self._changed:
            library = self._open.setdefault(path, library)
            self._open.move_to_end(path)
            if len(self._open) > _LIBRARIES_KEPT_OPEN:
                self._open.popitem(last=False)
        return library

    @contextmanager
    def _shared(self, name: str) -> Iterator[None]:
        key = key_of(name)
        with self._changed:
            self._changed.wait_for(lambda: key not in self._reserved)
            self._users[key] += 1
        try:
            yield
        finally:
            with self._changed:
                self._users -= Counter([key])
                self._changed.notify_all()

    @contextmanager
    def _reserving(self, *names: str) -> Iterator[None]:
        """Have these names alone, so that no file is made, moved or removed under a request."""
        keys = set(map(key_of, names))
        with self._changed:
            self._changed.wait_for(lambda: not keys & self._reserved)
            self._reserved |= keys
            self._changed.wait_for(lambda: not keys & self._users.keys())
        try:
            yield
        finally:
            with self._changed:
                for path in [path for path in self._open if key_of(name_of(path)) in keys]:
                    del self._open[path]
                self._reserved -= keys
                self._changed.notify_all()


@contextmanager
def _by_name(name: str, path: Path) -> Iterator[None]:
    """Clients know a library by its name, so that is what its errors call it."""
    try:
        yield
    except LibraryError as error:
        text = str(error).replace(str(path), path.name).replace(path.name, f"The library {name!r}")
        raise LibraryError(text) from error
