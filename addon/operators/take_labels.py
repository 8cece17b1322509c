"""Turning vertex groups, materials, face sets or object names into parts, through a table."""

import bpy
from bpy.props import EnumProperty

from ..job_operator import ONCE, ShapesOperator, single_user_property
from ..jobs import Job, Steps, counted
from ..labels import existing, mesh_parts, preview
from ..labels.shared import Claims
from ..scene.assets import Asset
from ..scene.capture import Snapshot
from ..wire.errors import InputError
from ..wire.shape import UNKNOWN

_ORIGIN_NAMES = {key: label.lower() for key, label, *_ in existing.ORIGINS}


class SHAPEKIN_OT_find_names(ShapesOperator, bpy.types.Operator):
    bl_idname = "shapekin.find_names"
    bl_label = "Find Names"
    bl_description = "Fill the table with the names on the selected shapes, and a guess for each"

    origin: EnumProperty(name="From", items=existing.ORIGINS, default="GROUPS", options=ONCE)

    def steps(self, job: Job) -> Steps[str]:
        origin, table = self.given("origin"), bpy.context.scene.shapekin.renames
        meshes = [(asset, handle.get()) for asset in self.assets() for handle in asset.objects]
        found = (existing.found_names(asset, obj, origin) for asset, obj in meshes)
        names = sorted({name for names in found for name in names if name})
        if not names:
            raise InputError(f"The selection has no {_ORIGIN_NAMES[origin]}. Try another source.")
        earlier = {row.name: row.part for row in table}
        table.clear()
        for name in names:
            row = table.add()
            row.name, row.part = name, earlier.get(name, existing.guess_part(name, origin))
        yield None
        return f"Found {counted(len(names), 'name')}."


class SHAPEKIN_OT_take_labels(ShapesOperator, bpy.types.Operator):
    bl_idname = "shapekin.take_labels"
    bl_label = "Take Labels"
    bl_description = "Give the selected shapes the parts that the table names"

    origin: EnumProperty(name="From", items=existing.ORIGINS, default="GROUPS", options=ONCE)
    make_single_user: single_user_property()

    def steps(self, job: Job) -> Steps[str]:
        origin, shapes = self.given("origin"), self.assets()
        renames = {row.name: row.part for row in bpy.context.scene.shapekin.renames}
        claims = Claims(self.make_single_user)

        def take(asset: Asset) -> Steps[bool]:
            found = []
            for snapshot in map(Snapshot.take, asset.objects):
                if snapshot.base.element_count:
                    labels = yield from existing.read(asset, snapshot, origin, renames)
                    found += [(snapshot, labels)] if (labels.indices != UNKNOWN).any() else []
            if not found:
                what = _ORIGIN_NAMES[origin]
                raise InputError(f'"{asset.name}" has no {what} that name a part. Check the table.')
            if not claims.admit(asset, [snapshot.handle.get() for snapshot, _ in found]):
                return False
            for snapshot, labels in found:
                snapshot, wanted = claims.claim(asset, snapshot, labels)
                if wanted:
                    yield from mesh_parts.write_labels(snapshot, labels, labels.indices != UNKNOWN)
            return True

        yield from self.begin_writing(job)
        count = sum((yield from job.each("Labelling", shapes, take, at_once=1)))
        self.ask_for_copies(job, claims)
        preview.show_result()
        return f"Labelled {counted(count, 'shape')} from {_ORIGIN_NAMES[origin]}."


CLASSES = (SHAPEKIN_OT_find_names, SHAPEKIN_OT_take_labels)
