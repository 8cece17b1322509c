"""Parts as face sets, as materials and as objects of their own."""

import bmesh
import bpy
import numpy as np

from ..colours import part_colours
from ..jobs import Steps, slices
from ..scene.arrays import (
    Geometry,
    read_attribute,
    read_or_zeros,
    remove_attribute,
    write_attribute,
)
from ..wire.shape import UNKNOWN
from . import mesh_parts
from .existing import FACE_SET
from .store import Parts

_OUR_FACE_SETS = ".shapekin_face_set"
_OLD_SLOTS = ".shapekin_material_index"
_PART_MATERIAL = "shapekin_part"
_DELETIONS, _FEWEST_A_DELETION = 6, 10_000


def has_own_face_sets(mesh: bpy.types.Mesh) -> bool:
    sets = read_attribute(mesh, FACE_SET, "INT", "FACE")
    ours = read_or_zeros(mesh, _OUR_FACE_SETS, "INT", "FACE")
    return sets is not None and len(np.unique(sets)) > 1 and not np.array_equal(sets, ours)


def write_face_sets(mesh: bpy.types.Mesh, parts: Parts) -> None:
    """Set 1 is Blender's uncoloured one, and takes the faces without a part."""
    for name in (FACE_SET, _OUR_FACE_SETS):
        write_attribute(mesh, name, "INT", "FACE", parts.indices + 2)


def has_own_materials(obj: bpy.types.Object) -> bool:
    """Whether any face shows a material of the artist's."""
    slots = np.unique(read_or_zeros(obj.data, "material_index", "INT", "FACE"))
    shown = (obj.material_slots[int(i)].material for i in slots if i < len(obj.material_slots))
    return any(material and _PART_MATERIAL not in material for material in shown)


def write_materials(mesh: bpy.types.Mesh, parts: Parts) -> None:
    """Slots are only added, and each face's own is noted so that `clear` can give it back."""
    slots = read_or_zeros(mesh, "material_index", "INT", "FACE")
    if _OLD_SLOTS not in mesh.attributes:
        write_attribute(mesh, _OLD_SLOTS, "INT", "FACE", slots)
    if not mesh.materials and (parts.indices == UNKNOWN).any():
        mesh.materials.append(None)
    for part in np.flatnonzero(parts.used()):
        material = _material(parts.names[part])
        if material.name not in mesh.materials:
            mesh.materials.append(material)
        slots[parts.indices == part] = mesh.materials.find(material.name)
    write_attribute(mesh, "material_index", "INT", "FACE", slots)


def clear(mesh: bpy.types.Mesh) -> None:
    """Take our face sets and materials off, where the artist has not replaced them since."""
    if _OUR_FACE_SETS in mesh.attributes and not has_own_face_sets(mesh):
        remove_attribute(mesh, FACE_SET)
    old = read_attribute(mesh, _OLD_SLOTS, "INT", "FACE")
    if old is not None:
        ours = [i for i, each in enumerate(mesh.materials) if each and _PART_MATERIAL in each]
        slots = read_or_zeros(mesh, "material_index", "INT", "FACE")
        restored = np.where(np.isin(slots, ours), old, slots)
        write_attribute(mesh, "material_index", "INT", "FACE", restored)
        for index in reversed(ours):
            mesh.materials.pop(index=index)
    for name in (_OUR_FACE_SETS, _OLD_SLOTS):
        remove_attribute(mesh, name)


def part_object(obj: bpy.types.Object, faces: np.ndarray, name: str) -> Steps[bpy.types.Object]:
    """A copy with only the faces of the (P,) mask, which keeps UVs, materials and shading."""
    copy, mesh = obj.copy(), obj.data.copy()
    copy.data, copy.name, mesh.name = mesh, name, name
    mesh_parts.clear(copy)
    normals = np.empty((len(mesh.loops), 3), np.float32)
    mesh.corner_normals.foreach_get("vector", normals.ravel())
    smooth = mesh.normals_domain != "FACE"
    yield from _keep_faces(mesh, faces)
    if smooth:
        yield None
        # At the cut a vertex loses neighbours, and its normal would turn and show the seam.
        sizes = Geometry.read(obj.data).polygon_sizes
        mesh.normals_split_custom_set(normals[np.repeat(faces, sizes)])
    return copy


def _keep_faces(mesh: bpy.types.Mesh, faces: np.ndarray) -> Steps[None]:
    """Through bmesh, which alone carries vertex groups and shape keys along."""
    editable = bmesh.new()
    try:
        yield None
        editable.from_mesh(mesh)
        editable.faces.ensure_lookup_table()
        others = np.flatnonzero(~faces)
        batches = []
        # Each deletion also passes over the whole mesh, so a step is a share and not a number.
        for some in slices(len(others), max(len(faces) // _DELETIONS, _FEWEST_A_DELETION)):
            yield None
            batches.append(list(map(editable.faces.__getitem__, others[some].tolist())))
        for batch in batches:
            yield None
            bmesh.ops.delete(editable, geom=batch, context="FACES")
        yield None
        editable.to_mesh(mesh)
    finally:
        editable.free()


def _material(part: str) -> bpy.types.Material:
    for material in bpy.data.materials:
        if material.get(_PART_MATERIAL) == part and material.library is None:
            return material
    material = bpy.data.materials.new(part)
    material[_PART_MATERIAL] = part
    material.diffuse_color = colour = part_colours(bpy.context.scene, [part])[0]
    if material.node_tree is None:
        material.use_nodes = True
    shader = next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
    shader.inputs["Base Color"].default_value = colour
    return material
