"""Cut at Borders: on a copy, split the polygons that lie across two parts."""

from dataclasses import dataclass, replace

import bmesh
import bpy
import numpy as np
from mathutils import Matrix, Vector

from ..job_operator import ShapesOperator
from ..jobs import Job, Steps, counted
from ..labels import mesh_parts, preview, store
from ..labels.mesh_parts import Prediction
from ..scene import assets, copies, verdicts
from ..scene.arrays import read_or_zeros, remove_attribute, write_attribute
from ..scene.assets import Asset, Handle
from ..scene.capture import Piece, Snapshot
from ..sliders import keys
from ..sliders.reading import capture_at_zero, read_body
from ..wire import messages
from ..wire.errors import InputError
from ..wire.results import Spots
from ..wire.shape import UNKNOWN, Labels
from . import borders
from .borders import Cell
from .skins import corner_normals

_NORMAL, _NEW_PART = "shapekin_normal", "shapekin_new_part"


@dataclass(frozen=True, eq=False)
class Plan:
    asset: Asset
    names: tuple[str, ...]
    cuts: list[tuple[Piece, dict[int, Cell]]]
    """For each object, the tree of each base polygon that is to be cut."""


def _plan(job: Job, asset: Asset, library: str) -> Steps[Plan]:
    objects = assets.objects_of([asset])
    if not any(map(store.has_parts, objects)):
        raise InputError(f'"{asset.name}" has no parts. Segment it first.')
    verdict = verdicts.read(objects[0])
    if not (library := library or (verdict.library if verdict else "")):
        raise InputError(f'No library has segmented "{asset.name}". Segment it, or choose one.')
    captured = yield from capture_at_zero(asset)
    result = (yield from job.ask(messages.Segment(library, captured.shape))).segmentation
    if (spots := result.spots) is None:
        return Plan(asset, (), [])
    polygons, first, firsts = np.full(len(spots.parts), UNKNOWN), 0, []
    for piece in captured.pieces:
        pinned = (yield from mesh_parts.read(piece)).parts.pinned
        rows, own = _spots_on(piece, spots)
        polygons[rows] = np.where(pinned[own], UNKNOWN, first + own)
        firsts.append(first)
        first += piece.base.element_count
    if not len(rows := np.flatnonzero(polygons != UNKNOWN)):
        return Plan(asset, (), [])
    axes = (yield from read_body(captured, result.labels)).axes
    columns = spots.points[rows], polygons[rows], spots.parts[rows], spots.areas[rows].astype(float)
    trees = yield from borders.plan(*columns, captured.shape.vertices, axes)
    cuts = [
        (
            piece,
            {n - first: t for n, t in trees.items() if 0 <= n - first < piece.base.element_count},
        )
        for piece, first in zip(captured.pieces, firsts, strict=True)
    ]
    return Plan(asset, result.labels.names, [(piece, own) for piece, own in cuts if own])


def _spots_on(piece: Piece, spots: Spots) -> tuple[np.ndarray, np.ndarray]:
    """Which spots lie on this object's base polygons, and on which. A modifier's images don't."""
    origins, seen = piece.mapping.element_origins, spots.polygons - piece.first_element
    rows = np.flatnonzero((seen >= 0) & (seen < len(origins)))
    rows = rows[origins[seen[rows]] != UNKNOWN]
    own, base = origins[seen[rows]], piece.base
    local = piece.local_vectors(spots.points[rows] - piece.matrix[:3, 3])
    low, high = (base.over_corners(each, base.positions)[own] for each in (np.minimum, np.maximum))
    near = abs(local - local.clip(low, high)).max(axis=1) <= 0.1 * (high - low).max(axis=1)
    return rows[near], own[near]


def _cut(obj: bpy.types.Object, matrix: Matrix, trees: dict[int, Cell]) -> np.ndarray:
    """(P,) the part of each polygon that came of a cut, and UNKNOWN for the others."""
    mesh = obj.data
    shaded = mesh.normals_domain != "FACE"
    write_attribute(mesh, _NORMAL, "FLOAT_VECTOR", "CORNER", corner_normals(mesh))
    editable = bmesh.new()
    try:
        editable.from_mesh(mesh)
        layer = editable.faces.layers.int.new(_NEW_PART)
        editable.faces.ensure_lookup_table()
        slack = 1e-5 * max(obj.dimensions.length / obj.scale.length, 1e-9)
        waiting = [([editable.faces[polygon]], cell) for polygon, cell in trees.items()]
        while waiting:
            faces, cell = waiting.pop()
            if cell.plane is None:
                for face in faces:
                    face[layer] = cell.part + 1
            elif faces:
                normal, offset = Vector(cell.plane[0]), cell.plane[1]
                across = matrix.to_3x3().transposed() @ normal
                point = across * ((offset - normal @ matrix.translation) / across.length_squared)
                edges = {edge: None for face in faces for edge in face.edges}
                corners = {vertex: None for face in faces for vertex in face.verts}
                made = bmesh.ops.bisect_plane(
                    editable,
                    geom=[*corners, *edges, *faces],
                    dist=slack,
                    plane_co=point,
                    plane_no=across.normalized(),
                )["geom"]
                faces = [each for each in made if isinstance(each, bmesh.types.BMFace)]
                for beyond, side in enumerate(cell.sides):
                    own = [
                        f
                        for f in faces
                        if ((f.calc_center_median() - point) @ across > 0) == beyond
                    ]
                    waiting.append((own, side))
        editable.to_mesh(mesh)
    finally:
        editable.free()
    parts = read_or_zeros(mesh, _NEW_PART, "INT", "FACE") - 1
    normals = read_or_zeros(mesh, _NORMAL, "FLOAT_VECTOR", "CORNER")
    for name in (_NORMAL, _NEW_PART):
        remove_attribute(mesh, name)
    if shaded:
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30
        mesh.normals_split_custom_set(normals)
    return parts


def _relabel(obj: bpy.types.Object, new: Labels) -> Steps[None]:
    snapshot = Snapshot.take(Handle.of(obj))
    old = (yield from mesh_parts.read(snapshot)).parts.with_names(new.names)
    indices = np.where(new.indices == UNKNOWN, old.indices, new.renumbered(old.names))
    # Vertices that are given no weights take them from the polygons around them.
    weights = np.zeros((len(old.names), len(snapshot.base.positions)), np.float32)
    prediction = Prediction(Labels(old.names, indices), weights, np.zeros(len(indices), bool))
    soft = bpy.context.scene.shapekin.weights == "SOFT"
    yield from mesh_parts.write_prediction(snapshot, prediction, soft, keep_manual=True)


def _carry_out(plan: Plan) -> Steps[bpy.types.Object]:
    originals = [piece.current() for piece, _ in plan.cuts]
    members, objects = copies.members_of(plan.asset), assets.objects_of([plan.asset])
    home = next((each for each in members[0].users_collection if each.library is None), None)
    if home is None or plan.asset.grouping == "COLLECTION":
        home = bpy.data.collections.new(f"{plan.asset.name}_cut")
        bpy.context.scene.collection.children.link(home)
    root, made = copies.copy_objects(members, f"{plan.asset.name}_cut", home)
    copies.hide_helpers(made, plan.asset)
    meshes: dict[bpy.types.ID, bpy.types.Mesh] = {}
    for obj in objects:
        # Objects that are not cut go on sharing a mesh among themselves.
        key = obj if obj in originals else obj.data
        made[obj].data = meshes[key] = meshes.get(key) or obj.data.copy()
        if keys.ours(made[obj]):
            keys.remove(made[obj])
    for obj, (piece, trees) in zip(originals, plan.cuts, strict=True):
        parts = _cut(made[obj], Matrix(piece.matrix.tolist()), trees)
        yield from _relabel(made[obj], Labels(plan.names, parts))
    if verdict := verdicts.read(objects[0]):
        verdicts.write([made[obj] for obj in objects], replace(verdict, straddling=0, taught=False))
    for obj in members:
        if obj.visible_get():
            obj.select_set(False)
            obj.hide_set(True)
    return root


class SHAPEKIN_OT_cut_at_borders(ShapesOperator, bpy.types.Operator):
    bl_idname = "shapekin.cut_at_borders"
    bl_label = "Cut at Borders"
    bl_description = "On a copy, split the faces that lie across two parts, and hide the original"

    def steps(self, job: Job) -> Steps[str]:
        shapes = self.assets()

        def plan(asset: Asset) -> Steps[Plan]:
            # The library that gave the shape its parts knows them best.
            segmented = verdicts.read(asset.objects[0].get())
            return _plan(job, asset, self.library if segmented else self.given("library"))

        plans = yield from job.each("Finding borders", shapes, plan)
        if not any(each.cuts for each in plans):
            return "No face lies across two parts, so there is nothing to cut."
        yield from self.begin_writing(job, return_to_mode=False)
        roots = yield from job.each("Cutting", [p for p in plans if p.cuts], _carry_out, at_once=1)
        bpy.context.view_layer.update()
        assets.select([*roots, *assets.objects_of(p.asset for p in plans if not p.cuts)])
        preview.show_result()
        faces = sum(len(trees) for each in plans for _, trees in each.cuts)
        return (
            f"Cut {counted(faces, 'face')} on copies of {counted(len(roots), 'shape')}. "
            "The originals are hidden."
        )


CLASSES = (SHAPEKIN_OT_cut_at_borders,)
