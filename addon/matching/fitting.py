"""One candidate as objects: a copy of its asset in the scan's place, with the fit and the parts."""

from dataclasses import dataclass
from pathlib import PurePath

import bpy
import numpy as np

from ..jobs import Job, Steps, slices
from ..labels import mesh_parts, store
from ..labels.mesh_parts import Prediction
from ..scene import modifiers, placing, sources
from ..scene.assets import Asset, Handle
from ..scene.building import child_collection
from ..scene.capture import Capture, Snapshot, capture
from ..sliders import keys
from ..wire import messages
from ..wire.errors import InputError
from ..wire.lattice import Lattice
from ..wire.shape import Labels, Shape
from . import frames, originals, records
from .records import Candidate, Record

COLLECTION = "Matches"
FIT = "shapekin_fit"
"""Custom property of a copy: the name of its shape key, as the asset may have a "Fit" already."""
_VERTICES_A_STEP = 25_000


@dataclass(frozen=True, eq=False)
class Choice:
    """All that the server has to say before the scene is changed."""

    record: Record
    stored: Shape
    """The library's copy of the chosen asset."""
    labels: Labels | None

    @property
    def candidate(self) -> Candidate:
        return self.record.candidates[self.record.chosen]


def prepare(job: Job, record: Record, stored: Shape | None = None) -> Steps[Choice]:
    library, source = (chosen := record.candidates[record.chosen]).library, chosen.source
    stored = stored or (yield from job.ask(messages.GetMemberShape(library, source)))
    if not (yield from job.ask(messages.GetInfo(library))).parts:
        return Choice(record, stored, None)
    reply = yield from job.ask(messages.Segment(library, stored))
    return Choice(record, stored, reply.segmentation.labels)


def place(job: Job, choice: Choice) -> Steps[bpy.types.Object]:
    """Returns the root: the mesh itself, or an empty over an asset of several."""
    home = child_collection(bpy.context.scene.collection, COLLECTION)
    copies, captured, frame = yield from _best_copy(job, choice.stored, home)
    if choice.labels and not any(_has_parts(obj, choice.labels) for obj in copies):
        yield from _write_parts(captured, choice.stored, choice.labels, frame)
    candidate, name = choice.candidate, _name(choice.stored.source)
    for obj in copies:
        to_stored = frame @ np.array(obj.matrix_basis)
        yield from _add_fit(obj, to_stored, candidate.lattice)
        placing.stand_at(obj, candidate.transform @ to_stored)
    root = copies[0] if len(copies) == 1 else _gather(copies, choice, home)
    root.name = f"{name} Match"
    yield None
    records.write(root, choice.record)
    return root


def fit_key(obj: bpy.types.Object) -> bpy.types.ShapeKey | None:
    key = obj.data.shape_keys if obj.type == "MESH" else None
    return key.key_blocks.get(obj.get(FIT, "")) if key else None


def _name(source: str) -> str:
    name = sources.display_name(source)
    return name if sources.is_object(source) else PurePath(name).stem


def _best_copy(
    job: Job, stored: Shape, home: bpy.types.Collection
) -> Steps[tuple[list[bpy.types.Object], Capture, np.ndarray]]:
    """Copies, what is seen of them, and the (4, 4) map from that to the stored shape."""
    trouble = "was not found. Open its file once, or add it to the library again"
    for copies in originals.copies_of(stored.source):
        trouble = "has changed since the library read it. Add it to the library again"
        try:
            captured = yield from _link_and_read(copies, home)
        except InputError:
            originals.discard(copies)
            continue
        for relate in (frames.by_vertices, frames.by_outline):
            if (frame := relate(captured.shape, stored)) is not None:
                return copies, captured, frame
        originals.discard(copies)
    if originals.has_original(stored.source):
        job.problems.append(
            f'This copy has no UVs or materials: "{sources.display_name(stored.source)}" {trouble}.'
        )
    copies = originals.bare_copy(stored)
    return copies, (yield from _link_and_read(copies, home)), np.eye(4)


def _link_and_read(copies: list[bpy.types.Object], home: bpy.types.Collection) -> Steps[Capture]:
    for obj in copies:
        obj.pop(records.KEY, None)
        home.objects.link(obj)
    handles = tuple(map(Handle.of, copies))
    yield None
    return (yield from capture(Asset(handles[0], handles, "SELECTION")))


def _has_parts(obj: bpy.types.Object, labels: Labels) -> bool:
    """The asset's own labels, whether ours or plain groups, are better than any guess."""
    return store.has_parts(obj) or not set(labels.names).isdisjoint(obj.vertex_groups.keys())


def _stored_elements(shape: Shape, stored: Shape, frame: np.ndarray) -> Steps[np.ndarray]:
    """(P,) the stored element that each of the shape's is, or else lies nearest to."""
    # The corners are in the other order in a mirrored object.
    if not shape.is_cloud and np.array_equal(shape.triangles.sum(1), stored.triangles.sum(1)):
        elements = np.empty(shape.element_count, np.int32)
        elements[shape.triangle_polygons] = stored.triangle_polygons
        return elements
    centres = frames.moved(frame, frames.element_centres(shape))
    yield None
    return (yield from modifiers.nearest(centres, frames.element_centres(stored)))


def _write_parts(
    captured: Capture, stored: Shape, labels: Labels, frame: np.ndarray
) -> Steps[None]:
    yield None
    indices = labels.indices[(yield from _stored_elements(captured.shape, stored, frame))]
    for piece in captured.pieces:
        own = Labels(labels.names, piece.on_elements(indices))
        # Vertices without weights get those of the polygons around them.
        weights = np.zeros((len(own.names), len(piece.base.positions)), np.float32)
        prediction = Prediction(own, weights, np.zeros(len(own.indices), bool))
        snapshot = Snapshot(piece.handle, piece.base)
        yield from mesh_parts.write_prediction(snapshot, prediction, soft=False, keep_manual=False)


def _add_fit(obj: bpy.types.Object, to_stored: np.ndarray, lattice: Lattice) -> Steps[None]:
    if not obj.data.shape_keys:
        obj.shape_key_add(name="Basis", from_mix=False)
    points = keys.points_of(obj.data.shape_keys.reference_key)
    to_local = np.linalg.pinv(to_stored[:3, :3])
    for some in slices(len(points), _VERTICES_A_STEP):
        yield None
        points[some] += lattice.displacements(frames.moved(to_stored, points[some])) @ to_local.T
    block = obj.shape_key_add(name="Fit", from_mix=False)
    block.points.foreach_set("co", points.ravel())
    block.value, obj[FIT] = 1.0, block.name
    obj.data.update()


def _gather(
    copies: list[bpy.types.Object], choice: Choice, home: bpy.types.Collection
) -> bpy.types.Object:
    """One empty moves the pieces, and the first piece's Fit drives the others'."""
    root = bpy.data.objects.new("Match", None)
    home.objects.link(root)
    vertices, transform = choice.stored.vertices, choice.candidate.transform
    root.location = frames.moved(transform, vertices.mean(axis=0))
    root.empty_display_size = np.linalg.norm(transform[:3, :3] @ np.ptp(vertices, axis=0)) / 4
    for obj in copies:
        obj.parent = root
        obj.matrix_parent_inverse.identity()
        obj.location -= root.location
    for obj in copies[1:]:
        keys.drive(fit_key(obj), fit_key(copies[0]))
    return root
