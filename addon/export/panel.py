"""The Export panel."""

import bpy

from ..ui.common import Sidebar


class SHAPEKIN_PT_export(Sidebar, bpy.types.Panel):
    bl_label = "Export"
    bl_order = 6

    def draw(self, context: bpy.types.Context) -> None:
        column = self.layout.column(align=True)
        column.operator("shapekin.cut_at_borders", icon="MOD_EDGESPLIT")
        column.operator("shapekin.export_parts", text="Export Parts…", icon="EXPORT")


CLASSES = (SHAPEKIN_PT_export,)
