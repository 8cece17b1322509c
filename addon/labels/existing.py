"""Labels taken from what a mesh already has: vertex groups, materials, face sets or its name."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Literal

import bpy
import numpy as np

from ..jobs import Steps
from ..scene.arrays import base_mesh, read_attribute, read_or_zeros
from ..scene.assets import Asset
from ..scene.capture import Snapshot
from ..wire.shape import UNKNOWN, Labels
from . import groups, store, weights

Origin = Literal["GROUPS", "MATERIALS", "FACE_SETS", "NAMES"]
ORIGINS = (
    ("GROUPS", "Vertex Groups", "Each vertex group is a part", "GROUP_VERTEX", 1),
    ("MATERIALS", "Materials", "Each material is a part", "MATERIAL", 2),
    ("FACE_SETS", "Face Sets", "Each sculpt face set is a part", "FACE_MAPS", 3),
    ("NAMES", "Object Names", "Each object is a part", "OBJECT_DATA", 4),
)
FACE_SET = ".sculpt_face_set"

_COPY_NUMBER = re.compile(r"(?<=.)\.\d{3,}$")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+")
_SIDES = {"left", "right", "l", "r", "fl", "fr", "bl", "br", "rl", "rr"}
_PLACES = _SIDES | {"front", "back", "rear"}


def guess_part(found: str, origin: Origin) -> str:
    """The part that a name most likely means: "wheel" for an object "wheel_frontLeft.001"."""
    if origin != "NAMES":
        return found
    name = _COPY_NUMBER.sub("", found)
    words = list(_WORD.finditer(name))
    count = len(words)
    while len(words) > 1 and words[-1][0].isdigit():
        words.pop()
    stem = list(words)
    while len(stem) > 1 and stem[-1][0].lower() in _PLACES:
        stem.pop()
    # Without a side, a last word may well be the part itself, as in "chair_back".
    if any(word[0].lower() in _SIDES for word in words[len(stem) :]):
        words = stem
    return name if len(words) == count else name[: words[-1].end()]


def found_names(asset: Asset, obj: bpy.types.Object, origin: Origin) -> list[str]:
    """The object's rows of the rename table."""
    if origin == "GROUPS":
        return _without_copy_numbers(_own_groups(obj))
    if origin == "MATERIALS":
        return _without_copy_numbers([slot.name for slot in obj.material_slots])
    if origin == "FACE_SETS":
        return [f"Face Set {number}" for number in _face_sets(obj)[0]]
    others = [handle.name for handle in asset.objects if handle.uid != obj.session_uid]
    return _without_copy_numbers([obj.name, *others])[:1]


def read(
    asset: Asset, snapshot: Snapshot, origin: Origin, renames: Mapping[str, str]
) -> Steps[Labels]:
    """`renames` gives the part for a name that was found. An empty part leaves it unlabelled."""
    yield None
    obj, geometry = snapshot.current(), snapshot.base
    found = found_names(asset, obj, origin)
    parts = [renames.get(name, guess_part(name, origin)) for name in found]
    names = tuple(dict.fromkeys(filter(None, parts)))
    numbers = np.array([names.index(part) if part else UNKNOWN for part in parts], np.int32)
    if not names or (geometry.is_cloud and origin in ("MATERIALS", "FACE_SETS")):
        indices = np.full(geometry.element_count, UNKNOWN)
    elif origin == "GROUPS":
        rows = yield from groups.read_weights(snapshot, _own_groups(obj))
        merged = np.stack([rows[numbers == part].sum(axis=0) for part in range(len(names))])
        indices = yield from weights.to_labels(geometry, np.minimum(merged, 1))
    elif origin == "MATERIALS":
        with base_mesh(obj) as mesh:
            slots = read_or_zeros(mesh, "material_index", "INT", store.domain(mesh))
        indices = numbers.take(slots, mode="clip")
    elif origin == "FACE_SETS":
        indices = numbers[_face_sets(obj)[1]]
    else:
        indices = np.full(geometry.element_count, numbers[0])
    return Labels(names, indices)


def _own_groups(obj: bpy.types.Object) -> list[str]:
    ours = set(obj.data.get(groups.GROUPS, ()))
    return [group.name for group in obj.vertex_groups if group.name not in ours]


def _without_copy_numbers(names: list[str]) -> list[str]:
    """So one row serves every imported asset. Numbers stay where they tell two names apart."""
    stems = {name: _COPY_NUMBER.sub("", name) for name in names}
    counts = Counter(stems.values())
    return [stems[name] if counts[stems[name]] == 1 else name for name in names]


def _face_sets(obj: bpy.types.Object) -> tuple[np.ndarray, np.ndarray]:
    """The sets' numbers, and each polygon's position among them."""
    with base_mesh(obj) as mesh:
        sets = read_attribute(mesh, FACE_SET, "INT", "FACE")
    return np.unique([] if sets is None else sets, return_inverse=True)
