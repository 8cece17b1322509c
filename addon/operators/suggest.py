"""Suggest: select the shapes that are most worth labelling."""

import bpy
import numpy as np
from bpy.props import IntProperty, StringProperty

from ..job_operator import ONCE, LibraryOperator
from ..jobs import Job, Steps, counted
from ..scene import assets, building, sources
from ..wire import messages
from ..wire.shape import Shape


class SHAPEKIN_OT_suggest(LibraryOperator, bpy.types.Operator):
    bl_idname = "shapekin.suggest"
    bl_label = "Suggest"
    bl_description = (
        "Select the shapes that are most worth labelling. Those that are not in this scene are "
        "brought in from the library"
    )

    count: IntProperty(name="Count", default=3, min=1, options=ONCE)

    def steps(self, job: Job) -> Steps[str]:
        library = self.library_name()
        wanted = yield from job.ask(messages.Suggest(library, self.given("count")))
        if not wanted:
            return f"Every shape of {library} is an example already."
        present = sources.Sources().find(wanted)
        absent = yield from job.each(
            "Fetching",
            [source for source in wanted if source not in present],
            lambda source: job.ask(messages.GetMemberShape(library, source)),
        )
        yield from self.begin_writing(job, return_to_mode=False)
        yield from _bring_in(absent, f"{library} to Label")
        found = sources.Sources().find(wanted)
        shapes = {source: found[source] for source in wanted if source in found}
        assets.select(assets.objects_of(shapes.values()))
        assets.frame_selection()
        for source, asset in shapes.items():
            if not any(obj.select_get() for obj in assets.objects_of([asset])):
                job.problems.append(
                    f'"{sources.display_name(source)}" is hidden. Show it to label it.'
                )
        names = ", ".join(asset.name for asset in shapes.values())
        return f"Label {counted(len(shapes), 'shape')}: {names}."


def _bring_in(shapes: list[Shape], collection_name: str) -> Steps[None]:
    """In a row that starts at the 3D cursor."""
    scene = bpy.context.scene
    place = np.array(scene.cursor.location)
    for shape in shapes:
        low, high = shape.vertices.min(axis=0), shape.vertices.max(axis=0)
        foot = [*(low + high)[:2] / 2, low[2]]
        name = sources.display_name(shape.source)
        mesh = building.new_mesh(name, shape.vertices - foot, shape.triangles)
        obj = bpy.data.objects.new(name, mesh)
        step = [0.75 * (high - low)[0], 0, 0]
        obj.location, place = place + step, place + step + step
        obj[sources.KEY], obj[sources.STAND_IN] = shape.source, True
        building.child_collection(scene.collection, collection_name).objects.link(obj)
        yield None
    bpy.context.view_layer.update()


class SHAPEKIN_OT_select_source(bpy.types.Operator):
    bl_idname = "shapekin.select_source"
    bl_label = "Select Source"
    bl_description = "Select its objects, if they are in the scene"
    bl_options = {"UNDO", "INTERNAL"}

    source: StringProperty(options=ONCE)

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode == "OBJECT"

    def execute(self, context: bpy.types.Context) -> set[str]:
        found = sources.Sources().find([self.source])
        if not found:
            self.report({"WARNING"}, f'"{sources.display_name(self.source)}" is not in this scene.')
            return {"CANCELLED"}
        assets.select(assets.objects_of(found.values()))
        assets.frame_selection()
        return {"FINISHED"}


CLASSES = (SHAPEKIN_OT_suggest, SHAPEKIN_OT_select_source)
