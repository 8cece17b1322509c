"""From a shape's objects to their sliders, for Add Sliders and Make Variations."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import bpy
import numpy as np
from bpy.props import EnumProperty

from ..job_operator import ONCE, ShapesOperator
from ..jobs import Job, Steps
from ..labels import store
from ..scene.assets import Asset
from ..scene.capture import Capture, Piece
from ..wire import messages
from ..wire.errors import InputError, LibraryError
from ..wire.results import POOR_FIT, Sliders
from . import keys, limits
from .holding import hold
from .learnt import learnt_moves
from .library_choice import library_for
from .proportions import part_moves
from .reading import capture_at_zero, read_body

SOURCES = (
    ("AUTO", "Automatic", "A library that knows such shapes, or else the parts"),
    ("LIBRARY", "Library", "The library, even if the shape is unlike its members"),
    ("PARTS", "Parts", "The width, length and height of each part. It needs no server"),
)


@dataclass(frozen=True)
class Fitted:
    asset: Asset
    meshes: list[tuple[Piece, list[keys.Slider]]]
    """With offsets in each object's own space."""
    library: str
    """Empty if the sliders are the parts' own."""


def motions_of(objects: Iterable[bpy.types.Object]) -> str:
    """What the artist has chosen for these objects' parts, as JSON."""
    names = {name for obj in objects for name in store.names(obj.data)}
    chosen = (part for part in bpy.context.scene.shapekin.parts if part.motion != "AUTO")
    return json.dumps({p.name: p.motion for p in chosen if p.name in names}, sort_keys=True)


def are_outdated(objects: list[bpy.types.Object]) -> bool:
    """Whether a part has been locked, freed or made rigid since the shape's sliders were made."""
    made = ((obj.data.shape_keys.get(keys.MOTIONS), obj) for obj in filter(keys.ours, objects))
    return any(then not in (None, motions_of([obj])) for then, obj in made)


def origins(fits: list[Fitted]) -> str:
    """The end of a sentence, which says where the sliders came from."""
    names = sorted({fit.library or "the parts' sizes" for fit in fits})
    return f", from {' and '.join(names)}" if names else ""


class FittingOperator(ShapesOperator):
    source: EnumProperty(name="Sliders From", items=SOURCES, options=ONCE)

    def fit(self, job: Job, asset: Asset) -> Steps[Fitted]:
        captured = yield from capture_at_zero(asset)
        motions = motions_of(handle.get() for handle in asset.objects)
        body = yield from read_body(captured)
        library, reply = yield from self._learnt(job, captured)
        held = yield from hold(body, json.loads(motions))
        sliders = []
        if reply:
            sliders = yield from limits.lay(
                body, held, (yield from learnt_moves(body, held, reply))
            )
        if not sliders and self.source != "LIBRARY":
            library, moves = "", (yield from part_moves(body, held))
            sliders = yield from limits.lay(body, held, moves)
        if not sliders:
            raise InputError(
                f'Nothing of "{asset.name}" is free to change. Let one of its parts stretch.'
                if held.fixed or not reply
                else f'The shapes of {library} that resemble "{asset.name}" are all alike, so '
                "there is nothing to slide between. Learn from more shapes."
            )
        meshes = []
        for piece in captured.pieces:
            meshes.append((piece, (yield from _for_piece(piece, sliders))))
        return Fitted(asset, meshes, library)

    def _learnt(self, job: Job, captured: Capture) -> Steps[tuple[str, Sliders | None]]:
        """The library's answer, unless it has none that suits the shape."""
        library = self.given("library")
        if self.source == "LIBRARY":
            library = library or (yield from library_for(job, captured))
            return library, (yield from job.ask(messages.GetSliders(library, captured.shape)))
        if self.source == "AUTO":
            # A library that the artist chose must exist. One that we choose need not.
            with suppress(*([] if library else [LibraryError])):
                library = library or (yield from library_for(job, captured))
                if (yield from job.ask(messages.GetInfo(library))).dimensions:
                    reply = yield from job.ask(messages.GetSliders(library, captured.shape))
                    if reply.fit >= POOR_FIT:
                        return library, reply
        return "", None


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
