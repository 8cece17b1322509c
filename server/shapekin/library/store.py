"""What a library file holds, in and out. docs/library-format.md describes the tables."""

import json
import secrets
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from ..files.packed import pack_shape, unpack_shape
from ..wire.errors import LibraryError
from ..wire.limits import MAX_PARTS, check_limit
from ..wire.shape import Labels, Shape
from .database import damaged, text, transaction

Arrays = dict[str, np.ndarray]
_Table = Literal["members", "examples", "assets"]
_MATCHER = "matcher"
_WITH_SOURCE = "WHERE source = CAST(:source AS TEXT)"


class Stamps(NamedTuple):
    """Random words that change whenever what they name does. Empty while there is none."""

    training: str
    examples: str
    assets: str
    matcher: str


class StoredModel(NamedTuple):
    facts: dict[str, Any]
    arrays: Arrays


class StoredExample(NamedTuple):
    source: str
    stamp: str
    names: tuple[str, ...]


class StoredAsset(NamedTuple):
    source: str
    stamp: str
    """The owner of what is derived from it. All members share their training's stamp."""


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
            rows = database.execute("SELECT * FROM models WHERE name != ?", [_MATCHER])
            models = {row[0]: _model(*row) for row in rows}
            stamp = _stamps(database).training
            if models and not stamp:
                raise ValueError("its training has no stamp")
            return stamp, models, _member_sources(database)

    def model(self, name: str) -> StoredModel | None:
        with self._open() as database:
            row = database.execute("SELECT * FROM models WHERE name = ?", [name]).fetchone()
            return _model(*row) if row else None

    def matcher(self) -> StoredModel | None:
        return self.model(_MATCHER)

    def put_matcher(self, model: StoredModel | None) -> None:
        """Replace ShapeMatcher's networks, or with None drop them."""
        with self._open(write=True) as database:
            _restamp(database, _MATCHER)
            if model:
                _put_model(database, _MATCHER, model)
            else:
                for table in ("models", "stamps"):
                    database.execute(f"DELETE FROM {table} WHERE name = ?", [_MATCHER])

    def replace_training(
        self, models: dict[str, StoredModel], members: Iterable[tuple[str, bytes]]
    ) -> None:
        """Members are sources with packed shapes. Examples, added assets and the matcher stay."""
        with self._open(write=True) as database:
            database.execute("DELETE FROM models WHERE name != ?", [_MATCHER])
            database.execute("DELETE FROM members")
            for name, model in models.items():
                _put_model(database, name, model)
            database.executemany(
                "INSERT INTO members VALUES (?, CAST(? AS TEXT), ?, ?)",
                (
                    (position, text(source), _checksum(source, shape), shape)
                    for position, (source, shape) in enumerate(members)
                ),
            )
            _restamp(database, "training")

    def member_shape(self, source: str) -> Shape:
        with self._open() as database:
            return self._shape(database, "members", source)

    def examples(self) -> list[StoredExample]:
        """In the order in which they were first taught."""
        with self._open() as database:
            return _examples(database)

    def example(self, source: str) -> tuple[Shape, Labels]:
        with self._open() as database:
            return self._example(database, source)

    def put_example(self, shape: Shape, labels: Labels) -> StoredExample:
        """Add an example, or replace the one with the same source."""
        names, indices = json.dumps(labels.names), save({"indices": labels.indices})
        contents = (names, indices, pack_shape(shape))
        checksum = _checksum(shape.source, *contents)
        self.examples()  # Only reading tells damage from a caller's mistake.
        with self._open(write=True) as database:
            stamp = _put(database, "examples", shape.source, names, checksum, *contents[1:])
            parts = {name for example in _examples(database) for name in example.names}
            check_limit(len(parts), MAX_PARTS, "parts", f"With {shape.source}, the library")
        return StoredExample(shape.source, stamp, labels.names)

    def remove_example(self, source: str) -> None:
        self._remove("examples", source)

    def assets(self) -> list[StoredAsset]:
        """Every shape, once for each source: the added assets, the members, then the examples."""
        with self._open() as database:
            members = dict.fromkeys(_member_sources(database), _stamps(database).training)
            found = _stamp_of_each(database, "assets")
            for more in (members, _stamp_of_each(database, "examples")):
                found |= {source: stamp for source, stamp in more.items() if source not in found}
            return [StoredAsset(*item) for item in found.items()]

    def added_assets(self) -> list[str]:
        with self._open() as database:
            return list(_stamp_of_each(database, "assets"))

    def asset_shape(self, source: str) -> Shape:
        """The shape of one of `assets()`."""
        with self._open() as database:
            for table in ("assets", "members", "examples"):
                if _find(database, f"SELECT 1 FROM {table}", source):
                    return self._shape(database, table, source)
            raise self._missing(database, source, "assets", "members", "examples")

    def put_asset(self, shape: Shape) -> None:
        """Add a shape to match against, or replace the added one with the same source."""
        packed = pack_shape(shape)
        checksum = _checksum(shape.source, packed)
        with self._open(write=True) as database:
            _put(database, "assets", shape.source, checksum, packed)

    def remove_asset(self, source: str) -> None:
        self._remove("assets", source)

    def derived(self, name: str) -> Arrays | None:
        """Arrays that were worked out before, unless they are gone or damaged."""
        with suppress(LibraryError), self._open() as database:
            query = "SELECT checksum, arrays FROM derived WHERE name = ?"
            for checksum, arrays in database.execute(query, [name]):
                _verify(checksum, name, arrays)
                return load(arrays)
        return None

    def put_derived(self, name: str, owner: str, arrays: Arrays) -> None:
        """Keep arrays for as long as the `owner` stamp lives. A read-only library keeps none."""
        data = _save(arrays)
        with suppress(LibraryError), self._open(write=True) as database:
            database.execute(
                "INSERT OR REPLACE INTO derived SELECT ?, ?, ?, ? WHERE ? IN (SELECT stamp FROM"
                " stamps UNION ALL SELECT stamp FROM examples UNION ALL SELECT stamp FROM assets)",
                (name, owner, _checksum(name, data), data, owner),
            )

    @contextmanager
    def _open(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            with transaction(self.path, write=write) as database:
                yield database
        except (SafetensorError, ValueError, TypeError, KeyError, AttributeError) as error:
            if write:
                raise
            raise damaged(self.path, error) from error

    def _shape(self, database: sqlite3.Connection, table: str, source: str) -> Shape:
        if table == "examples":
            return self._example(database, source)[0]
        if not (row := _find(database, f"SELECT checksum, shape FROM {table}", source)):
            raise self._missing(database, source, table)
        _verify(row[0], source, row[1])
        return unpack_shape(row[1], source)

    def _example(self, database: sqlite3.Connection, source: str) -> tuple[Shape, Labels]:
        if not (
            row := _find(database, "SELECT checksum, names, labels, shape FROM examples", source)
        ):
            raise self._missing(database, source, "examples")
        checksum, names, labels, shape = row
        _verify(checksum, source, names, labels, shape)
        return unpack_shape(shape, source), Labels(json.loads(names), load(labels)["indices"])

    def _remove(self, table: _Table, source: str) -> None:
        with self._open(write=True) as database:
            _drop_derived_from(database, table, source)
            query = f"DELETE FROM {table} {_WITH_SOURCE}"
            if not database.execute(query, {"source": text(source)}).rowcount:
                raise self._missing(database, source, table)
            _restamp(database, table)

    def _missing(self, database: sqlite3.Connection, source: str, *tables: str) -> LibraryError:
        if any(_find(database, f"SELECT 1 FROM {table} NOT INDEXED", source) for table in tables):
            return damaged(self.path, f"its index lacks {source}")
        return LibraryError(f"{self.path.name} has no {tables[0][:-1]} {source}. Check the name.")


def _find(database: sqlite3.Connection, query: str, source: str) -> tuple | None:
    return database.execute(f"{query} {_WITH_SOURCE}", {"source": text(source)}).fetchone()


def _put(database: sqlite3.Connection, table: _Table, source: str, *columns: object) -> str:
    """Write a row under a new stamp, which is returned. One that it replaces gives it its place."""
    _drop_derived_from(database, table, source)
    (position,) = _find(database, f"SELECT position FROM {table}", source) or (None,)
    stamp, blanks = secrets.token_hex(8), ", ".join("?" * len(columns))
    database.execute(
        f"INSERT OR REPLACE INTO {table} VALUES (?, CAST(? AS TEXT), ?, {blanks})",
        (position, text(source), stamp, *columns),
    )
    _restamp(database, table)
    return stamp


def _stamps(database: sqlite3.Connection) -> Stamps:
    found = dict(database.execute("SELECT name, stamp FROM stamps"))
    return Stamps(*(found.get(name, "") for name in Stamps._fields))


def _restamp(database: sqlite3.Connection, name: str) -> None:
    owned = "DELETE FROM derived WHERE owner = (SELECT stamp FROM stamps WHERE name = ?)"
    database.execute(owned, [name])
    database.execute("INSERT OR REPLACE INTO stamps VALUES (?, ?)", [name, secrets.token_hex(8)])


def _stamp_of_each(database: sqlite3.Connection, table: _Table) -> dict[str, str]:
    return dict(database.execute(f"SELECT source, stamp FROM {table} ORDER BY position"))


def _member_sources(database: sqlite3.Connection) -> list[str]:
    return [row[0] for row in database.execute("SELECT source FROM members ORDER BY position")]


def _examples(database: sqlite3.Connection) -> list[StoredExample]:
    rows = database.execute("SELECT source, stamp, names FROM examples ORDER BY position")
    return [StoredExample(source, stamp, tuple(json.loads(names))) for source, stamp, names in rows]


def _model(name: str, facts: str, checksum: int, arrays: bytes) -> StoredModel:
    _verify(checksum, name, facts, arrays)
    return StoredModel(json.loads(facts), load(arrays))


def _put_model(database: sqlite3.Connection, name: str, model: StoredModel) -> None:
    facts, arrays = json.dumps(model.facts), _save(model.arrays)
    row = (name, facts, _checksum(name, facts, arrays), arrays)
    database.execute("INSERT OR REPLACE INTO models VALUES (?, ?, ?, ?)", row)


def _drop_derived_from(database: sqlite3.Connection, table: _Table, source: str) -> None:
    query = f"DELETE FROM derived WHERE owner = (SELECT stamp FROM {table} {_WITH_SOURCE})"
    database.execute(query, {"source": text(source)})


def _save(arrays: Arrays) -> bytes:
    # safetensors writes an array's memory as it lies, whatever its strides.
    return save({name: np.require(array, requirements="C") for name, array in arrays.items()})


def _checksum(*values: str | bytes) -> int:
    checksum = 0
    for value in values:
        checksum = zlib.crc32(text(value) if isinstance(value, str) else value, checksum)
    return checksum


def _verify(checksum: int, *values: str | bytes) -> None:
    if _checksum(*values) != checksum:
        raise ValueError("a checksum does not match")
