"""Further forms of a shape's parts, made on request, and taking all of ours off again."""

from collections.abc import Callable

import bpy
import numpy as np
from bpy.props import BoolProperty

from ..job_operator import ONCE, ShapesOperator
from ..jobs import Job, Steps, counted, some_of
from ..labels import conversions, mesh_parts, store
from ..labels.store import Parts
from ..scene import assets, building, sharing, sources
from ..scene.assets import Asset
from ..scene.capture import Snapshot
from ..wire.errors import InputError
from ..wire.shape import UNKNOWN


def _labelled(asset: Asset) -> list[bpy.types.Object]:
    objects = [obj for obj in assets.objects_of([asset]) if store.has_parts(obj)]
    if not objects:
        raise InputError(f'"{asset.name}" has no parts. Segment it first.')
    return objects


def _polygon_parts(asset: Asset) -> Steps[list[tuple[bpy.types.Object, Parts]]]:
    found = []
    for obj in _labelled(asset):
        if not obj.data.polygons:
            raise InputError(f'"{obj.name}" has no faces. Use its vertex groups instead.')
        state = yield from mesh_parts.read(Snapshot.take(assets.Handle.of(obj)))
        found.append((obj, state.parts))
    return found


class ReplacingOperator(ShapesOperator):
    """Writes over something that the artist may have made, and so asks first."""

    replace: BoolProperty(name="Replace", description="Also replace your own", options=ONCE)

    def convert(
        self,
        job: Job,
        what: str,
        has_own: Callable[[bpy.types.Object], bool],
        write: Callable[[bpy.types.Mesh, Parts], None],
    ) -> Steps[str]:
        shapes, refused = self.assets(), []

        def convert_shape(asset: Asset) -> Steps[bool]:
            found = yield from _polygon_parts(asset)
            for obj, _ in found:
                sharing.require_local(obj)
            if not self.replace and any(has_own(obj) for obj, _ in found):
                refused.append(asset)
                return False
            for obj, parts in found:
                write(obj.data, parts)
                obj.data.update()
                yield None
            return True

        yield from self.begin_writing(job)
        count = sum((yield from job.each("Writing", shapes, convert_shape, at_once=1)))
        if refused:
            who = some_of([asset.name for asset in refused])
            text = f"{who}: this would replace {what} of your own."
            self.ask_artist(job, text, f"Replace {what.title()}", refused, replace=True)
        return f"Made {what} on {counted(count, 'shape')}."


class SHAPEKIN_OT_make_face_sets(ReplacingOperator, bpy.types.Operator):
    bl_idname = "shapekin.make_face_sets"
    bl_label = "Make Face Sets"
    bl_description = "Make a sculpt face set of each part"

    def steps(self, job: Job) -> Steps[str]:
        def has_own(obj: bpy.types.Object) -> bool:
            return conversions.has_own_face_sets(obj.data)

        return self.convert(job, "face sets", has_own, conversions.write_face_sets)


class SHAPEKIN_OT_make_materials(ReplacingOperator, bpy.types.Operator):
    bl_idname = "shapekin.make_materials"
    bl_label = "Make Materials"
    bl_description = "Give each part a material. Clear Parts brings the earlier ones back"

    def steps(self, job: Job) -> Steps[str]:
        has_own, write = conversions.has_own_materials, conversions.write_materials
        return self.convert(job, "materials", has_own, write)


class SHAPEKIN_OT_separate_parts(ShapesOperator, bpy.types.Operator):
    bl_idname = "shapekin.separate_parts"
    bl_label = "Separate Parts"
    bl_description = "Copy each part into an object of its own, and hide the original"

    def steps(self, job: Job) -> Steps[str]:
        shapes = self.assets()
        yield from self.begin_writing(job, return_to_mode=False)
        made = yield from job.each("Separating", shapes, _separate, at_once=1)
        objects = [obj for group in made for obj in group]
        bpy.context.view_layer.update()
        assets.select(objects)
        return f"Made {counted(len(objects), 'object')}. The originals are hidden."


def _separate(asset: Asset) -> Steps[list[bpy.types.Object]]:
    found = yield from _polygon_parts(asset)
    # Under a root of their own: left among the original's objects, every face would count twice.
    root = bpy.data.objects.new(f"{asset.name} Parts", None)
    root.location = assets.root_of(found[0][0]).matrix_world.translation
    collection = building.child_collection(bpy.context.scene.collection, f"{asset.name} Parts")
    collection.objects.link(root)
    made = []
    for obj, parts in found:
        inherited = obj.matrix_world @ obj.matrix_basis.inverted_safe()
        for part in np.unique(parts.indices):
            name = f"{obj.name} {'rest' if part == UNKNOWN else parts.names[part]}"
            copy = yield from conversions.part_object(obj, parts.indices == part, name)
            copy.parent, copy.parent_type = root, "OBJECT"
            copy.matrix_parent_inverse = root.matrix_basis.inverted() @ inherited
            sources.forget(copy)
            collection.objects.link(copy)
            made.append(copy)
            yield None
        if obj.visible_get():
            obj.hide_set(True)
    return made


class SHAPEKIN_OT_clear_parts(ShapesOperator, bpy.types.Operator):
    bl_idname = "shapekin.clear_parts"
    bl_label = "Clear Parts"
    bl_description = "Take Shapekin's groups, attributes and materials off the selected shapes"

    def steps(self, job: Job) -> Steps[str]:
        def clear(asset: Asset) -> Steps[None]:
            objects = assets.objects_of([asset])
            for obj in objects:
                sharing.require_local(obj)
            for obj in objects:
                conversions.clear(obj.data)
                mesh_parts.clear(obj)
                yield None

        shapes = self.assets()
        yield from self.begin_writing(job)
        cleared = yield from job.each("Clearing", shapes, clear, at_once=1)
        return f"Cleared {counted(len(cleared), 'shape')}."


CLASSES = (
    SHAPEKIN_OT_make_face_sets,
    SHAPEKIN_OT_make_materials,
    SHAPEKIN_OT_separate_parts,
    SHAPEKIN_OT_clear_parts,
)
