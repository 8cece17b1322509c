"""The segmented shapes with the least sure first, and what is known of the active one."""

from typing import Any

import bpy

from ..jobs import counted
from ..labels import store
from ..scene import assets, verdicts
from ..scene.verdicts import NO_PROTOTYPE, Verdict
from .common import Rows, Sidebar, paragraph


def review_order(objects: list[bpy.types.Object], library: str = "") -> list[int]:
    """Positions of the objects that stand for a shape: poor fits first, and examples last."""
    found = [(verdict, i) for i, obj in enumerate(objects) if (verdict := verdicts.read(obj))]
    found.sort(key=lambda pair: (pair[0].taught, not pair[0].poor_fit, pair[0].confidence))
    return [i for verdict, i in found if verdict.listed and library in ("", verdict.library)]


class SHAPEKIN_UL_results(Rows, bpy.types.UIList):
    """A view of the scene's objects, so it follows undo, deletion and reopening by itself."""

    def draw_row(self, layout: bpy.types.UILayout, obj: Any) -> None:
        if verdict := verdicts.read(obj):
            icon = "CHECKMARK" if verdict.taught else "ERROR" if verdict.poor_fit else "MESH_DATA"
            row = layout.split(factor=0.72)
            row.active = obj.visible_get()
            row.label(text=assets.shape_name(obj, verdict.grouping), icon=icon, translate=False)
            row.alignment = "RIGHT"
            row.label(text="taught" if verdict.taught else f"{verdict.confidence:.0%}")

    def draw_filter(self, context: Any, layout: Any) -> None:
        layout.label(text="Least sure first")

    def filter_items(self, context: Any, data: Any, name: str) -> tuple[list[int], list[int]]:
        objects = list(getattr(data, name))
        listed = review_order(objects, data.shapekin.library)
        flags, places = [0] * len(objects), [0] * len(objects)
        for index in listed:
            flags[index] = self.bitflag_filter_item
        for place, index in enumerate([*listed, *(i for i, flag in enumerate(flags) if not flag)]):
            places[index] = place
        return flags, places


class SHAPEKIN_MT_results(bpy.types.Menu):
    bl_label = "Use the Parts"

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        layout.operator_context = "INVOKE_DEFAULT"
        layout.operator("shapekin.make_face_sets", icon="FACE_MAPS")
        layout.operator("shapekin.make_materials", icon="MATERIAL")
        layout.operator("shapekin.separate_parts", icon="MOD_EXPLODE")
        layout.separator()
        layout.operator("shapekin.select_similar", icon="RESTRICT_SELECT_OFF")
        layout.operator("shapekin.sort_into_collections", icon="OUTLINER_COLLECTION")
        layout.separator()
        layout.operator("shapekin.clear_parts", icon="X")


class SHAPEKIN_PT_results(Sidebar, bpy.types.Panel):
    bl_label = "Results"
    bl_order = 1

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return store.has_parts(context.active_object) or _has_results(context.scene)

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.layout, context.window_manager.shapekin
        if _has_results(context.scene):
            layout.template_list(
                "SHAPEKIN_UL_results",
                "",
                context.scene,
                "objects",
                state,
                "active_result",
                rows=3,
                maxrows=4,
            )
        if verdict := verdicts.read(context.active_object):
            _draw_verdict(layout, verdict)
        layout.menu("SHAPEKIN_MT_results")


def _has_results(scene: bpy.types.Scene) -> bool:
    libraries = (obj[verdicts.KEY].get("library") for obj in scene.objects if verdicts.KEY in obj)
    return any(scene.shapekin.library in ("", library) for library in libraries)


def _draw_verdict(layout: bpy.types.UILayout, verdict: Verdict) -> None:
    if verdict.prototype == NO_PROTOTYPE:
        paragraph(layout, verdict.library)
    else:
        paragraph(
            layout, f"{verdict.library}, prototype {verdict.prototype + 1}, fit {verdict.fit:.0%}"
        )
    if verdict.poor_fit and not verdict.taught:
        paragraph(layout, "A poor fit. Correct and teach it.", "ERROR")
    if verdict.straddling:
        text = f"{counted(verdict.straddling, 'Face')} Across Parts"
        layout.operator("shapekin.select_straddling", text=text, icon="FACESEL")


CLASSES = (SHAPEKIN_UL_results, SHAPEKIN_MT_results, SHAPEKIN_PT_results)
