"""The panels of the labelling loop: Learn, then Label and Teach."""

from typing import Any

import bpy

from .. import catalogue
from ..jobs import counted
from ..operators.parts import offered_parts
from ..scene import assets
from .common import Rows, Sidebar, paragraph, source_list, split_properties


class SHAPEKIN_PT_learn(Sidebar, bpy.types.Panel):
    bl_label = "Learn"
    bl_options = {"DEFAULT_CLOSED"}
    bl_order = 2

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, context.scene.shapekin
        layout.row().prop(settings, "learn_from", expand=True)
        from_folder = settings.learn_from == "FOLDER"
        if from_folder:
            layout.prop(settings, "folder", text="")
        else:
            layout.prop_search(settings, "collection", bpy.data, "collections", text="")
        column = split_properties(layout)
        if not from_folder:
            column.prop(settings, "grouping")
        column.prop(settings, "preset")
        column.prop(settings, "matcher")
        paragraph(layout, "Each file is one shape." if from_folder else _count_text(settings))
        buttons = layout.column(align=True)
        buttons.enabled = bool(settings.folder) or not from_folder
        buttons.operator("shapekin.learn", text="Learn…", icon="OUTLINER_OB_POINTCLOUD")
        buttons.operator("shapekin.add_assets", text="Add as Assets…", icon="ADD")


def _count_text(settings: bpy.types.PropertyGroup) -> str:
    if not settings.collection:
        shapes, place = assets.around(assets.selected_objects(), settings.grouping), " selected"
    elif collection := bpy.data.collections.get(settings.collection):
        shapes, place = assets.in_collection(collection, settings.grouping), ""
    else:
        return "There is no collection of that name."
    objects = sum(len(asset.objects) for asset in shapes)
    return f"{counted(len(shapes), 'shape')}{place}, of {counted(objects, 'object')}"


class SHAPEKIN_UL_parts(Rows, bpy.types.UIList):
    def draw_row(self, layout: bpy.types.UILayout, part: Any) -> None:
        row = layout.row()
        swatch = row.row()
        swatch.ui_units_x = 1.2
        swatch.prop(part, "colour", text="")
        row.prop(part, "name", text="", emboss=False)

    def filter_items(self, context: Any, data: Any, name: str) -> tuple[list[int], list[int]]:
        offered, shown = offered_parts(context), self.bitflag_filter_item
        return [shown if index in offered else 0 for index in range(len(data.parts))], []

    def draw_filter(self, context: Any, layout: Any) -> None:
        layout.label(text="Parts of other libraries are hidden")


class SHAPEKIN_UL_renames(Rows, bpy.types.UIList):
    def draw_row(self, layout: bpy.types.UILayout, row: Any) -> None:
        split = layout.split(factor=0.6)
        split.label(text=row.name, translate=False)
        split.prop(row, "part", text="", placeholder="no part")


class SHAPEKIN_PT_label(Sidebar, bpy.types.Panel):
    bl_label = "Label and Teach"
    bl_order = 3

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, context.scene.shapekin
        entry = catalogue.entries.get(settings.library)
        info = entry.info if entry else None
        helpers = layout.column(align=True)
        if entry and info and info.members and not entry.starter:
            row = helpers.split(factor=0.65, align=True)
            row.operator("shapekin.suggest", icon="RESTRICT_SELECT_OFF")
            row.prop(settings, "count", text="")
        if info and info.prototypes:
            row = helpers.split(factor=0.45, align=True)
            row.operator("shapekin.canonicalize")
            row.operator("shapekin.regions")

        row = layout.row()
        row.template_list(
            "SHAPEKIN_UL_parts", "", settings, "parts", settings, "active_part", rows=3, maxrows=4
        )
        buttons = row.column(align=True)
        buttons.operator("shapekin.add_part", text="", icon="ADD")
        buttons.operator("shapekin.remove_part", text="", icon="REMOVE")
        offered = offered_parts(context)
        if not offered:
            paragraph(layout, "Add parts with +, then assign faces to them in Edit Mode.")
        row = layout.row(align=True)
        row.enabled = settings.active_part in offered
        row.operator("shapekin.assign_part")
        row.operator("shapekin.unassign_part")
        row.operator("shapekin.select_part", text="Select")

        row = layout.row()
        row.scale_y = 1.5
        row.operator("shapekin.teach", text="Teach Selected", icon="GREASEPENCIL")
        header, body = layout.panel("shapekin_take_labels", default_closed=True)
        header.label(text="Take Labels From")
        if body:
            _draw_rename_table(body, settings)
        examples = [example.source for example in info.examples] if info else []
        source_list(layout, "Examples", examples, "shapekin.forget")


def _draw_rename_table(layout: bpy.types.UILayout, settings: bpy.types.PropertyGroup) -> None:
    column = layout.column(align=True)
    column.prop(settings, "origin", text="")
    column.operator("shapekin.find_names", icon="VIEWZOOM")
    if settings.renames:
        layout.template_list(
            "SHAPEKIN_UL_renames", "", settings, "renames", settings, "active_rename", rows=3
        )
        layout.operator("shapekin.take_labels")


CLASSES = (SHAPEKIN_UL_parts, SHAPEKIN_UL_renames, SHAPEKIN_PT_learn, SHAPEKIN_PT_label)
