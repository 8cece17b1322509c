"""The Sliders panel."""

import bpy

from ..jobs import counted
from ..labels import store
from ..scene import assets
from ..scene.assets import GENERATED
from ..ui.common import Sidebar, paragraph, split_properties
from . import keys
from .fitting import are_outdated
from .gallery import PROTOTYPE, is_prototype
from .reconstruction import RECONSTRUCTION


class SHAPEKIN_PT_sliders(Sidebar, bpy.types.Panel):
    bl_label = "Sliders"
    bl_order = 5

    def draw(self, context: bpy.types.Context) -> None:
        layout, obj = self.layout, context.active_object
        column = layout.column(align=True)
        column.operator("shapekin.add_sliders", icon="SHAPEKEY_DATA")
        call = column.operator("shapekin.add_sliders", text="Add Part Sliders", icon="CON_SIZELIKE")
        call.source = "PARTS"
        column.operator("shapekin.make_variations", text="Make Variations…", icon="DUPLICATE")
        column = layout.column(align=True)
        column.operator("shapekin.show_prototypes", icon="LIGHTPROBE_VOLUME")
        column.operator("shapekin.reconstruct", icon="OUTLINER_OB_POINTCLOUD")
        if obj is None:
            return
        if caption := _caption(obj):
            paragraph(layout, caption)
        meshes = keys.meshes_for(obj)
        if owner := next(filter(keys.ours, meshes), None):
            _draw_sliders(layout, owner)
        if meshes and GENERATED not in obj:
            family = [root := assets.root_of(obj), *root.children_recursive]
            _draw_motions(layout, [each for each in family if each.type == "MESH"])
        if is_prototype(obj):
            layout.operator("shapekin.teach_prototypes", icon="GREASEPENCIL")


def _caption(obj: bpy.types.Object) -> str:
    if facts := obj.get(PROTOTYPE):
        return f"Prototype {facts['index'] + 1} stands for {counted(facts['members'], 'shape')}"
    if facts := obj.get(RECONSTRUCTION):
        return f"From prototype {facts['index'] + 1}, fit {facts['fit']:.0%}"
    return ""


def _draw_motions(layout: bpy.types.UILayout, objects: list[bpy.types.Object]) -> None:
    names = {name for obj in objects for name in store.names(obj.data)}
    if parts := [part for part in bpy.context.scene.shapekin.parts if part.name in names]:
        header, body = layout.panel("shapekin_motions", default_closed=True)
        header.label(text="Rigid and Locked Parts")
        if body:
            column = split_properties(body)
            for part in parts:
                column.prop(part, "motion", text=part.name, translate=False)
    if are_outdated(objects):
        paragraph(layout, "Add the sliders again for this to take effect.", "INFO")


def _draw_sliders(layout: bpy.types.UILayout, obj: bpy.types.Object) -> None:
    column = layout.column(align=True)
    for block in keys.controls(obj):
        row = column.row(align=True)
        row.active = not block.mute
        row.prop(block, "value", text=block.name, slider=True, translate=False)
        row.prop_decorator(block, "value")
    if obj.mode == "EDIT" and not obj.use_shape_key_edit_mode:
        paragraph(layout, "Leave Edit Mode to see the sliders act.", "INFO")
    buttons = layout.column(align=True)
    row = buttons.row(align=True)
    row.operator("shapekin.reset_sliders")
    row.operator("shapekin.randomise_sliders")
    if GENERATED not in obj:
        row = buttons.row(align=True)
        row.operator("shapekin.remove_sliders", text="Apply").apply = True
        row.operator("shapekin.remove_sliders", text="Remove")


CLASSES = (SHAPEKIN_PT_sliders,)
