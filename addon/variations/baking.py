"""One variation: a copy of the shape whose meshes have the sliders' moves built in.

Letters: D sliders, V vertices.
"""

from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ..scene import copies
from ..scene.arrays import read_or_zeros
from ..scene.assets import Asset
from ..sliders import keys

_SAME = 1e-5
"""Of a mesh's size. Closer meshes than this count as one."""


@dataclass(frozen=True, eq=False)
class Blank:
    """What the variations of one object are made from."""

    obj: bpy.types.Object
    mesh: bpy.types.Mesh
    """Without shape keys."""
    positions: np.ndarray
    """(V, 3)."""
    offsets: np.ndarray
    """(D, V, 3)."""
    carried: np.ndarray
    """(D, 3) how far the sliders carry the object's origin, in its own space."""


def blank_of(obj: bpy.types.Object, offsets: np.ndarray, has_own_origin: bool) -> Blank:
    """The artist's own shape keys are baked as they are set. The caller removes the mesh."""
    holder = bpy.data.objects.new(obj.name, mesh := obj.data.copy())
    positions = read_or_zeros(mesh, "position", "FLOAT_VECTOR", "POINT")
    if mesh.shape_keys:
        for block in keys.ours(holder):
            block.mute = True
        positions = keys.points_of(holder.shape_key_add(from_mix=True))
        holder.shape_key_clear()
    bpy.data.objects.remove(holder)
    carried = np.zeros((len(offsets), 3))
    # A Mirror or a Screw modifier works from the origin.
    if has_own_origin and not any(each.type in ("MIRROR", "SCREW") for each in obj.modifiers):
        carried = _at(np.zeros(3), positions, offsets)
    return Blank(obj, mesh, positions, offsets, carried)


def bake(
    asset: Asset,
    members: list[bpy.types.Object],
    blanks: list[Blank],
    values: np.ndarray,
    name: str,
    home: bpy.types.Collection,
) -> bpy.types.Object:
    """Returns the copy's root. Objects that shared a mesh, and still can, do."""
    root, made = copies.copy_objects(members, name, home)
    copies.hide_helpers(made, asset)
    baked: dict[bpy.types.Mesh, list[tuple[np.ndarray, bpy.types.Mesh]]] = {}
    for blank in blanks:
        copy, shift = made[blank.obj], values @ blank.carried
        moves = np.tensordot(values.astype(np.float32), blank.offsets, 1)
        positions = blank.positions + moves - shift.astype(np.float32)
        earlier, slack = baked.setdefault(blank.obj.data, []), _SAME * np.ptp(positions)
        twins = (mesh for points, mesh in earlier if abs(points - positions).max() <= slack)
        if (mesh := next(twins, None)) is None:
            mesh = blank.mesh.copy()
            mesh.name = copy.name
            keys.place_vertices(mesh, positions)
            earlier.append((positions, mesh))
        copy.data = mesh
        _shift_origin(copy, shift, [made[obj] for obj in members if obj.parent == blank.obj])
    for obj in members:
        if obj.type != "MESH" and not any(_leans_on(other, obj) for other in members):
            _carry(made[obj], obj, blanks, values)
    return root


def _at(point: np.ndarray, positions: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(D, 3) the moves at a point, by the affine maps that are closest to the mesh's."""
    step = 1 + len(positions) // 2000
    middle = positions.mean(axis=0, dtype=np.float64)
    arms = np.column_stack([positions[::step] - middle, np.ones(len(positions[::step]))])
    return np.append(point - middle, 1) @ np.linalg.pinv(arms, rcond=1e-5) @ offsets[:, ::step]


def _shift_origin(
    copy: bpy.types.Object, shift: np.ndarray, children: list[bpy.types.Object]
) -> None:
    copy.location += copy.matrix_basis.to_3x3() @ Vector(shift)
    for child in children:
        child.matrix_parent_inverse = Matrix.Translation(-shift) @ child.matrix_parent_inverse


def _leans_on(obj: bpy.types.Object, other: bpy.types.Object) -> bool:
    targets = (
        getattr(modifier, name, None)
        for modifier in obj.modifiers
        for name in ("object", "mirror_object", "offset_object")
    )
    return obj.parent == other or other in targets


def _carry(
    copy: bpy.types.Object, marker: bpy.types.Object, blanks: list[Blank], values: np.ndarray
) -> None:
    """A socket or a lamp goes with the nearest vertex."""
    best, shift = np.inf, Vector()
    for blank in blanks:
        matrix = np.array(blank.obj.matrix_world)
        arms = blank.positions @ matrix[:3, :3].T + matrix[:3, 3] - marker.matrix_world.translation
        distances = np.einsum("vx,vx->v", arms, arms)
        if distances[nearest := distances.argmin()] < best:
            best, shift = distances[nearest], matrix[:3, :3] @ (values @ blank.offsets[:, nearest])
    inherited = marker.matrix_world @ marker.matrix_basis.inverted_safe()
    copy.location += inherited.to_3x3().inverted_safe() @ Vector(shift)
