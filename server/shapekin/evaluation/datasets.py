"""ModelNet and ShapeNetPart, in the layouts in which they are handed out.

Loaders only list what is there. A shape is read when its record is asked for it, and is left in
the data set's own frame.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np

from ..files import find_shape_files, label_paths, read_labels, read_shape, source_of
from ..wire.errors import InputError
from ..wire.shape import Labels, Shape


class _Category(NamedTuple):
    name: str
    synset: str
    parts: int


# The position here is the category's number in HDF5. Parts are numbered through in this order.
_CATEGORIES = (
    _Category("airplane", "02691156", 4),
    _Category("bag", "02773838", 2),
    _Category("cap", "02954340", 2),
    _Category("car", "02958343", 4),
    _Category("chair", "03001627", 4),
    _Category("earphone", "03261776", 3),
    _Category("guitar", "03467517", 3),
    _Category("knife", "03624134", 2),
    _Category("lamp", "03636649", 4),
    _Category("laptop", "03642806", 2),
    _Category("motorbike", "03790512", 6),
    _Category("mug", "03797390", 2),
    _Category("pistol", "03948459", 3),
    _Category("rocket", "04099429", 3),
    _Category("skateboard", "04225987", 3),
    _Category("table", "04379243", 3),
)
_SPLITS = ("train", "val", "test")


@dataclass(frozen=True)
class Record:
    """One shape of a data set. Records can be sent to other processes."""

    source: str
    category: str
    split: str | None
    """One of train, val and test, or None if the files don't say."""
    read: Callable[[], tuple[Shape, Labels | None]]
    """The shape and its parts. The labels name every part of the category, present or not."""

    def shape(self) -> Shape:
        return self.read()[0]


def load_modelnet(folder: str | Path) -> list[Record]:
    """From `CLASS/{train,test}/*.off`, or from `*{train,test}*.h5` and `shape_names.txt`."""
    folder = existing_folder(folder)
    records = [
        Record(str(source_of(path)), path.parts[-3], split, partial(_read_unlabelled, path))
        for split in _SPLITS
        for path in sorted(folder.glob(f"*/{split}/[!.]*.off"))
    ]
    if not records and (archives := _archives(folder)):
        with reading(folder / "shape_names.txt") as path:
            names = path.read_text("utf-8").split()
        records = [
            Record(source, names[number], split, partial(_read_row, archive, row, source, None))
            for archive, split in archives
            for row, source, number in _rows(archive, len(names))
        ]
    return found_in(records, folder, "CLASS/train/*.off, or *.h5 with shape_names.txt")


def load_shapenetpart(folder: str | Path) -> list[Record]:
    """From `SYNSET/*.txt` of seven columns, `SYNSET/points` and `points_label`, or `*.h5`.

    In all three a category's parts are named "1", "2" and so on, as in `points_label`. Any other
    folder of shapes with `.seg` neighbours is one category, with the folder's name and own parts.
    """
    folder = existing_folder(folder)
    records = _text_records(folder) or _archive_records(folder) or _flat_records(folder)
    layouts = "SYNSET/*.txt, SYNSET/points/*.pts, *.h5, or shapes with .seg files beside them"
    return found_in(records, folder, layouts)


def _text_records(folder: Path) -> list[Record]:
    splits, records = _listed_splits(folder), []
    for category in _CATEGORIES:
        for pattern, reader in (("[!.]*.txt", _read_columns), ("points/[!.]*.pts", _read_points)):
            for path in sorted((folder / category.synset).glob(pattern)):
                split = splits.get((category.synset, path.stem))
                read = partial(reader, path, category)
                records.append(Record(str(source_of(path)), category.name, split, read))
    return records


def _listed_splits(folder: Path) -> dict[tuple[str, ...], str]:
    splits: dict[tuple[str, ...], str] = {}
    for split in _SPLITS:
        for path in folder.glob(f"train_test_split/shuffled_{split}_file_list.json"):
            with reading(path):  # Its entries are "shape_data/SYNSET/NAME".
                entries = json.loads(path.read_bytes())
                splits |= {Path(entry).parts[-2:]: split for entry in entries}
    return splits


def _archive_records(folder: Path) -> list[Record]:
    records = []
    for archive, split in _archives(folder):
        for row, source, number in _rows(archive, len(_CATEGORIES)):
            read = partial(_read_row, archive, row, source, _CATEGORIES[number])
            records.append(Record(source, _CATEGORIES[number].name, split, read))
    return records


def _flat_records(folder: Path) -> list[Record]:
    if not any(folder.glob("*.seg")):
        return []
    paths = [
        path for path in find_shape_files([folder]) if any(map(Path.is_file, label_paths(path)))
    ]
    names: set[str] = set()
    for labelled in folder.rglob("[!.]*.seg"):
        with reading(labelled):
            names.update(map(str.strip, set(labelled.read_text("utf-8-sig").splitlines())))
    parts = tuple(sorted(names - {""}))
    return [
        Record(str(path), folder.name, None, partial(_read_labelled, path, parts)) for path in paths
    ]


def _archives(folder: Path) -> list[tuple[Path, str | None]]:
    """The HDF5 files, each with the split that its name tells."""
    paths = sorted(folder.glob("[!.]*.h5"))
    found = (re.search("|".join(_SPLITS), path.stem) for path in paths)
    return [(path, split[0] if split else None) for path, split in zip(paths, found, strict=True)]


def _rows(archive: Path, categories: int) -> list[tuple[int, str, int]]:
    """The row, the source and the category's number of each shape in an HDF5 file."""
    with reading(archive), h5py.File(archive) as file:
        numbers = file["label"][:].reshape(len(file["data"])).astype(int)
        if ((numbers < 0) | (numbers >= categories)).any():
            raise ValueError(f"its labels do not fit the {categories} classes")
    return [(row, f"{archive}#{row}", number) for row, number in enumerate(numbers.tolist())]


def _read_unlabelled(path: Path) -> tuple[Shape, None]:
    return read_shape(path), None


def _read_labelled(path: Path, parts: tuple[str, ...]) -> tuple[Shape, Labels]:
    shape = read_shape(path)
    return shape, Labels(parts, read_labels(path, shape).renumbered(parts))


def _read_columns(path: Path, category: _Category) -> tuple[Shape, Labels]:
    with reading(path):
        table = np.loadtxt(path, usecols=(0, 1, 2, 6), ndmin=2)
        labels = _parts(table[:, 3], category, _first_part(category), len(table))
    return Shape(table[:, :3], source=str(source_of(path))), labels


def _read_points(path: Path, category: _Category) -> tuple[Shape, Labels]:
    shape = read_shape(path)
    with reading(path.parents[1] / "points_label" / f"{path.stem}.seg") as labelled:
        return shape, _parts(np.loadtxt(labelled, ndmin=1), category, 1, shape.element_count)


def _read_row(
    archive: Path, row: int, source: str, category: _Category | None
) -> tuple[Shape, Labels | None]:
    with reading(archive), h5py.File(archive) as file:
        points, labels = file["data"][row, :, :3], None
        if category:
            labels = _parts(file["pid"][row], category, _first_part(category), len(points))
    return Shape(points, source=source), labels


def _first_part(category: _Category) -> int:
    return sum(earlier.parts for earlier in _CATEGORIES[: _CATEGORIES.index(category)])


def _parts(numbers: np.ndarray, category: _Category, first: int, points: int) -> Labels:
    if numbers.shape != (points,):
        raise ValueError(f"it has {numbers.size:,} labels for {points:,} points")
    if not np.isin(numbers, range(first, first + category.parts)).all():
        raise ValueError(f"a {category.name} has the parts {first} to {first + category.parts - 1}")
    names = tuple(str(number + 1) for number in range(category.parts))
    return Labels(names, numbers.astype(np.int32) - first)


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    try:
        yield path
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} can't be read ({error}). Unpack the data set again.") from error


def existing_folder(folder: str | Path) -> Path:
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder. Name the one that the data set is in.")
    return Path(folder).resolve()


def found_in(records: Sequence[Record], folder: Path, layouts: str) -> list[Record]:
    if not records:
        raise InputError(f"{folder} does not hold the data set. Name a folder with {layouts}.")
    return list(records)
