"""Add Sliders: shape keys that vary the artist's own meshes."""

import bpy
from bpy.props import BoolProperty

from ..job_operator import ONCE, single_user_property
from ..jobs import Job, Steps, counted, some_of
from ..scene import sharing
from ..scene.assets import Asset
from ..wire.errors import InputError
from . import keys
from .fitting import Fitted, FittingOperator, motions_of, origins


def _needing_copies(objects: list[bpy.types.Object]) -> list[bpy.types.Object]:
    """Duplicates of a whole shape can share sliders. The four wheels of one car can't."""
    several = len(objects) > 1
    return [
        obj for obj in objects if sharing.is_linked(obj) or (several and sharing.is_shared(obj))
    ]


def _require_usable(obj: bpy.types.Object) -> None:
    if sharing.is_linked(obj) and not sharing.can_own_mesh(obj):
        sharing.require_local(obj)
    if obj.data.shape_keys and not obj.data.shape_keys.use_relative:
        raise InputError(f'"{obj.name}" has absolute shape keys. Make them Relative first.')


class SHAPEKIN_OT_add_sliders(FittingOperator, bpy.types.Operator):
    bl_idname = "shapekin.add_sliders"
    bl_label = "Add Sliders"

    make_single_user: single_user_property()
    replace_edited: BoolProperty(
        name="Replace Edited",
        description="Also replace sliders that you have sculpted",
        options=ONCE,
    )

    @classmethod
    def description(
        cls, context: bpy.types.Context, properties: bpy.types.OperatorProperties
    ) -> str:
        if properties.source == "PARTS":
            return "Give the selected meshes shape keys for each part's width, length and height"
        return "Give the selected meshes shape keys that vary them as the library's shapes vary"

    def steps(self, job: Job) -> Steps[str]:
        answers = yield from job.each("Fitting", self.assets(), lambda asset: self.fit(job, asset))
        yield from self.begin_writing(job)
        shared: list[Asset] = []
        edited: list[Asset] = []
        written: set[bpy.types.Mesh] = set()

        def write(answer: Fitted) -> Steps[Fitted | None]:
            objects = []
            for piece, _ in answer.meshes:
                objects.append(piece.current())
                _require_usable(objects[-1])
                yield None
            copies = _needing_copies(objects)
            if copies and not self.make_single_user:
                shared.append(answer.asset)
                return None
            if not self.replace_edited and any(map(keys.were_edited, objects)):
                edited.append(answer.asset)
                return None
            objects = [sharing.own_mesh(obj) if obj in copies else obj for obj in objects]
            for obj, (_, sliders) in zip(objects, answer.meshes, strict=True):
                if obj.data not in written:
                    written.add(obj.data)
                    yield from keys.write(obj, sliders)
                    keys.follow(obj, objects[0])
                    obj.data.shape_keys[keys.MOTIONS] = motions_of([obj])
                if obj.show_only_shape_key:
                    job.problems.append(f'"{obj.name}" has a shape key pinned. Unpin it to slide.')
            return answer

        done = list(filter(None, (yield from job.each("Writing", answers, write, at_once=1))))
        self._ask(job, shared, edited)
        if job.question and not done:
            return "No sliders were added yet. See the question at the top of the Shapekin tab."
        return f"Added sliders to {counted(len(done), 'shape')}{origins(done)}."

    def _ask(self, job: Job, shared: list[Asset], edited: list[Asset]) -> None:
        """One question at a time: the second comes up when the first has been answered."""
        if shared:
            text = f"{_who(shared)}: sliders need meshes that are not shared or linked."
            self.ask_artist(job, text, "Make Single-User", shared + edited, make_single_user=True)
        elif edited:
            text = (
                f"{_who(edited)}: the earlier sliders were edited. Rename any that you want kept."
            )
            self.ask_artist(job, text, "Replace Sliders", edited, replace_edited=True)


def _who(shapes: list[Asset]) -> str:
    return some_of([asset.name for asset in shapes])


CLASSES = (SHAPEKIN_OT_add_sliders,)
