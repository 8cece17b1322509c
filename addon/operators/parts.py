"""Labelling by hand: the list of parts, Assign, and selecting a part's faces."""

import bpy
import numpy as np
from bpy.props import BoolProperty, StringProperty

from .. import catalogue, colours
from ..job_operator import ONCE, JobOperator
from ..jobs import Job, Steps, counted
from ..labels import mesh_parts, preview, store
from ..scene import assets, sharing, verdicts
from ..scene.arrays import read_or_zeros, write_attribute
from ..scene.assets import Handle
from ..scene.capture import Snapshot
from ..wire.errors import InputError
from ..wire.shape import UNKNOWN, Labels

_OBJECTS_LOOKED_AT = 50


def _meshes_at_hand() -> list[Handle]:
    """An object for each mesh in Edit Mode, or else for each selected one."""
    edited = [obj for obj in bpy.context.view_layer.objects if obj.mode == "EDIT"]
    unique = {obj.data: obj for obj in edited or assets.selected_objects() if obj.type == "MESH"}
    if not unique:
        raise assets.no_mesh_selected()
    return [Handle.of(obj) for obj in unique.values()]


def offered_parts(context: bpy.types.Context) -> list[int]:
    """Positions of the parts that the list shows: no chair's legs while working on cars."""
    settings, active = context.scene.shapekin, context.view_layer.objects.active
    entry = catalogue.entries.get(settings.library)
    at_hand = [active, *context.view_layer.objects.selected[:_OBJECTS_LOOKED_AT]]
    wanted = {name for obj in at_hand for name in mesh_parts.names_in_use(obj)}
    if entry and entry.info:
        wanted.update(entry.info.parts)
    elif verdict := verdicts.read(active):
        entry = catalogue.entries.get(verdict.library)
        wanted.update(entry.info.parts if entry and entry.info else ())
    else:
        return list(range(len(settings.parts)))
    return [i for i, part in enumerate(settings.parts) if part.by_hand or part.name in wanted]


class PartOperator(JobOperator):
    edits_only = True

    part: StringProperty(name="Part", description="Left out, the list's active part", options=ONCE)

    def part_name(self) -> str:
        settings = bpy.context.scene.shapekin
        if self.part:
            return self.part
        if settings.active_part not in offered_parts(bpy.context):
            raise InputError("No part is chosen. Click one in the list, or add one with +.")
        return settings.parts[settings.active_part].name

    def label(self, job: Job, names: tuple[str, ...]) -> Steps[str]:
        """Give the selection the one part in `names`, or none. Returns how much that was."""
        handles, editing = _meshes_at_hand(), bpy.context.mode == "EDIT_MESH"
        yield from self.begin_writing(job)

        def label_mesh(handle: Handle) -> Steps[int]:
            obj, snapshot = handle.get(), Snapshot.take(handle)
            sharing.require_local(obj)
            where = np.ones(snapshot.base.element_count, bool)
            if editing:
                flag = ".select_vert" if snapshot.base.is_cloud else ".select_poly"
                where = read_or_zeros(obj.data, flag, "BOOLEAN", store.domain(obj.data))
            if where.any() and (names or store.has_parts(obj)):
                labels = Labels(names, np.full(len(where), 0 if names else UNKNOWN))
                yield from mesh_parts.write_labels(snapshot, labels, where)
            return int(where.sum())

        count = sum((yield from job.each("Labelling", handles, label_mesh, at_once=1)))
        if not count:
            raise InputError("No faces are selected. Select the faces of the part.")
        preview.show_result()
        return counted(count, "face")


class SHAPEKIN_OT_assign_part(PartOperator, bpy.types.Operator):
    bl_idname = "shapekin.assign_part"
    bl_label = "Assign"
    bl_description = "Give this part to the selected faces, or in Object Mode to whole objects"

    def steps(self, job: Job) -> Steps[str]:
        name = self.part_name()
        return f"Assigned {(yield from self.label(job, (name,)))} to {name}."


class SHAPEKIN_OT_unassign_part(PartOperator, bpy.types.Operator):
    bl_idname = "shapekin.unassign_part"
    bl_label = "Remove"
    bl_description = "Leave the selected faces without a part"

    def steps(self, job: Job) -> Steps[str]:
        return f"Took the part from {(yield from self.label(job, ()))}."


class SelectOperator(PartOperator):
    extend: BoolProperty(name="Extend", description="Add to the selection", options=ONCE)

    def faces(self, snapshot: Snapshot) -> Steps[np.ndarray]:
        """(P,) which elements to select."""
        raise NotImplementedError

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        self.extend = self.extend or event.shift
        return self.start(context)

    def steps(self, job: Job) -> Steps[str]:
        handles = [each for each in _meshes_at_hand() if not sharing.is_linked(each.get())]
        if not any(store.has_parts(handle.get()) for handle in handles):
            raise InputError("The selection has no parts. Segment it, or assign some.")
        yield from self.begin_writing(job)
        snapshots = [Snapshot.take(handle) for handle in handles]
        masks = yield from job.each("Selecting", snapshots, self.faces, at_once=1)
        count = sum(map(self._select, snapshots, masks))
        if not all(snapshot.base.is_cloud for snapshot in snapshots):
            # Selected vertices would bring along every face that they happen to surround.
            bpy.context.scene.tool_settings.mesh_select_mode = (False, False, True)
        layer = bpy.context.view_layer
        if layer.objects.active not in [handle.get() for handle in handles]:
            layer.objects.active = handles[0].get()
        self.end_in_mode("EDIT")
        return f"Selected {counted(count, 'face')}."

    def _select(self, snapshot: Snapshot, chosen: np.ndarray) -> int:
        mesh, geometry = snapshot.handle.get().data, snapshot.base
        kind, domain = "vert" if geometry.is_cloud else "poly", store.domain(mesh)
        chosen = chosen & ~read_or_zeros(mesh, f".hide_{kind}", "BOOLEAN", domain)
        count = int(chosen.sum())
        if self.extend:
            chosen |= read_or_zeros(mesh, f".select_{kind}", "BOOLEAN", domain)
        write_attribute(mesh, ".select_vert", "BOOLEAN", "POINT", geometry.vertices_of(chosen))
        if not geometry.is_cloud:
            corner_edges = read_or_zeros(mesh, ".corner_edge", "INT", "CORNER")
            edges = np.zeros(len(mesh.edges), bool)
            edges[corner_edges[np.repeat(chosen, geometry.polygon_sizes)]] = True
            write_attribute(mesh, ".select_edge", "BOOLEAN", "EDGE", edges)
            write_attribute(mesh, ".select_poly", "BOOLEAN", "FACE", chosen)
        return count


class SHAPEKIN_OT_select_part(SelectOperator, bpy.types.Operator):
    bl_idname = "shapekin.select_part"
    bl_label = "Select Part"
    bl_description = "Select this part's faces in Edit Mode. Hold Shift to add to the selection"

    def faces(self, snapshot: Snapshot) -> Steps[np.ndarray]:
        name = self.part_name()
        parts = (yield from mesh_parts.read(snapshot)).parts.with_names((name,))
        return parts.indices == parts.names.index(name)


class SHAPEKIN_OT_select_straddling(SelectOperator, bpy.types.Operator):
    bl_idname = "shapekin.select_straddling"
    bl_label = "Select Faces Across Parts"
    bl_description = "Select the faces that lie across two parts. Cut them for a clean border"

    def faces(self, snapshot: Snapshot) -> Steps[np.ndarray]:
        yield None
        mesh = snapshot.handle.get().data
        return read_or_zeros(mesh, store.STRADDLING, "BOOLEAN", store.domain(mesh))


class SHAPEKIN_OT_add_part(bpy.types.Operator):
    bl_idname = "shapekin.add_part"
    bl_label = "Add Part"
    bl_description = "Add a part to the list"
    bl_options = {"UNDO"}

    part: StringProperty(name="Name", options=ONCE)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        return context.window_manager.invoke_props_dialog(self, confirm_text="Add")

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.activate_init = True
        self.layout.prop(self, "part", text="", placeholder="Name, such as seat or wheel")

    def execute(self, context: bpy.types.Context) -> set[str]:
        if not (name := self.part.strip()):
            self.report({"ERROR"}, "The part has no name. Type one, such as seat or wheel.")
            return {"CANCELLED"}
        colours.add_part(context.scene, name).by_hand = True
        context.scene.shapekin.active_part = context.scene.shapekin.parts.find(name)
        if context.area:
            context.area.tag_redraw()
        return {"FINISHED"}


class SHAPEKIN_OT_remove_part(bpy.types.Operator):
    bl_idname = "shapekin.remove_part"
    bl_label = "Remove Part"
    bl_description = "Take the part off the list. Meshes that have it keep it"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.scene.shapekin.active_part in offered_parts(context)

    def execute(self, context: bpy.types.Context) -> set[str]:
        settings = context.scene.shapekin
        settings.parts.remove(settings.active_part)
        settings.active_part = max(settings.active_part - 1, 0)
        return {"FINISHED"}


class SHAPEKIN_OT_toggle_colours(bpy.types.Operator):
    bl_idname = "shapekin.toggle_colours"
    bl_label = "Part Colours"
    bl_description = "Show the parts' colours in this viewport, or go back to how it was"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.space_data is not None and context.space_data.type == "VIEW_3D"

    def execute(self, context: bpy.types.Context) -> set[str]:
        (preview.hide if preview.is_shown(context.space_data) else preview.show)(context.space_data)
        return {"FINISHED"}


CLASSES = (
    SHAPEKIN_OT_assign_part,
    SHAPEKIN_OT_unassign_part,
    SHAPEKIN_OT_select_part,
    SHAPEKIN_OT_select_straddling,
    SHAPEKIN_OT_add_part,
    SHAPEKIN_OT_remove_part,
    SHAPEKIN_OT_toggle_colours,
)
