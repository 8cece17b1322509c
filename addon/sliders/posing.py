"""Reset, Randomise, Apply and Remove. None of them needs the server."""

import random

import bpy
from bpy.props import BoolProperty, IntProperty

from ..job_operator import ONCE, JobOperator
from ..jobs import Job, Steps, counted
from ..scene import assets, sharing
from ..scene.assets import Handle
from ..wire.errors import InputError
from . import keys

_NONE_SELECTED = "Nothing selected has sliders. Select a prototype, or use Add Sliders."


def _selection() -> list[bpy.types.Object]:
    """With nothing selected, the object whose sliders the panel shows."""
    objects = assets.selected_objects() or filter(None, [bpy.context.view_layer.objects.active])
    return [each for obj in objects for each in keys.meshes_for(obj)]


def _selected_controls() -> list[bpy.types.ShapeKey]:
    objects = sorted(_selection(), key=lambda obj: obj.name)
    blocks = (block for obj in objects for block in keys.controls(obj))
    return list(dict.fromkeys(block for block in blocks if block.id_data.library is None))


def _any_selected(operator: type[bpy.types.Operator]) -> bool:
    operator.poll_message_set(_NONE_SELECTED)
    return any(map(keys.ours, _selection()))


class SHAPEKIN_OT_reset_sliders(bpy.types.Operator):
    bl_idname = "shapekin.reset_sliders"
    bl_label = "Reset"
    bl_description = "Put the selection's sliders back where they began"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return _any_selected(cls)

    def execute(self, context: bpy.types.Context) -> set[str]:
        for block in _selected_controls():
            block.value = keys.rest_value(block)
        return {"FINISHED"}


class SHAPEKIN_OT_randomise_sliders(bpy.types.Operator):
    bl_idname = "shapekin.randomise_sliders"
    bl_label = "Randomise"
    bl_description = "Give each selected shape another form within the library's range"
    bl_options = {"UNDO"}

    seed: IntProperty(name="Seed", description="Left out, another each time", options=ONCE)

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return _any_selected(cls)

    def execute(self, context: bpy.types.Context) -> set[str]:
        dice = random.Random(self.seed if self.properties.is_property_set("seed") else None)
        for block in _selected_controls():
            # No member is at the end of every range at once, so the middle is favoured.
            block.value = dice.triangular(block.slider_min, block.slider_max)
        return {"FINISHED"}


class SHAPEKIN_OT_remove_sliders(JobOperator, bpy.types.Operator):
    bl_idname = "shapekin.remove_sliders"
    bl_label = "Remove Sliders"

    apply: BoolProperty(name="Apply", description="Keep the present form", options=ONCE)

    @classmethod
    def description(
        cls, context: bpy.types.Context, properties: bpy.types.OperatorProperties
    ) -> str:
        fate = "Make the present form the mesh's own" if properties.apply else "Go back to the mesh"
        return f"{fate}, and take the sliders off. Your own shape keys stay"

    def steps(self, job: Job) -> Steps[str]:
        leaders = {block.id_data for block in _selected_controls()}
        handles = {
            obj.data: Handle.of(obj)
            for obj in bpy.context.scene.objects
            if any(block.id_data in leaders for block in keys.controls(obj))
            and not sharing.is_linked(obj)
        }.values()
        if not handles:
            raise InputError(_NONE_SELECTED)
        yield from self.begin_writing(job)
        objects = [handle.get() for handle in handles]
        # Every pose is kept before any key goes, as one object's keys may drive another's.
        for obj in objects if self.apply else ():
            keys.keep_pose(obj)
            yield None
        for obj in objects:
            keys.remove(obj)
        verb = "Applied" if self.apply else "Removed"
        return f"{verb} the sliders of {counted(len(objects), 'object')}."


CLASSES = (SHAPEKIN_OT_reset_sliders, SHAPEKIN_OT_randomise_sliders, SHAPEKIN_OT_remove_sliders)
