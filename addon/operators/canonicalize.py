"""Stand Upright: turn shapes into the pose of the library's own."""

from dataclasses import dataclass

import bpy
import numpy as np

from ..job_operator import ShapesOperator
from ..jobs import Job, Steps, counted, some_of
from ..scene import placing, sharing
from ..scene.assets import Asset
from ..scene.capture import Piece, capture
from ..wire import messages
from ..wire.errors import InputError


@dataclass(frozen=True, eq=False)
class Answer:
    asset: Asset
    pieces: tuple[Piece, ...]
    change: np.ndarray
    """(4, 4) rigid, in world space."""
    poor_fit: bool


def _find_pose(job: Job, asset: Asset, library: str) -> Steps[Answer]:
    """The turn is about the shape's centre, and leaves its lowest point as high as it was."""
    captured = yield from capture(asset)
    pose = yield from job.ask(messages.Canonicalize(library, captured.shape))
    change, vertices = pose.transform.copy(), captured.shape.vertices
    change[:3, 3] += np.linalg.inv(pose.transform)[:3, 3]
    change[2, 3] = vertices[:, 2].min() - (vertices @ change[2, :3]).min()
    return Answer(asset, captured.pieces, change, pose.poor_fit)


def _tops(asset: Asset) -> list[bpy.types.Object]:
    """The objects that carry the whole shape along, with its lights, cutters and rig."""
    anchor = asset.anchor.get()
    objects = {handle.get() for handle in asset.objects}
    objects |= set(anchor.all_objects) if asset.anchor.is_collection else {anchor}
    return [obj for obj in objects if objects.isdisjoint(_ancestors(obj))]


def _ancestors(obj: bpy.types.Object) -> list[bpy.types.Object]:
    return [obj.parent, *_ancestors(obj.parent)] if obj.parent else []


def _world(obj: bpy.types.Object) -> np.ndarray:
    """Blender doesn't keep the matrices of hidden objects up to date."""
    if obj.parent is None:
        return np.array(obj.matrix_basis)
    if obj.parent_type != "OBJECT":
        return np.array(obj.matrix_world)
    return _world(obj.parent) @ np.array(obj.matrix_parent_inverse @ obj.matrix_basis)


def _require_free(obj: bpy.types.Object) -> None:
    if obj.library:
        raise sharing.linked(obj)
    animation = obj.animation_data
    if any(each.enabled for each in obj.constraints) or (animation and animation.action):
        raise InputError(
            f'"{obj.name}" is animated or constrained, so it would not stay turned. '
            "Parent it to an empty, and try again."
        )


def _check(answer: Answer) -> Steps[tuple[Answer, dict[bpy.types.Object, np.ndarray]]]:
    """The objects to turn, with where they are now."""
    for piece in answer.pieces:
        obj = piece.current()
        if obj.visible_get() and not np.allclose(obj.matrix_world, piece.matrix, atol=1e-5):
            raise InputError(f'"{obj.name}" was moved while Shapekin was working. Run it again.')
        yield None
    tops = _tops(answer.asset)
    for obj in tops:
        _require_free(obj)
    return answer, {obj: _world(obj) for obj in tops}


class SHAPEKIN_OT_canonicalize(ShapesOperator, bpy.types.Operator):
    bl_idname = "shapekin.canonicalize"
    bl_label = "Stand Upright"
    bl_description = "Turn the selected shapes to stand and face as the library's shapes do"

    def steps(self, job: Job) -> Steps[str]:
        library, shapes = self.library_name(), self.assets()
        answers = yield from job.each("Posing", shapes, lambda each: _find_pose(job, each, library))
        yield from self.begin_writing(job)
        checked = yield from job.each("Turning", answers, _check, at_once=1)
        goals = {obj: a.change @ world for a, worlds in checked for obj, world in worlds.items()}
        # Parents first: one shape may be another's child.
        for obj in sorted(goals, key=lambda obj: len(_ancestors(obj))):
            world = _world(obj)
            placing.move(obj, world, goals[obj] @ np.linalg.pinv(world))
        if poor := [answer.asset.name for answer, _ in checked if answer.poor_fit]:
            job.problems.append(f"Unlike the library's shapes, so check the pose: {some_of(poor)}.")
        return f"Turned {counted(len(checked), 'shape')}."


CLASSES = (SHAPEKIN_OT_canonicalize,)
