"""Add Sliders: a prototype's basis as shape keys on the artist's own meshes."""

from dataclasses import dataclass, replace

import bpy
import numpy as np
from bpy.props import BoolProperty

from ..job_operator import ONCE, ShapesOperator, single_user_property
from ..jobs import Job, Steps, counted
from ..scene import sharing
from ..scene.assets import Asset
from ..scene.capture import Capture, Piece, capture
from ..wire import messages
from ..wire.errors import InputError
from ..wire.results import Sliders
from . import keys
from .library_choice import library_for

# As shares of the shape's size.
_FEET, _FREE_ABOVE, _LEAST_TRAVEL = 0.01, 0.25, 0.005


@dataclass(frozen=True)
class Answer:
    asset: Asset
    meshes: list[tuple[Piece, list[keys.Slider]]]
    """With offsets in each object's own space."""


def _capture_at_zero(asset: Asset) -> Steps[Capture]:
    """Earlier sliders are muted only within a step, so the artist never sees it."""
    steps = capture(asset)
    while True:
        with keys.muted([handle.get() for handle in asset.objects]):
            try:
                signal = next(steps)
            except StopIteration as stop:
                return stop.value
        yield signal


def _mirror_seams(obj: bpy.types.Object, points: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each plane of a Mirror modifier, its normal and which of the (V, 3) points lie in it."""
    seams = []
    for mirror in (each for each in obj.modifiers if each.type == "MIRROR"):
        to_mirror = np.eye(4)
        if mirror.mirror_object:
            to_mirror = np.array(
                mirror.mirror_object.matrix_world.inverted_safe() @ obj.matrix_world
            )
        for plane in to_mirror[np.flatnonzero(mirror.use_axis)]:
            plane = plane / (np.linalg.norm(plane[:3]) or 1)
            seams.append((plane[:3], abs(points @ plane[:3] + plane[3]) <= mirror.merge_threshold))
    return seams


def _for_piece(piece: Piece, sliders: list[keys.Slider]) -> Steps[list[keys.Slider]]:
    seams = _mirror_seams(piece.handle.get(), piece.base.positions)
    local = []
    for slider in sliders:
        yield None
        offsets = piece.local_vectors(piece.on_vertices(slider.offsets))
        # A vertex that left the mirror's plane would tear the mesh open.
        for normal, seam in seams:
            offsets[seam] -= np.outer(offsets[seam] @ normal, normal)
        local.append(replace(slider, offsets=offsets))
    return local


def _worth_having(vertices: np.ndarray, reply: Sliders) -> Steps[list[keys.Slider]]:
    """The sliders that visibly do something, changed so that the shape stays on the floor."""
    sizes = np.array([np.ptp(column) for column in vertices.T])
    heights = (vertices[:, 2] - vertices[:, 2].min()) / (sizes[2] or 1)
    feet, freedom = heights < _FEET, np.minimum(heights / _FREE_ABOVE, 1)
    sliders = []
    for field, ends in zip(reply.displacements, reply.ranges, strict=True):
        yield None
        if abs(field).max() * np.ptp(ends) > _LEAST_TRAVEL * sizes.max():
            standing = field.copy()
            standing[:, 2] = (field[:, 2] - field[feet, 2].mean()) * freedom
            sliders += keys.unit_sliders(standing[None], ends[None])
    return sliders


def _fit(job: Job, asset: Asset, library: str) -> Steps[Answer]:
    captured = yield from _capture_at_zero(asset)
    library = library or (yield from library_for(job, captured))
    reply = yield from job.ask(messages.GetSliders(library, captured.shape))
    sliders = yield from _worth_having(captured.shape.vertices, reply)
    if not sliders:
        raise InputError(
            f'The shapes of {library} that resemble "{asset.name}" are all alike, so there is '
            "nothing to slide between. Learn from more shapes."
        )
    meshes = []
    for piece in captured.pieces:
        meshes.append((piece, (yield from _for_piece(piece, sliders))))
    return Answer(asset, meshes)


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


class SHAPEKIN_OT_add_sliders(ShapesOperator, bpy.types.Operator):
    bl_idname = "shapekin.add_sliders"
    bl_label = "Add Sliders"
    bl_description = (
        "Give the selected meshes shape keys that vary them as the library's shapes vary"
    )

    make_single_user: single_user_property()
    replace_edited: BoolProperty(
        name="Replace Edited",
        description="Also replace sliders that you have sculpted",
        options=ONCE,
    )

    def steps(self, job: Job) -> Steps[str]:
        library = self.given("library")
        answers = yield from job.each("Fitting", self.assets(), lambda a: _fit(job, a, library))
        yield from self.begin_writing(job)
        shared: list[Asset] = []
        edited: list[Asset] = []
        written: set[bpy.types.Mesh] = set()

        def write(answer: Answer) -> Steps[bool]:
            objects = []
            for piece, _ in answer.meshes:
                objects.append(piece.current())
                _require_usable(objects[-1])
                yield None
            copies = _needing_copies(objects)
            if copies and not self.make_single_user:
                shared.append(answer.asset)
                return False
            if not self.replace_edited and any(map(keys.were_edited, objects)):
                edited.append(answer.asset)
                return False
            objects = [sharing.own_mesh(obj) if obj in copies else obj for obj in objects]
            for obj, (_, sliders) in zip(objects, answer.meshes, strict=True):
                if obj.data not in written:
                    written.add(obj.data)
                    yield from keys.write(obj, sliders)
                    keys.follow(obj, objects[0])
                if obj.show_only_shape_key:
                    job.problems.append(f'"{obj.name}" has a shape key pinned. Unpin it to slide.')
            return True

        count = sum((yield from job.each("Writing", answers, write, at_once=1)))
        self._ask(job, shared, edited)
        return f"Added sliders to {counted(count, 'shape')}."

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
    others = f" and {counted(len(shapes) - 1, 'other')}" if shapes[1:] else ""
    return f'"{shapes[0].name}"{others}'


CLASSES = (SHAPEKIN_OT_add_sliders,)
