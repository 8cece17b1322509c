"""Make Variations."""

import itertools
import math
from dataclasses import dataclass

import bpy
import numpy as np
from bpy.props import IntProperty
from mathutils import Vector

from ..jobs import Job, Steps, counted
from ..scene import assets, copies
from ..scene.assets import Asset
from ..scene.building import child_collection
from ..scene.capture import Snapshot
from ..sliders import keys
from ..sliders.fitting import FittingOperator, are_outdated
from ..sliders.gallery import boxes_of
from ..wire.errors import InputError
from . import baking
from .drawing import draw

_PITCH = 1.25
"""From one variation to the next, in sizes of the largest that the sliders allow."""
_PROBES = 1000


@dataclass(frozen=True, eq=False)
class Family:
    """All the forms that a shape can take."""

    asset: Asset
    meshes: list[tuple[Snapshot, np.ndarray]]
    """Each with (D, V, 3) offsets in its own space."""
    ranges: np.ndarray
    """(D, 2)."""


def _from_keys(asset: Asset) -> Steps[Family]:
    """With the ranges that the artist has left, and without the sliders that they have muted."""
    objects = [obj for obj in assets.objects_of([asset]) if obj.data.vertices]
    controls = list(dict.fromkeys(c for obj in objects for c in keys.controls(obj) if not c.mute))
    if not controls:
        raise InputError(f'All the sliders of "{asset.name}" are muted. Switch some on.')
    meshes = []
    for obj in objects:
        snapshot = Snapshot.take(assets.Handle.of(obj))
        offsets = np.zeros((len(controls), *snapshot.base.positions.shape), np.float32)
        for block, control in zip(keys.ours(obj), keys.controls(obj), strict=True):
            if control in controls:
                offsets[controls.index(control)] = keys.offsets_of(block)
        meshes.append((snapshot, offsets))
    ranges = np.array([(control.slider_min, control.slider_max) for control in controls])
    yield None
    return Family(asset, meshes, ranges)


def _probes(blanks: list[baking.Blank]) -> tuple[np.ndarray, np.ndarray]:
    """(N, 3) some of the vertices and their (D, N, 3) moves, in world space."""
    step = 1 + sum(len(blank.positions) for blank in blanks) // _PROBES
    points, moves = [], []
    for blank in blanks:
        matrix = np.array(blank.obj.matrix_world)
        points.append(blank.positions[::step] @ matrix[:3, :3].T + matrix[:3, 3])
        moves.append(blank.offsets[:, ::step] @ matrix[:3, :3].T)
    return np.concatenate(points), np.concatenate(moves, axis=1)


class SHAPEKIN_OT_make_variations(FittingOperator, bpy.types.Operator):
    bl_idname = "shapekin.make_variations"
    bl_label = "Make Variations"
    bl_description = "Make different copies of each selected shape, within its sliders' range"

    count: IntProperty(name="Count", default=10, min=1, soft_max=100, max=1000)
    seed: IntProperty(name="Seed", description="The same seed gives the same copies", min=0)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        self.seed += 1  # Blender remembers the last one.
        return context.window_manager.invoke_props_dialog(self, confirm_text="Make")

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.use_property_split = True
        self.layout.prop(self, "count")
        self.layout.prop(self, "seed")

    def steps(self, job: Job) -> Steps[str]:
        families = yield from job.each("Fitting", self.assets(), lambda a: self._family(job, a))
        yield from self.begin_writing(job, return_to_mode=False)
        self._front = min(
            (box[:, 1].min() for box in boxes_of(bpy.context.visible_objects)), default=0
        )
        made = yield from job.each("Varying", families, self._vary, at_once=1)
        roots = [root for group in made for root in group]
        bpy.context.view_layer.update()
        if bpy.context.area:
            assets.select([each for root in roots for each in (root, *root.children)])
            assets.frame_selection()
        assets.select(roots)
        return f"Made {counted(len(roots), 'variation')}."

    def _family(self, job: Job, asset: Asset) -> Steps[Family]:
        objects = assets.objects_of([asset])
        asked = self.source != "AUTO" or self.library
        if any(map(keys.ours, objects)) and not asked and not are_outdated(objects):
            return (yield from _from_keys(asset))
        fitted = yield from self.fit(job, asset)
        meshes = [(p, np.array([each.offsets for each in sliders])) for p, sliders in fitted.meshes]
        ranges = np.array([(each.low, each.high) for each in fitted.meshes[0][1]])
        return Family(asset, list(meshes), ranges)

    def _vary(self, family: Family) -> Steps[list[bpy.types.Object]]:
        asset, roots = family.asset, []
        objects = [snapshot.current() for snapshot, _ in family.meshes]
        members = copies.members_of(asset)
        tops = [obj for obj in members if obj.parent not in members]
        # The origin of the whole shape stays. That of a wheel or a door goes with it.
        blanks = [
            baking.blank_of(obj, offsets, obj.parent in members or len(tops) > 1)
            for obj, (_, offsets) in zip(objects, family.meshes, strict=True)
        ]
        try:
            points, moves = _probes(blanks)
            drawn = draw(points, moves, family.ranges, self.count, self.seed)
            sizes = [np.ptp(points + np.tensordot(values, moves, 1), axis=0) for values in drawn]
            pitch = np.max(sizes, axis=0)[:2] + (_PITCH - 1) * np.max(sizes)
            columns = math.ceil(math.sqrt(self.count))
            start = self._front - pitch[1] - (points[:, 1].min() + points[:, 1].max()) / 2
            home = child_collection(bpy.context.scene.collection, f"{asset.name} Variations")
            stem = asset.name.encode()[:56].decode(errors="ignore")
            names = (f"{stem}_v{number:02}" for number in itertools.count(1))
            for index, values in enumerate(drawn):
                yield None
                name = next(name for name in names if name not in bpy.data.objects)
                roots.append(baking.bake(asset, members, blanks, values, name, home))
                row, column = divmod(index, columns)
                roots[-1].location += Vector((column * pitch[0], start - row * pitch[1], 0))
            self._front -= (row + 1.5) * pitch[1]
        finally:
            bpy.data.batch_remove([blank.mesh for blank in blanks])
        return roots


CLASSES = (SHAPEKIN_OT_make_variations,)
