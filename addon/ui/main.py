"""The top of the tab: the server, the library, Segment, and what is running or has just ended."""

import bpy

from .. import catalogue, job_operator, server
from ..jobs import counted
from ..labels import preview
from .common import Sidebar, paragraph, split_properties

_PROBLEMS_SHOWN = 4


class SHAPEKIN_MT_libraries(bpy.types.Menu):
    bl_label = "Library"
    bl_description = "The library to segment with and to teach"

    def draw(self, context: bpy.types.Context) -> None:
        catalogue.request()  # Others may have made or deleted one. The next opening will know.
        layout = self.layout
        layout.operator("shapekin.choose_library", text="Automatic", icon="SOLO_ON").library = ""
        for starter in (False, True):
            entries = [entry for entry in catalogue.entries.values() if entry.starter == starter]
            if entries:
                layout.separator()
                layout.label(text="Starters" if starter else "Yours")
            for entry in entries:
                icon = "ERROR" if entry.problem else "ASSET_MANAGER"
                call = layout.operator(
                    "shapekin.choose_library", text=entry.name, icon=icon, translate=False
                )
                call.library = entry.name


class SHAPEKIN_MT_manage(bpy.types.Menu):
    bl_label = "Manage Libraries"

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        layout.operator_context = "INVOKE_DEFAULT"
        layout.operator("shapekin.list_libraries", icon="FILE_REFRESH")
        layout.operator("shapekin.import_library", text="Import…", icon="IMPORT")
        layout.separator()
        chosen = layout.column()
        chosen.enabled = bool(context.scene.shapekin.library)
        chosen.operator("shapekin.export_library", text="Export…", icon="EXPORT")
        chosen.operator("shapekin.rename_library", text="Rename…", icon="GREASEPENCIL")
        chosen.operator("shapekin.delete_library", text="Delete…", icon="TRASH")


class SHAPEKIN_PT_main(Sidebar, bpy.types.Panel):
    bl_label = "Shapekin"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, context.scene.shapekin
        # Progress takes the place of the status, so that no button moves under the pointer.
        usable = _draw_progress(layout) or server.draw_status(layout)
        if usable:
            catalogue.request_once()
        body = layout.column()
        body.enabled = usable
        row = body.row(align=True)
        icon = "ASSET_MANAGER" if settings.library else "SOLO_ON"
        text = settings.library or "Automatic"
        row.menu("SHAPEKIN_MT_libraries", text=text, icon=icon, translate=False)
        row.menu("SHAPEKIN_MT_manage", text="", icon="COLLAPSEMENU")
        if settings.library and catalogue.entries:
            paragraph(body, _library_text(settings.library))
        body.separator(factor=0.5)

        row = body.row(align=True)
        row.scale_y = 1.5
        row.operator("shapekin.segment", text="Segment Selected", icon="MOD_EXPLODE")
        shown = preview.is_shown(context.space_data)
        row.operator("shapekin.toggle_colours", text="", icon="COLOR", depress=shown)
        if name := _batch_collection(context):
            call = body.operator("shapekin.segment", text=f"Segment All in {name}", translate=False)
            call.collection = name

        header, options = body.panel("shapekin_options", default_closed=True)
        header.label(text="Options")
        if options:
            column = split_properties(options)
            for option in ("grouping", "weights", "method"):
                column.prop(settings, option)
        _draw_outcome(layout)


def _batch_collection(context: bpy.types.Context) -> str:
    """The collection that was learnt from, or else the Outliner's active one."""
    name = context.scene.shapekin.collection
    if name in bpy.data.collections:
        return name
    return "" if context.collection == context.scene.collection else context.collection.name


def _library_text(name: str) -> str:
    entry = catalogue.entries.get(name)
    if entry is None:
        return "This server has no library of that name."
    if entry.info is None:
        return entry.problem
    info = entry.info
    counts = {"shape": info.members, "example": len(info.examples), "added asset": len(info.assets)}
    held = ", ".join(counted(count, noun) for noun, count in counts.items() if count) or "Empty"
    return held if info.parts else f"{held}, no parts taught yet"


def _draw_progress(layout: bpy.types.UILayout) -> bool:
    for index, job in enumerate(job_operator.running):
        row = layout.row(align=True)
        row.progress(factor=job.fraction, text=job.status, translate=False)
        button = row.row(align=True)
        button.enabled = not job.writing
        button.operator("shapekin.cancel", text="", icon="X").index = index
    return bool(job_operator.running)


def _draw_outcome(layout: bpy.types.UILayout) -> None:
    outcome = job_operator.outcome
    if not (outcome.failed or outcome.problems or outcome.question):
        return
    box = layout.box()
    row = box.row()
    paragraph(row, outcome.summary, "CANCEL" if outcome.failed else "INFO", beside=1)
    row.operator("shapekin.dismiss", text="", icon="X", emboss=False)
    for problem in outcome.problems[:_PROBLEMS_SHOWN]:
        paragraph(box, problem, "ERROR")
    if (more := len(outcome.problems) - _PROBLEMS_SHOWN) > 0:
        paragraph(box, f"And {more:,} more, in the Info editor.")
    if question := outcome.question:
        paragraph(box, question.text, "QUESTION")
        call = box.operator(outcome.operator, text=question.button)
        for name, value in question.arguments.items():
            setattr(call, name, value)


CLASSES = (SHAPEKIN_MT_libraries, SHAPEKIN_MT_manage, SHAPEKIN_PT_main)
