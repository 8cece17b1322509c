"""What the panels share."""

import textwrap
from collections.abc import Sequence
from typing import Any

import blf
import bpy

from ..scene import sources

_SOURCES_SHOWN = 30


class Sidebar:
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Shapekin"


class Rows:
    """For a UIList. Blender insists on all these arguments, and our rows need two."""

    def draw_row(self, layout: bpy.types.UILayout, item: Any) -> None:
        raise NotImplementedError

    def draw_item(
        self, context: Any, layout: Any, data: Any, item: Any, icon: int, owner: Any, name: str
    ) -> None:
        self.draw_row(layout, item)


def split_properties(layout: bpy.types.UILayout) -> bpy.types.UILayout:
    column = layout.column()
    column.use_property_split, column.use_property_decorate = True, False
    return column


def source_list(layout: bpy.types.UILayout, title: str, listed: Sequence[str], remove: str) -> None:
    """A closed section of a library's shapes. The selected ones come first, and then the newest."""
    if not listed:
        return
    header, body = layout.panel(remove, default_closed=True)
    header.label(text=f"{title} ({len(listed):,})")
    if not body:
        return
    selection = bpy.context.view_layer.objects.selected
    selected = {each.get(sources.KEY) for obj in selection for each in (obj, obj.parent) if each}
    column = body.column(align=True)
    for source in sorted(listed, key=selected.__contains__)[: -_SOURCES_SHOWN - 1 : -1]:
        row, name = column.row(align=True), sources.display_name(source)
        row.operator("shapekin.select_source", text=name, translate=False).source = source
        row.operator(remove, text="", icon="X").source = source
    if len(listed) > _SOURCES_SHOWN:
        column.label(text=f"and {len(listed) - _SOURCES_SHOWN:,} more")


def paragraph(
    layout: bpy.types.UILayout, text: str, icon: str = "NONE", lines: int = 8, beside: int = 0
) -> None:
    """Labels don't wrap, and Blender cuts a long one. `beside` icon buttons share the row."""
    context = bpy.context
    scale = context.preferences.system.ui_scale or 1
    pixels = context.region.width / scale if context.region else 300
    blf.size(0, context.preferences.ui_styles[0].widget.points)
    letter = 1.08 * blf.dimensions(0, text)[0] / max(len(text), 1) or 6  # A margin for wide words.
    width = int((pixels - 55 - 27 * (beside + (icon != "NONE"))) / letter)
    column = layout.column(align=True)
    column.scale_y = 0.8
    for line in textwrap.wrap(text, max(width, 12), max_lines=lines, placeholder="…"):
        column.label(text=line, icon=icon, translate=False)
        icon = icon if icon == "NONE" else "BLANK1"
