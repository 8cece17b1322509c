"""Sliders as ordinary shape keys, beside any that the artist has.

A custom property of the mesh's Key lists ours by name, so a renamed one becomes the artist's.

Letters: V vertices, D sliders.
"""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Matrix

from ..jobs import Steps
from ..scene.arrays import write_attribute

RECORD = "shapekin_sliders"
MOTIONS = "shapekin_motions"
"""Custom property of the Key: which parts were stretchy, rigid or locked when it was made."""
VALUE_LIMIT = 10.0
"""Blender refuses a wider slider."""


@dataclass(frozen=True, eq=False)
class Slider:
    offsets: np.ndarray
    """(V, 3) at a value of one."""
    low: float
    high: float
    rest: float = 0.0
    """The value that Reset returns to."""
    title: str = ""
    """Sliders without one are numbered."""


def unit_slider(
    field: np.ndarray, low: float, high: float, rest: float = 0.0, title: str = ""
) -> Slider:
    """Rescaled so that the range's longer side ends at 1. It grows to take in zero and `rest`."""
    unit = float(max(-low, high, abs(rest) / VALUE_LIMIT))
    ends = np.array([min(low, rest, 0), max(high, rest, 0), rest]) / unit
    return Slider(field * unit, ends[0], ends[1], ends[2], title)


def meshes_for(obj: bpy.types.Object) -> list[bpy.types.Object]:
    """An empty stands for the meshes under it."""
    return [obj] if obj.type == "MESH" else [o for o in obj.children_recursive if o.type == "MESH"]


def ours(obj: bpy.types.Object) -> list[bpy.types.ShapeKey]:
    key = obj.data.shape_keys if obj.type == "MESH" else None
    record = key.get(RECORD) if key else None
    return [block for block in key.key_blocks[1:] if block.name in record] if key and record else []


def controls(obj: bpy.types.Object) -> list[bpy.types.ShapeKey]:
    """The keys whose values move this object: its own, or those that drive them."""
    return [_leader_of(block) or block for block in ours(obj)]


def rest_value(block: bpy.types.ShapeKey) -> float:
    return block.id_data.get(RECORD, {}).get(block.name, {}).get("rest", 0.0)


def were_edited(obj: bpy.types.Object) -> bool:
    """Whether one of our keys was sculpted or otherwise changed since it was written."""
    return any(
        not np.isclose(
            _size(offsets_of(block)), block.id_data[RECORD][block.name]["size"], rtol=1e-4
        )
        for block in ours(obj)
    )


@contextmanager
def muted(objects: Sequence[bpy.types.Object]) -> Iterator[None]:
    """The objects as they are with our sliders at zero."""
    posed = [obj for obj in objects if any(control.value for control in controls(obj))]
    active = [block for obj in posed for block in ours(obj) if not block.mute]
    for block in active:
        block.mute = True
    try:
        yield
    finally:
        for block in active:
            block.mute = False


def write(obj: bpy.types.Object, sliders: Sequence[Slider]) -> Steps[None]:
    """Replace our keys of the same titles in place, so that values, keyframes and drivers stay."""
    active = obj.active_shape_key_index
    if not obj.data.shape_keys:
        obj.shape_key_add(name="Basis", from_mix=False)
    key = obj.data.shape_keys
    basis = points_of(key.reference_key)
    numbers = itertools.count(1)
    titled = {slider.title or f"Slider {next(numbers)}": slider for slider in sliders}
    blocks = _by_title(obj)
    for title in blocks.keys() - titled.keys():
        _remove(obj, blocks.pop(title))
    record = {}
    for title, slider in titled.items():
        yield None
        value = blocks[title].value if title in blocks else slider.rest
        block = blocks.get(title) or obj.shape_key_add(name=title, from_mix=False)
        block.relative_key = key.reference_key
        points = basis + slider.offsets.astype(np.float32)
        block.points.foreach_set("co", points.ravel())
        # Each end is clamped by the other, and the value by both.
        block.slider_min = -VALUE_LIMIT
        block.slider_max = slider.high
        block.slider_min = slider.low
        block.value = value
        size = _size(points - basis)
        record[block.name] = {"title": title, "rest": float(slider.rest), "size": size}
    key[RECORD] = record
    obj.active_shape_key_index = min(active, len(key.key_blocks) - 1)
    obj.data.update()


def follow(obj: bpy.types.Object, leader: bpy.types.Object) -> None:
    """Drive our keys from another object's, so that one slider moves a shape of many objects."""
    leading = _by_title(leader)
    for title, block in _by_title(obj).items():
        if _leader_of(block):
            block.driver_remove("value")
        if obj != leader and not _curve_of(block):
            drive(block, leading[title])


def drive(block: bpy.types.ShapeKey, control: bpy.types.ShapeKey) -> None:
    # An average needs no Python, so it runs in files that are not trusted.
    driver = block.driver_add("value").driver
    driver.type = "AVERAGE"
    variable = driver.variables.new()
    variable.name = RECORD
    variable.targets[0].id_type = "KEY"
    variable.targets[0].id = control.id_data
    variable.targets[0].data_path = control.path_from_id("value")


def keep_pose(obj: bpy.types.Object) -> None:
    """Move the mesh, and the artist's own keys with it, to where our sliders have it."""
    blocks, key = ours(obj), obj.data.shape_keys
    values = [control.value for control in controls(obj)]
    shift = sum(v * offsets_of(b) for b, v in zip(blocks, values, strict=True) if not b.mute)
    for block in key.key_blocks:
        block.points.foreach_set("co", (points_of(block) + shift).ravel())
    place_vertices(obj.data, points_of(key.reference_key))


def place_vertices(mesh: bpy.types.Mesh, positions: np.ndarray) -> None:
    write_attribute(mesh, "position", "FLOAT_VECTOR", "POINT", positions)
    mesh.transform(Matrix())  # Unlike `update`, this makes Blender forget the old bounding box.


def remove(obj: bpy.types.Object) -> None:
    key, active = obj.data.shape_keys, obj.active_shape_key.name
    for block in ours(obj):
        _remove(obj, block)
    del key[RECORD]
    key.pop(MOTIONS, None)
    if len(key.key_blocks) == 1:
        # A lone basis does nothing, but keeps modifiers from being applied.
        obj.shape_key_remove(key.reference_key)
    else:
        obj.active_shape_key_index = max(key.key_blocks.find(active), 0)
    obj.data.update()


def _remove(obj: bpy.types.Object, block: bpy.types.ShapeKey) -> None:
    block.driver_remove("value")
    obj.shape_key_remove(block)


def _curve_of(block: bpy.types.ShapeKey) -> bpy.types.FCurve | None:
    animation = block.id_data.animation_data
    return animation.drivers.find(block.path_from_id("value")) if animation else None


def _leader_of(block: bpy.types.ShapeKey) -> bpy.types.ShapeKey | None:
    curve = _curve_of(block)
    variable = curve.driver.variables.get(RECORD) if curve else None
    if variable is None or not isinstance(variable.targets[0].id, bpy.types.Key):
        return None
    target = variable.targets[0]
    blocks = target.id.key_blocks
    return next((each for each in blocks if each.path_from_id("value") == target.data_path), None)


def _by_title(obj: bpy.types.Object) -> dict[str, bpy.types.ShapeKey]:
    """A key's name is its title, unless the artist had taken that."""
    return {block.id_data[RECORD][block.name]["title"]: block for block in ours(obj)}


def points_of(block: bpy.types.ShapeKey) -> np.ndarray:
    points = np.empty((len(block.points), 3), np.float32)
    block.points.foreach_get("co", points.ravel())
    return points


def offsets_of(block: bpy.types.ShapeKey) -> np.ndarray:
    return points_of(block) - points_of(block.relative_key)


def _size(offsets: np.ndarray) -> float:
    return float(np.abs(offsets).sum(dtype=np.float64))
