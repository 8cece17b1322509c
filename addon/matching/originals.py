"""Copies of the real asset behind a source: from this file, another .blend, or a mesh file.

The library holds only bare triangles. UVs, materials and modifiers are the original's.
"""

from collections.abc import Iterator
from pathlib import Path

import bpy
import numpy as np

from ..scene import assets, building, files, placing, sources, verdicts, whereabouts
from ..sliders import keys
from ..wire.errors import InputError
from ..wire.shape import Shape

# These work near the surface, so they do the same to a fitted mesh. A Mirror or an Array doesn't.
_LOCAL_MODIFIERS = {
    *("BEVEL", "DECIMATE", "EDGE_SPLIT", "MULTIRES", "SMOOTH", "SOLIDIFY", "SUBSURF"),
    *("TRIANGULATE", "WEIGHTED_NORMAL", "WELD"),
}
Objects = list[bpy.types.Object]


def copies_of(source: str) -> Iterator[Objects]:
    """Copies of each thing that may be the asset, the likeliest first. They are in no scene."""
    if here := sources.Sources().find([source], whole_file=True).get(source):
        yield from filter(None, [_copies(assets.objects_of([here]))])
    for file, names in whereabouts.places_of(source):
        if str(file) != bpy.data.filepath:
            yield from filter(None, [_from_blend(file, names)])
    if _is_mesh_file(source):
        yield from filter(None, [_from_mesh_file(Path(source))])


def has_original(source: str) -> bool:
    """False for a generated shape, such as a starter's, of which there is no more to be had."""
    return sources.is_object(source) or sources.display_name(source) != source


def bare_copy(stored: Shape) -> Objects:
    name = sources.display_name(stored.source)
    centre = stored.vertices.mean(axis=0)
    obj = bpy.data.objects.new(
        name, building.new_mesh(name, stored.vertices - centre, stored.triangles)
    )
    obj.location = centre
    return [obj]


def discard(objects: Objects) -> None:
    """Remove copies, with the materials and images that came along for them alone."""
    meshes = {obj.data for obj in objects if obj.type == "MESH"}
    materials = {slot.material for obj in objects for slot in obj.material_slots} - {None}
    nodes = (node for each in materials if each.node_tree for node in each.node_tree.nodes)
    images = {node.image for node in nodes if node.type == "TEX_IMAGE"} - {None}
    bpy.data.batch_remove(objects)
    for blocks in (meshes, materials, images):
        bpy.data.batch_remove([block for block in blocks if not block.users])


def _is_mesh_file(source: str) -> bool:
    path = Path(source)
    # Whoever made the library chose this text, and Windows would log in to a host that it names.
    if path.drive.startswith("\\\\") and not bpy.app.online_access:
        return False
    return path.suffix.lower() in files.IMPORTERS and path.is_absolute() and path.is_file()


def _from_blend(file: Path, names: list[str]) -> Objects:
    kept: Objects = []
    with files.scratch_scene(kept):
        try:
            with bpy.data.libraries.load(str(file)) as (offered, taken):
                taken.objects = list(names) if set(names) <= set(offered.objects) else []
        except OSError:
            return []
        kept += _copies([obj for obj in taken.objects if obj and obj.type == "MESH"])
    return kept


def _from_mesh_file(path: Path) -> Objects:
    kept: Objects = []
    with files.scratch_scene(kept):
        try:
            kept += _copies(assets.objects_of([files.import_file(path)]))
        except InputError:
            return []
    return kept


def _copies(originals: Objects) -> Objects:
    """Each stands where its original is seen, with a mesh of its own, and depends on nothing."""
    if any(sources.STAND_IN in obj for obj in originals):
        return []
    home, copies = bpy.context.scene.collection, [obj.copy() for obj in originals]
    for copy in copies:
        copy.hide_viewport = copy.hide_render = copy.hide_select = False
        home.objects.link(copy)
    graph = bpy.context.evaluated_depsgraph_get()
    seen = [copy.evaluated_get(graph) for copy in copies]
    matrices = [np.array(each.matrix_world) for each in seen]
    baked = [_baked(copy, graph) if _must_bake(copy) else None for copy in copies]
    for copy, matrix, mesh in zip(copies, matrices, baked, strict=True):
        home.objects.unlink(copy)
        copy.data = mesh or copy.data.copy()
        if mesh:
            copy.modifiers.clear()
        _detach(copy)
        placing.stand_at(copy, matrix)
    for copy in copies:
        if len(keys.ours(copy)) == len(keys.ours(copies[0])):
            keys.follow(copy, copies[0])
    return copies


def _must_bake(obj: bpy.types.Object) -> bool:
    key = obj.data.shape_keys
    if key and not key.use_relative:
        return True
    return not all(each.type in _LOCAL_MODIFIERS or _only_shades(each) for each in obj.modifiers)


def _only_shades(modifier: bpy.types.Modifier) -> bool:
    group = modifier.node_group if modifier.type == "NODES" else None
    return bool(group and group.name.startswith("Smooth by Angle"))


def _baked(obj: bpy.types.Object, graph: bpy.types.Depsgraph) -> bpy.types.Mesh:
    mesh = bpy.data.meshes.new_from_object(
        obj.evaluated_get(graph), preserve_all_data_layers=True, depsgraph=graph
    )
    for name, value in obj.data.items():
        mesh[name] = value
    return mesh


def _detach(copy: bpy.types.Object) -> None:
    copy.parent, copy.show_only_shape_key = None, False
    copy.constraints.clear()
    copy.animation_data_clear()
    copy.asset_clear()
    if copy.data.shape_keys:
        copy.data.shape_keys.animation_data_clear()
    sources.forget(copy)
    copy.pop(verdicts.KEY, None)
