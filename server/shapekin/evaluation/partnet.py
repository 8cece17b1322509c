"""PartNet (Mo et al. 2019), and other folders of shapes that the matcher can be scored on."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..files import read_shape
from ..wire.errors import InputError
from ..wire.shape import Labels, Shape
from .datasets import Record, existing_folder, found_in, reading
from .experiment import unlabelled_records

_TEST_EVERY = 5


def load_partnet(folder: str | Path) -> list[Record]:
    """From `NUMBER/{meta.json,result.json,objs}`, in the folder itself or in its `data_v0`.

    The splits are read from a `train_val_test_split` in or beside that, or in a `stats` there. A
    shape's parts are the top level of its hierarchy.
    """
    folder = existing_folder(folder)
    return found_in(_partnet_records(folder), folder, "NUMBER/meta.json and NUMBER/objs")


def load_matching_set(
    folder: str | Path, category: str | None = None
) -> tuple[list[Record], list[Record]]:
    """Training and test shapes of one category.

    The folder holds PartNet, or `library` and `targets`, or any shapes. Where the files tell no
    split, every fifth shape is a test shape.
    """
    folder = existing_folder(folder)
    if (folder / "library").is_dir() and (folder / "targets").is_dir():
        records = [
            replace(record, split=split)
            for name, split in (("library", "train"), ("targets", "test"))
            for record in unlabelled_records(folder / name)
        ]
    else:
        records = _partnet_records(folder) or unlabelled_records(folder)
    records = _of_category(records, category)
    if not any(record.split for record in records):
        records = [
            replace(record, split="train" if number % _TEST_EVERY else "test")
            for number, record in enumerate(records, start=1)
        ]
    train, test = ([each for each in records if each.split == name] for name in ("train", "test"))
    if not (train and test):
        raise InputError(f"{folder} needs both training and test shapes. Check its layout.")
    return train, test


def _of_category(records: list[Record], category: str | None) -> list[Record]:
    names = sorted({record.category for record in records})
    if category is None and len(names) <= 1:
        return records
    if category is None or category.lower() not in names:
        advice = f"Choose --category from {', '.join(names)}" if any(names) else "Omit --category"
        raise InputError(f"The matcher is scored on one of the data set's categories. {advice}.")
    return [record for record in records if record.category == category.lower()]


def _partnet_records(folder: Path) -> list[Record]:
    folder = folder / "data_v0" if (folder / "data_v0").is_dir() else folder
    splits, records = dict(_listed_splits(folder)), []
    for path in sorted(folder.glob("*/meta.json")):
        with reading(path):
            category = str(json.loads(path.read_bytes())["model_cat"]).lower()
        place = path.parent
        records.append(Record(str(place), category, splits.get(place.name), partial(_read, place)))
    return records


def _listed_splits(folder: Path) -> Iterator[tuple[str, str]]:
    for place in (folder, folder / "stats", folder.parent, folder.parent / "stats"):
        for path in sorted(place.glob("train_val_test_split/[!.]*.*.json")):  # Chair.train.json
            with reading(path):
                for entry in json.loads(path.read_bytes()):
                    yield str(entry["anno_id"]), path.suffixes[-2][1:]


def _read(place: Path) -> tuple[Shape, Labels]:
    with reading(place / "result.json") as path:
        (root,) = map(dict, json.loads(path.read_bytes()))
        parts = {
            name: str(part["name"]) for part in root.get("children", []) for name in _objs(part)
        }
        parts = dict.fromkeys(_objs(root), str(root["name"])) | parts
        if not parts:
            raise ValueError("it names no meshes")
    pieces = [read_shape(place / "objs" / f"{Path(name).name}.obj") for name in parts]
    starts = np.cumsum([0, *(len(piece.vertices) for piece in pieces)])
    shape = Shape(
        np.concatenate([piece.vertices for piece in pieces]),
        np.concatenate([piece.triangles + at for piece, at in zip(pieces, starts, strict=False)]),
        source=str(place),
    )
    named = Labels.from_text(parts.values())
    return shape, Labels(named.names, named.indices.repeat([len(p.triangles) for p in pieces]))


def _objs(part: dict[str, Any]) -> Iterator[str]:
    yield from map(str, part.get("objs", []))
    for child in part.get("children", []):
        yield from _objs(child)
