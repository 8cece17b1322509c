"""A shape rebuilt as its parts, in a scratch scene, under exactly the names that the file needs."""

import itertools
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import bpy
import numpy as np

from ..scene import modifiers
from ..scene.arrays import base_mesh
from ..scene.capture import Capture
from ..wire.pieces import UNLABELLED, nodes_of
from ..wire.shape import Labels
from .skins import Skin, join

Names = dict[bpy.types.ID, str]

_NAME_BYTES = 63
_DRAFT = "shapekin_draft"
_COLLECTIONS = {"OBJECT": "objects", "MESH": "meshes", "MATERIAL": "materials"}


@dataclass(frozen=True, eq=False)
class Model:
    """A shape in the file's frame, whose origin is the shape's own."""

    name: str
    skins: list[Skin]
    """One for each object. Together they have the polygons that the labels are for."""
    labels: Labels
    vertices: np.ndarray
    triangles: np.ndarray
    triangle_polygons: np.ndarray
    origins: list[np.ndarray]
    """Of each object."""


def model_of(captured: Capture, labels: Labels, turn: np.ndarray) -> Model:
    shape, frame = captured.shape, np.eye(4)
    frame[:3, :3], frame[:3, 3] = turn, -turn @ _origin(captured)
    skins = []
    for piece in captured.pieces:
        obj = piece.handle.get()
        with modifiers.seen_mesh(obj) as mesh:
            skin = Skin.read(mesh, obj)
        if not len(skin.sizes):  # Its modifiers left only instances, so the base mesh was captured.
            with base_mesh(obj) as mesh:
                skin = Skin.read(mesh, obj)
        skins.append(skin.transformed(frame @ piece.matrix))
    return Model(
        captured.asset.name,
        skins,
        labels,
        shape.vertices @ turn.T + frame[:3, 3],
        shape.triangles,
        shape.triangle_polygons,
        [(frame @ piece.matrix)[:3, 3] for piece in captured.pieces],
    )


def stage_objects(model: Model, every_piece: bool) -> Names:
    """An empty with a child for each part."""
    parts = model.labels.indices[model.triangle_polygons]
    objects = np.arange(len(model.skins)).repeat([len(skin.positions) for skin in model.skins])
    nodes = nodes_of(
        model.vertices, model.triangles, parts, model.labels.names, every_piece, objects
    )
    owners = np.empty(len(model.labels.indices), int)
    for number, node in enumerate(nodes):
        owners[model.triangle_polygons[node.triangles]] = number
    owned = np.split(owners, np.cumsum([len(skin.sizes) for skin in model.skins[:-1]], dtype=int))
    root = _add(None)
    names: Names = {}
    for number, node in enumerate(nodes):
        shares = {index: mask for index, own in enumerate(owned) if (mask := own == number).any()}
        pivot = node.pivot
        if not node.is_wheel:
            pivot = _artists_pivot(model, shares, pivot) if number else np.zeros(3)
        skin = join([model.skins[index].among(mask) for index, mask in shares.items()])
        obj = _add(skin.to_mesh(_DRAFT, pivot))
        obj.parent, obj.location = root, pivot
        names[obj] = names[obj.data] = node.name
    return names | {root: model.name}


def stage_slots(model: Model) -> Names:
    """One object. Each part gets its own copy of every material on it, named after the part."""
    skin, part_names = join(model.skins), (*model.labels.names, UNLABELLED)
    pairs = list(zip(model.labels.indices.tolist(), skin.materials, strict=True))
    slots = {
        (part, material): material.copy() if material else bpy.data.materials.new(_DRAFT)
        for part, material in dict.fromkeys(pairs)
    }
    counts = Counter(part for part, _ in slots)
    names = {
        copy: part_names[part] + (f"_{material.name}" if counts[part] > 1 and material else "")
        for (part, material), copy in slots.items()
    }
    skin = replace(skin, materials=np.fromiter((slots[pair] for pair in pairs), object))
    obj = _add(skin.to_mesh(_DRAFT, np.zeros(3)))
    return names | {obj: model.name, obj.data: model.name}


@contextmanager
def named(names: Names) -> Iterator[None]:
    """Blender would call a second "body" "body.001". So the artist's own lends its name a while."""
    lenders: dict[bpy.types.ID, str] = {}
    try:
        for block, wanted in names.items():
            stem = wanted.encode()[: _NAME_BYTES - 3].decode(errors="ignore")
            whole = len(wanted.encode()) <= _NAME_BYTES
            tries = itertools.chain([wanted] * whole, (f"{stem}_{n}" for n in itertools.count(1)))
            kin = getattr(bpy.data, _COLLECTIONS[block.id_type])
            name = next(
                name for name in tries if kin.get((name, None)) not in names.keys() - {block}
            )
            if (lender := kin.get((name, None))) and lender != block:
                lenders[lender], lender.name = name, _DRAFT
            block.name = name
        yield
    finally:
        for block in names:
            block.name = _DRAFT
        for lender, name in lenders.items():
            lender.name = name


def _add(mesh: bpy.types.Mesh | None) -> bpy.types.Object:
    obj = bpy.data.objects.new(_DRAFT, mesh)
    bpy.context.scene.collection.objects.link(obj)
    return obj


def _origin(captured: Capture) -> np.ndarray:
    """The artist's origin for the shape, or the floor under its middle if that lies far off."""
    anchor = captured.asset.anchor.get()
    low, high = captured.shape.vertices.min(axis=0), captured.shape.vertices.max(axis=0)
    if captured.asset.grouping in ("HIERARCHY", "OBJECT"):
        origin = np.array(anchor.matrix_world.translation, float)
        if abs(origin - origin.clip(low, high)).max() <= 0.25 * (high - low).max():
            return origin
    return np.append((low + high)[:2] / 2, low[2])


def _artists_pivot(model: Model, shares: dict[int, np.ndarray], joint: np.ndarray) -> np.ndarray:
    """A part that is one whole object keeps its origin, such as a hinge, if that is near."""
    [(index, mask), *others] = shares.items()
    origin, positions = model.origins[index], model.skins[index].positions
    low, high = positions.min(axis=0), positions.max(axis=0)
    near = abs(origin - origin.clip(low, high)).max() <= 0.05 * (high - low).max()
    # Objects whose transforms were applied all have the shape's origin.
    return origin if mask.all() and not others and near and abs(origin).max() > 1e-6 else joint
