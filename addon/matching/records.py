"""A match's candidates, kept on its root object, so that they follow undo, saving and opening."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import bpy
import numpy as np

from ..labels import store
from ..scene.arrays import Geometry, base_mesh, read_or_zeros
from ..wire.lattice import Lattice
from ..wire.matches import Match
from ..wire.results import POOR_FIT

KEY = "shapekin_match"


@dataclass(frozen=True, eq=False)
class Candidate:
    library: str
    source: str
    score: float
    transform: np.ndarray
    """(4, 4) from the coordinates of the library's copy to the world."""
    lattice: Lattice

    @classmethod
    def of(cls, library: str, match: Match) -> "Candidate":
        return cls(library, match.asset.source, match.score, match.transform, match.lattice)

    @property
    def poor_fit(self) -> bool:
        return self.score < POOR_FIT


@dataclass(frozen=True)
class Record:
    scan: tuple[str, ...]
    """The names of the scan's objects."""
    region: str
    candidates: tuple[Candidate, ...]
    chosen: int = 0


def root_of(obj: bpy.types.Object | None) -> bpy.types.Object | None:
    """The match that the object is, or is a piece of."""
    found = (each for each in (obj, obj and obj.parent) if each and KEY in each)
    return next((each for each in found if each.library is None), None)


def objects_of(root: bpy.types.Object) -> list[bpy.types.Object]:
    return [root, *root.children_recursive]


def write(root: bpy.types.Object, record: Record) -> None:
    root[KEY] = {
        "scan": list(record.scan),
        "region": record.region,
        "chosen": record.chosen,
        "candidates": [_flat(each) for each in record.candidates],
        "placed": np.ravel(root.matrix_basis).tolist(),
        "stamp": _stamp(root),
    }


def read(root: bpy.types.Object) -> Record:
    """If the artist has moved the match, every candidate has moved with it."""
    saved = root[KEY]
    change = np.array(root.matrix_world) @ np.linalg.pinv(_array(saved["placed"], 4, 4))
    candidates = map(_candidate, saved["candidates"])
    moved = tuple(replace(each, transform=change @ each.transform) for each in candidates)
    return Record(tuple(saved["scan"]), saved["region"], moved, saved["chosen"])


def is_of(root: bpy.types.Object, record: Record) -> bool:
    """Whether it is a match of the same scan that still stands where it was put."""
    saved = root[KEY]
    in_place = np.allclose(root.matrix_world, _array(saved["placed"], 4, 4), rtol=1e-4, atol=1e-5)
    return in_place and (tuple(saved["scan"]), saved["region"]) == (record.scan, record.region)


def was_edited(root: bpy.types.Object) -> bool:
    return root[KEY]["stamp"] != _stamp(root)


def _flat(candidate: Candidate) -> dict[str, object]:
    return {
        "library": candidate.library,
        "source": candidate.source,
        "score": candidate.score,
        "transform": candidate.transform.ravel().tolist(),
        "to_box": candidate.lattice.to_box.ravel().tolist(),
        "offsets": candidate.lattice.offsets.ravel().tolist(),
    }


def _candidate(saved: bpy.types.PropertyGroup) -> Candidate:
    side = round((len(saved["offsets"]) / 3) ** (1 / 3))
    lattice = Lattice(_array(saved["to_box"], 3, 4), _array(saved["offsets"], side, side, side, 3))
    transform = _array(saved["transform"], 4, 4)
    return Candidate(saved["library"], saved["source"], saved["score"], transform, lattice)


def _array(saved: Sequence[float], *shape: int) -> np.ndarray:
    """A copy: a view of the property would outlive its object."""
    return np.array(saved).reshape(shape)


def _stamp(root: bpy.types.Object) -> str:
    """Changes with the work that an artist puts into a copy, but not with moving it or its Fit."""
    rows = []
    for obj in objects_of(root):
        row: list[object] = [obj.type, obj.modifiers.keys(), obj.constraints.keys()]
        row.append(bool(obj.animation_data and obj.animation_data.action))
        if obj.type == "MESH":
            key = obj.data.shape_keys
            row += [
                obj.material_slots.keys(),
                obj.vertex_groups.keys(),
                len(key.key_blocks) if key else 0,
            ]
            with base_mesh(obj) as mesh:
                row += [Geometry.read(mesh).stamp, *(zlib.crc32(x.data) for x in _painted(mesh))]
        rows.append(repr(row))
    return f"{zlib.crc32(ascii(sorted(rows)).encode()):08x}"


def _painted(mesh: bpy.types.Mesh) -> list[np.ndarray]:
    layers = [(store.PART, "INT", "FACE"), ("material_index", "INT", "FACE")]
    layers += [(layer.name, "FLOAT2", "CORNER") for layer in mesh.uv_layers]
    return [read_or_zeros(mesh, *layer) for layer in layers]
