"""A process that writes to a library until it is killed or its disk is full (POSIX).

Its writes are the ones that training, teaching, adding and saving end in, one after another, so
that nearly every moment is a moment of a write. A model in memory says what each must leave.
"""

import itertools
import os
import random
import resource
import shutil
import signal
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np

from shapekin import Labels, Library, Shape
from shapekin.files.companions import journal_of
from shapekin.files.packed import pack_shape
from shapekin.library import database
from shapekin.library.store import Store, StoredModel
from shapekin.wire.errors import LibraryError

KINDS = ("train", "teach", "teach again", "matcher", "add", "forget", "save")
_REFUSED = 3
# Members this large overflow SQLite's cache, so that it changes the file before it commits.
_POINTS = np.random.default_rng(0).random((6_000, 3))

Contents = dict[tuple[str, str], object]
"""What a library holds: a mark for each kind of row and source."""


class Writer:
    """Works on a copy of a trained library in `folder`."""

    def __init__(self, trained: Path, folder: Path) -> None:
        self.path, self.saved = folder / "library.shapekin", folder / "saved.shapekin"
        for path in (self.path, self.saved):
            shutil.copy(trained, path)
        self.store = Store(self.path)
        _, self._models, self._members = self.store.training()
        self._contents = self._saved_contents = contents_of(self.path)
        self._number = 0

    def kill_after(self, seconds: float) -> tuple[str, bool]:
        """The kind of write that was under way, and whether it left a journal to be undone."""

        def kill(pid: int) -> None:
            time.sleep(seconds)
            os.kill(pid, signal.SIGKILL)

        kind, status = self._run(lambda: None, kill, itertools.count(self._number))
        assert status == -signal.SIGKILL
        torn = journal_of(self.path).exists()
        self._check(may_be_done=True)
        return kind, torn

    def fill_disk_at(self, size: int) -> bool:
        """Try one write where no file may pass `size` bytes. True if it was refused by name."""

        def limit() -> None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

        _, status = self._run(limit, lambda pid: None, [self._number])
        assert status in (0, _REFUSED)
        self._check(may_be_done=False)
        self._number -= not status
        return status == _REFUSED

    def _run(self, in_child: Callable, in_parent: Callable, numbers) -> tuple[str, int]:
        reader, writer = os.pipe()
        if not (pid := os.fork()):
            status = 1
            try:
                in_child()
                os.write(writer, b"!")
                for number in numbers:
                    self._write(number)
                    os.write(writer, b".")
                status = 0
            except LibraryError as error:
                status = _REFUSED if "is unchanged" in str(error) else 1
            finally:
                os._exit(status)
        os.close(writer)
        with os.fdopen(reader, "rb", buffering=0) as reports:
            reports.read(1)
            in_parent(pid)
            status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            for _ in reports.read():
                self._contents, self._saved_contents = self._after_next()
                self._number += 1
        return KINDS[self._number % len(KINDS)], status

    def _check(self, may_be_done: bool) -> None:
        found = contents_of(self.path), contents_of(self.saved)
        assert found == (self._contents, self._saved_contents) or (
            may_be_done and found == self._after_next()
        )
        self._contents, self._saved_contents = found
        self._number += 1

    def _write(self, number: int) -> None:
        kind, source = _plan(number)
        shape = Shape(_POINTS + number, source=source)
        labels = Labels((f"part {number % 50}",), np.zeros(len(_POINTS), int))
        if kind == "train":
            members = ((member, pack_shape(shape)) for member in self._members)
            self.store.replace_training(self._models, members)
        elif kind == "matcher":
            self.store.put_matcher(StoredModel({"number": number}, {"weights": _POINTS}))
        elif kind == "add":
            self.store.put_asset(shape)
        elif kind == "save":
            database.copy(self.path, self.saved)
        elif kind != "forget":
            self.store.put_example(shape, labels)
        elif source in [example.source for example in self.store.examples()]:
            self.store.remove_example(source)

    def _after_next(self) -> tuple[Contents, Contents]:
        number, contents = self._number, dict(self._contents)
        kind, source = _plan(number)
        mark = _mark(Shape(_POINTS + number))
        if kind == "train":
            contents |= {("member", member): mark for member in self._members}
        elif kind == "matcher":
            contents["matcher", ""] = number
        elif kind == "add":
            contents["asset", source] = mark
        elif kind == "forget":
            contents.pop(("example", source), None)
        elif kind != "save":
            contents["example", source] = mark, (f"part {number % 50}",)
        return contents, contents if kind == "save" else self._saved_contents


def _plan(number: int) -> tuple[str, str]:
    kind = KINDS[number % len(KINDS)]
    return kind, "again" if kind == "teach again" else f"shape {random.Random(number).randrange(6)}"


def _mark(shape: Shape) -> float:
    return float(shape.vertices.sum())


def contents_of(path: Path) -> Contents:
    """Reads every row, and so checks every checksum."""
    library, store = Library(path, "cpu"), Store(path)
    info = library.info()
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    contents: Contents = {
        ("member", each.source): _mark(store.member_shape(each.source))
        for each in library.members()
    }
    contents |= {("asset", source): _mark(store.asset_shape(source)) for source in info.assets}
    for each in info.examples:
        shape, labels = store.example(each.source)
        contents["example", each.source] = _mark(shape), labels.names
    matcher = store.matcher()
    return contents | {("matcher", ""): matcher and matcher.facts.get("number")}
