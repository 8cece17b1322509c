"""The Match Scan panel."""

import bpy

from .. import catalogue
from ..scene import assets, sources
from ..ui.common import Sidebar, paragraph, source_list, split_properties
from ..wire.results import POOR_FIT
from . import fitting, records


class SHAPEKIN_PT_match(Sidebar, bpy.types.Panel):
    bl_label = "Match Scan"
    bl_options = {"DEFAULT_CLOSED"}
    bl_order = 4

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, context.scene.shapekin
        root = records.root_of(context.active_object)
        again = root and any(map(records.root_of, assets.selected_objects()))
        editing = context.mode == "EDIT_MESH"
        text = "Match Region" if editing else "Match Again" if again else "Match Scan"
        row = layout.row()
        row.scale_y = 1.5
        row.operator("shapekin.match", text=text, icon="SNAP_ON")
        if root:
            _draw_candidates(layout, root)
        column = split_properties(layout)
        for option in ("flexibility", "candidates", "keep_upright", "remove_room"):
            column.prop(settings, option)
        # With both set, it takes the selection whatever the Learn panel says.
        call = layout.operator("shapekin.add_assets", text="Add Selected as Assets…", icon="ADD")
        call.collection = call.folder = ""
        entry = catalogue.entries.get(settings.library)
        if entry and entry.info:
            source_list(layout, "Added Assets", entry.info.assets, "shapekin.remove_asset")


def _draw_candidates(layout: bpy.types.UILayout, root: bpy.types.Object) -> None:
    saved, box = root[records.KEY], layout.box()
    column = box.column(align=True)
    for index, candidate in enumerate(saved["candidates"]):
        row = column.split(factor=0.76, align=True)
        name, chosen = sources.display_name(candidate["source"]), index == saved["chosen"]
        call = row.operator("shapekin.choose_match", text=name, depress=chosen, translate=False)
        call.rank = index + 1
        row.alignment = "RIGHT"
        row.label(text=f"{candidate['score']:.0%}")
    if saved["candidates"][saved["chosen"]]["score"] < POOR_FIT:
        paragraph(box, "A poor match", "ERROR")
    fits = filter(None, map(fitting.fit_key, (root, *root.children)))
    if block := next((each for each in fits if not _is_driven(each)), None):
        box.prop(block, "value", text="Fit", slider=True)


def _is_driven(block: bpy.types.ShapeKey) -> bool:
    animation = block.id_data.animation_data
    return bool(animation and animation.drivers.find(block.path_from_id("value")))


CLASSES = (SHAPEKIN_PT_match,)
