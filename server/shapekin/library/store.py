"""What a library file holds, in and out. docs/library-format.md describes the tables."""

import json
import secrets
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from ..files.packed import pack_shape, unpack_shape
from ..wire.errors import LibraryError
from ..wire.limits import MAX_PARTS, check_limit
from ..wire.shape import Labels, Shape
from .database import damaged, text, transaction

Arrays = dict[str, np.ndarray]


class Stamps(NamedTuple):
    """Random words that change whenever what they name does. Empty while there is none."""

    training: str
    examples: str


class StoredModel(NamedTuple):
    facts: dict[str, Any]
    arrays: Arrays


class StoredExample(NamedTuple):
    source: str
    stamp: str
    names: tuple[str, ...]


class Store:
    """Each method is one transaction."""

    def __init__(self, path: Path):
        self.path = path

    def stamps(self) -> Stamps:
        with self._open() as database:
            return _stamps(database)

    def training(self) -> tuple[str, dict[str, StoredModel], list[str]]:
        """The stamp, the models by name and the members' sources, all of one training."""
        with self._open() as database:
            models = {}
            for name, facts, checksum, arrays in database.execute("SELECT * FROM models"):
                _verify(checksum, text(facts), arrays)
                models[name] = StoredModel(json.loads(facts), load(arrays))
            rows = database.execute("SELECT source FROM members ORDER BY position")
            return _stamps(database).training, models, [source for (source,) in rows]

    def replace_training(
        self, models: dict[str, StoredModel], members: Iterable[tuple[str, bytes]]
    ) -> None:
        """Members are sources with packed shapes. The examples stay."""
        with self._open(write=True) as database:
            database.execute("DELETE FROM models")
            database.execute("DELETE FROM members")
            for name, model in models.items():
                facts, arrays = json.dumps(model.facts), _save(model.arrays)
                row = (name, facts, _checksum(text(facts), arrays), arrays)
                database.execute("INSERT INTO models VALUES (?, ?, ?, ?)", row)
            database.executemany(
                "INSERT INTO members VALUES (?, CAST(? AS TEXT), ?, ?)",
                (
                    (n, text(name), _checksum(shape), shape)
                    for n, (name, shape) in enumerate(members)
                ),
            )
            _restamp(database, "training")

    def member_shape(self, source: str) -> Shape:
        with self._open() as database:
            query = "SELECT checksum, shape FROM members WHERE source = CAST(? AS TEXT)"
            checksum, shape = self._row(database, query, source, "member")
            _verify(checksum, shape)
            return unpack_shape(shape, source)

    def examples(self) -> list[StoredExample]:
        """In the order in which they were first taught."""
        with self._open() as database:
            return _examples(database)

    def example(self, source: str) -> tuple[Shape, Labels]:
        with self._open() as database:
            query = (
                "SELECT checksum, names, labels, shape FROM examples WHERE source = CAST(? AS TEXT)"
            )
            checksum, names, labels, shape = self._row(database, query, source, "example")
            _verify(checksum, text(names), labels, shape)
            return unpack_shape(shape, source), Labels(json.loads(names), load(labels)["indices"])

    def put_example(self, shape: Shape, labels: Labels) -> StoredExample:
        """Add an example, or replace the one with the same source."""
        example = StoredExample(shape.source, secrets.token_hex(8), labels.names)
        names, blobs = (
            json.dumps(labels.names),
            (save({"indices": labels.indices}), pack_shape(shape)),
        )
        others = [other for other in self.examples() if other.source != shape.source]
        parts = {name for each in (*others, example) for name in each.names}
        check_limit(len(parts), MAX_PARTS, "parts", f"With {shape.source}, the library")
        with self._open(write=True) as database:
            _drop_derived_from(database, shape.source)
            database.execute(
                "INSERT OR REPLACE INTO examples VALUES ((SELECT position FROM examples"
                " WHERE source = CAST(:source AS TEXT)), CAST(:source AS TEXT), :stamp, :names,"
                " :checksum, :labels, :shape)",
                {
                    "source": text(shape.source),
                    "stamp": example.stamp,
                    "names": names,
                    "checksum": _checksum(text(names), *blobs),
                    "labels": blobs[0],
                    "shape": blobs[1],
                },
            )
            _restamp(database, "examples")
        return example

    def remove_example(self, source: str) -> None:
        with self._open(write=True) as database:
            _drop_derived_from(database, source)
            query = "DELETE FROM examples WHERE source = CAST(? AS TEXT) RETURNING 1"
            self._row(database, query, source, "example")
            _restamp(database, "examples")

    def derived(self, name: str) -> Arrays | None:
        """Arrays that were worked out before, unless they are gone or damaged."""
        with suppress(LibraryError), self._open() as database:
            query = "SELECT checksum, arrays FROM derived WHERE name = ?"
            for checksum, arrays in database.execute(query, [name]):
                _verify(checksum, arrays)
                return load(arrays)
        return None

    def put_derived(self, name: str, owner: str, arrays: Arrays) -> None:
        """Keep arrays for as long as the `owner` stamp lives. A read-only library keeps none."""
        data = _save(arrays)
        with suppress(LibraryError), self._open(write=True) as database:
            if owner in {*_stamps(database), *(example.stamp for example in _examples(database))}:
                row = (name, owner, _checksum(data), data)
                database.execute("INSERT OR REPLACE INTO derived VALUES (?, ?, ?, ?)", row)

    @contextmanager
    def _open(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            with transaction(self.path, write=write) as database:
                yield database
        except (SafetensorError, ValueError, TypeError, KeyError, AttributeError) as error:
            if write:
                raise
            raise damaged(self.path, error) from error

    def _row(self, database: sqlite3.Connection, query: str, source: str, what: str) -> tuple:
        for row in database.execute(query, [text(source)]).fetchall():
            return row
        raise LibraryError(f"{self.path.name} has no {what} {source}. Check the name.")


def _stamps(database: sqlite3.Connection) -> Stamps:
    found = dict(database.execute("SELECT name, stamp FROM stamps"))
    return Stamps(*(found.get(name, "") for name in Stamps._fields))


def _restamp(database: sqlite3.Connection, name: str) -> None:
    owned = "DELETE FROM derived WHERE owner = (SELECT stamp FROM stamps WHERE name = ?)"
    database.execute(owned, [name])
    database.execute("INSERT OR REPLACE INTO stamps VALUES (?, ?)", [name, secrets.token_hex(8)])


def _examples(database: sqlite3.Connection) -> list[StoredExample]:
    rows = database.execute("SELECT source, stamp, names FROM examples ORDER BY position")
    return [StoredExample(source, stamp, tuple(json.loads(names))) for source, stamp, names in rows]


def _drop_derived_from(database: sqlite3.Connection, source: str) -> None:
    owner = "SELECT stamp FROM examples WHERE source = CAST(? AS TEXT)"
    database.execute(f"DELETE FROM derived WHERE owner = ({owner})", [text(source)])


def _save(arrays: Arrays) -> bytes:
    # safetensors writes an array's memory as it lies, whatever its strides.
    return save({name: np.require(array, requirements="C") for name, array in arrays.items()})


def _checksum(*blobs: bytes) -> int:
    checksum = 0
    for blob in blobs:
        checksum = zlib.crc32(blob, checksum)
    return checksum


def _verify(checksum: int, *blobs: bytes) -> None:
    if _checksum(*blobs) != checksum:
        raise ValueError("a checksum does not match")
