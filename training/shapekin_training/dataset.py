"""The clouds that a run trains on. They live in a file, so a set may be larger than memory."""

import hashlib
import tempfile
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from shapekin.wire.errors import InputError


class Item(NamedTuple):
    cloud: np.ndarray
    """(N, 3) normalised points in spread order."""
    parts: np.ndarray | None = None
    """(N,) part numbers, negative where unknown."""
    category: str = ""


class CloudSet:
    def __init__(self, items: Iterable[Item], points: int):
        record = np.dtype([("cloud", np.float32, (points, 3)), ("parts", np.int16, (points,))])
        categories, digest = [], hashlib.sha256()
        with tempfile.TemporaryFile() as spool:
            for cloud, parts, category in items:
                data = np.array((cloud, 0 if parts is None else parts), record).tobytes()
                spool.write(data)
                digest.update(data + category.encode(errors="replace"))
                categories.append(category)
            if not categories:
                raise InputError("There are no shapes to learn from. Give meshes or point clouds.")
            spool.flush()
            records = np.memmap(spool, record, "r+")  # the mapping outlives the open file
        self.clouds: np.ndarray = records["cloud"]  # (S, N, 3)
        self.parts: np.ndarray = records["parts"]  # (S, N)
        self.rotations = np.tile(np.eye(3), (len(records), 1, 1))  # how each has been turned
        self.class_names, self.classes = np.unique(categories, return_inverse=True)
        self.fingerprint = digest.hexdigest()

    def __len__(self) -> int:
        return len(self.clouds)
