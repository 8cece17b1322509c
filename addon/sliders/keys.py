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

from ..jobs import Steps
from ..scene.arrays import write_attribute

RECORD = "shapekin_sliders"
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


def unit_sliders(
    displacements: np.ndarray, ranges: np.ndarray, rests: np.ndarray | None = None
) -> list[Slider]:
    """(D, V, 3) fields with (D, 2) ranges, rescaled so that each range's longer side ends at 1.

    Ranges grow to take in zero and the (D,) rest values. Fields with no range are left out.
    """
    rests = np.zeros(len(ranges)) if rests is None else rests
    sliders = []
    for field, (low, high), rest in zip(displacements, ranges, rests, strict=True):
        ends = np.array([min(low, rest, 0), max(high, rest, 0), rest])
        if high - low > 1e-6:
            unit = float(max(-low, high, abs(rest) / VALUE_LIMIT))
            sliders.append(Slider(field * unit, *(ends / unit).tolist()))
    return sliders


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
        not np.isclose(_size(_offsets(block)), block.id_data[RECORD][block.name]["size"], rtol=1e-4)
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
    """Replace our keys in place, so that their values, keyframes and drivers stay."""
    active = obj.active_shape_key_index
    if not obj.data.shape_keys:
        obj.shape_key_add(name="Basis", from_mix=False)
    key = obj.data.shape_keys
    basis = _points(key.reference_key)
    blocks = ours(obj)
    for block in blocks[len(sliders) :]:
        _remove(obj, block)
    record = {}
    for number, slider in enumerate(sliders):
        yield None
        is_new = number >= len(blocks)
        block = (
            obj.shape_key_add(name=_free_name(key), from_mix=False) if is_new else blocks[number]
        )
        value = slider.rest if is_new else block.value
        block.relative_key = key.reference_key
        points = basis + slider.offsets.astype(np.float32)
        block.points.foreach_set("co", points.ravel())
        # Each end is clamped by the other, and the value by both.
        block.slider_min = -VALUE_LIMIT
        block.slider_max = slider.high
        block.slider_min = slider.low
        block.value = value
        record[block.name] = {"rest": slider.rest, "size": _size(points - basis)}
    key[RECORD] = record
    obj.active_shape_key_index = min(active, len(key.key_blocks) - 1)
    obj.data.update()


def follow(obj: bpy.types.Object, leader: bpy.types.Object) -> None:
    """Drive our keys from another object's, so that one slider moves a shape of many objects."""
    for block, control in zip(ours(obj), ours(leader), strict=True):
        if _leader_of(block):
            block.driver_remove("value")
        if obj == leader or _curve_of(block):
            continue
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
    shift = sum(v * _offsets(b) for b, v in zip(blocks, values, strict=True) if not b.mute)
    for block in key.key_blocks:
        block.points.foreach_set("co", (_points(block) + shift).ravel())
    write_attribute(obj.data, "position", "FLOAT_VECTOR", "POINT", _points(key.reference_key))


def remove(obj: bpy.types.Object) -> None:
    key, active = obj.data.shape_keys, obj.active_shape_key.name
    for block in ours(obj):
        _remove(obj, block)
    del key[RECORD]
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


def _free_name(key: bpy.types.Key) -> str:
    names = (f"Slider {number}" for number in itertools.count(1))
    return next(name for name in names if name not in key.key_blocks)


def _points(block: bpy.types.ShapeKey) -> np.ndarray:
    points = np.empty((len(block.points), 3), np.float32)
    block.points.foreach_get("co", points.ravel())
    return points


def _offsets(block: bpy.types.ShapeKey) -> np.ndarray:
    return _points(block) - _points(block.relative_key)


def _size(offsets: np.ndarray) -> float:
    return float(np.abs(offsets).sum(dtype=np.float64))
