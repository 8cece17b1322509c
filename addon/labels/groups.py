"""Our vertex groups: writing them, telling them from the artist's, and noticing edits to them."""

from collections.abc import Sequence

import bpy
import numpy as np

from ..jobs import Steps, slices
from ..scene.arrays import remove_attribute, write_attribute
from ..scene.capture import Snapshot, edited
from .weights import strongest

GROUPS = "shapekin_groups"
"""Custom property of the mesh: our group for each part, or an empty name."""
OTHER_GROUPS = "shapekin_other_groups"
"""The artist's groups when ours were written. They are never taken for parts."""
WRITTEN_PART = ".shapekin_written_part"
WRITTEN_SUM = ".shapekin_written_sum"
"""Each vertex's strongest part and a checksum of its weights, as written."""

_NAME_BYTES = 63
_READ_A_STEP = 5_000
_WRITE_A_STEP = 100_000


def our_groups(obj: bpy.types.Object, part_count: int) -> list[str]:
    """The name of our group for each part, empty where it has none or the artist removed it."""
    recorded = [*obj.data.get(GROUPS, ()), *[""] * part_count][:part_count]
    return [name if name and name in obj.vertex_groups else "" for name in recorded]


def checksums(weights: np.ndarray) -> np.ndarray:
    """(V,) linear in the weights, so that vertices made by subdividing don't look edited."""
    keys = 1 + np.arange(len(weights)) * 0.618034 % 1
    return keys.astype(np.float32) @ weights


def read_weights(snapshot: Snapshot, names: Sequence[str]) -> Steps[np.ndarray]:
    """(L, V) the weights in these groups, of a snapshot that was checked in this step.

    Blender has no bulk read for them.
    """
    count = len(snapshot.base.positions)
    weights = np.zeros((len(names) + 1, count), np.float32)
    if not any(names):
        return weights[:-1]
    present = snapshot.handle.get().vertex_groups.keys()
    rows = np.array([*(names.index(name) if name in names else -1 for name in present), -1])
    for part in slices(count, _READ_A_STEP):
        yield None
        obj = snapshot.handle.get()
        if obj.vertex_groups.keys() != present or len(obj.data.vertices) != count:
            raise edited(obj.name)
        vertices = enumerate(obj.data.vertices[part], part.start)
        found = [x for i, vertex in vertices for g in vertex.groups for x in (i, g.group, g.weight)]
        columns, groups, values = np.array(found).reshape(-1, 3).T
        weights[rows.take(groups.astype(int), mode="clip"), columns.astype(int)] = values
    yield None
    snapshot.current()
    yield None
    return weights[:-1]


def write(
    obj: bpy.types.Object, names: Sequence[str], old: np.ndarray, new: np.ndarray, used: np.ndarray
) -> Steps[None]:
    """Change our groups from the `old` weights to the `new`. Parts that are absent get no group."""
    ours = our_groups(obj, len(names))
    for part, name in enumerate(names):
        group, before = obj.vertex_groups.get(ours[part]), old[part]
        if group and group.lock_weight:
            # Locking a group makes it the artist's.
            group, before = None, np.zeros_like(before)
        if used[part] or new[part].any():
            group = group or _new_group(obj, name)
            ours[part] = group.name
            yield from _change(group, before, new[part])
        else:
            ours[part] = ""
            if group:
                obj.vertex_groups.remove(group)
        yield None
    obj.data[GROUPS] = ours
    obj.data[OTHER_GROUPS] = [name for name in obj.vertex_groups.keys() if name not in ours]  # noqa: SIM118


def record(mesh: bpy.types.Mesh, weights: np.ndarray, kept: np.ndarray, before: np.ndarray) -> None:
    """Note what was written. The `kept` vertices hold the artist's weights and stay marked so."""
    parts = np.where(kept, before, strongest(weights))
    write_attribute(mesh, WRITTEN_PART, "INT", "POINT", parts + 1)
    write_attribute(mesh, WRITTEN_SUM, "FLOAT", "POINT", np.where(kept, -1, checksums(weights)))


def rename(obj: bpy.types.Object, part: int, name: str) -> None:
    ours = list(obj.data.get(GROUPS, ()))
    if part < len(ours) and (group := obj.vertex_groups.get(ours[part])):
        group.name = _free_name(obj, name)
        ours[part] = group.name
        obj.data[GROUPS] = ours


def clear(obj: bpy.types.Object) -> None:
    for name in obj.data.get(GROUPS, ()):
        if (group := obj.vertex_groups.get(name)) and not group.lock_weight:
            obj.vertex_groups.remove(group)
    for key in (GROUPS, OTHER_GROUPS):
        obj.data.pop(key, None)
    for name in (WRITTEN_PART, WRITTEN_SUM):
        remove_attribute(obj.data, name)


def _new_group(obj: bpy.types.Object, part: str) -> bpy.types.VertexGroup:
    active = obj.vertex_groups.active_index
    group = obj.vertex_groups.new(name=_free_name(obj, part))
    if active >= 0:
        obj.vertex_groups.active_index = active
    return group


def _free_name(obj: bpy.types.Object, part: str) -> str:
    """Not a bone's name either: a group called "leg" would bind the chair to the bone "leg"."""
    rigs = [m.object for m in obj.modifiers if m.type == "ARMATURE" and m.object]
    taken = {
        *obj.vertex_groups.keys(),
        *obj.data.attributes.keys(),
        *(bone.name for rig in rigs for bone in rig.data.bones),
        *(getattr(modifier, "vertex_group", "") for modifier in obj.modifiers),
    }
    name = stem = part.encode()[: _NAME_BYTES - 4].decode(errors="ignore")
    number = 0
    while name in taken:
        number += 1
        name = f"{stem}.{number:03}"
    return name


def _change(group: bpy.types.VertexGroup, old: np.ndarray, new: np.ndarray) -> Steps[None]:
    changed = np.flatnonzero(old != new)
    for part in slices(len(changed), _WRITE_A_STEP):
        vertices = changed[part]
        vertices = vertices[np.argsort(new[vertices], kind="stable")]
        values, starts = np.unique(new[vertices], return_index=True)
        for value, run in zip(values.tolist(), np.split(vertices, starts[1:]), strict=True):
            if value:
                group.add(run.tolist(), value, "REPLACE")
            else:
                group.remove(run.tolist())
        yield None
