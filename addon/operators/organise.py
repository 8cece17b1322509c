"""Using each shape's nearest prototype to find and to file its kin."""

import bpy

from ..job_operator import ShapesOperator
from ..jobs import Job, Steps, counted
from ..scene import assets, building, verdicts
from ..scene.assets import Asset
from ..scene.verdicts import NO_PROTOTYPE
from ..wire.errors import InputError


def kin(obj: bpy.types.Object | None) -> str | None:
    """A name that shapes of one prototype share. Poor fits are a kind of their own."""
    verdict = verdicts.read(obj)
    if verdict is None or verdict.prototype == NO_PROTOTYPE:
        return None
    return f"{verdict.library} {'Poor Fit' if verdict.poor_fit else verdict.prototype + 1}"


class SHAPEKIN_OT_select_similar(bpy.types.Operator):
    bl_idname = "shapekin.select_similar"
    bl_label = "Select Similar"
    bl_description = "Select the shapes with the same nearest prototype as the active one"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Segment a shape with a learnt library, and select it in Object Mode")
        return context.mode == "OBJECT" and kin(context.view_layer.objects.active) is not None

    def execute(self, context: bpy.types.Context) -> set[str]:
        active = context.view_layer.objects.active
        wanted = kin(active)
        count = assets.select([active, *(o for o in context.scene.objects if kin(o) == wanted)])
        self.report({"INFO"}, f"Selected {counted(count - 1, 'object')} of {wanted}.")
        return {"FINISHED"}


class SHAPEKIN_OT_sort_into_collections(ShapesOperator, bpy.types.Operator):
    bl_idname = "shapekin.sort_into_collections"
    bl_label = "Sort into Collections"
    bl_description = (
        "Move the selected shapes into a collection for each prototype, inside their own"
    )

    def steps(self, job: Job) -> Steps[str]:
        shapes = self.assets()
        yield from self.begin_writing(job)
        homes = yield from job.each("Sorting", shapes, _sort, at_once=1)
        return (
            f"Sorted {counted(len(homes), 'shape')} into {counted(len(set(homes)), 'collection')}."
        )


def _sort(asset: Asset) -> Steps[bpy.types.Collection]:
    anchor, meshes = asset.anchor.get(), assets.objects_of([asset])
    name = next(filter(None, map(kin, meshes)), None)
    if name is None:
        raise InputError(f'"{asset.name}" has no prototype. Segment it with a learnt library.')
    field = "children" if asset.anchor.is_collection else "objects"
    home = _holder(anchor, field)
    if home.library or home.override_library:
        raise InputError(f'"{asset.name}" is in a linked collection. Make that local first.')
    # Sorting again goes beside the earlier sorting, not inside it.
    parent = _holder(home, "children") if building.NAME in home else home
    target = building.child_collection(parent, name)
    if asset.anchor.is_collection:
        members = [anchor]
    elif asset.grouping == "HIERARCHY":
        root = assets.root_of(anchor, set(home.objects))
        members = [root, *root.children_recursive]
    else:
        members = meshes
    old, new = getattr(home, field), getattr(target, field)
    for member in members:
        if target != home and member.name in old:
            if member.name not in new:
                new.link(member)
            old.unlink(member)
    yield None
    return target


def _holder(block: bpy.types.ID, field: str) -> bpy.types.Collection:
    root = bpy.context.scene.collection
    holders = (c for c in root.children_recursive if getattr(c, field).get(block.name) == block)
    return next(holders, root)


CLASSES = (SHAPEKIN_OT_select_similar, SHAPEKIN_OT_sort_into_collections)
