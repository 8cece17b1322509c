"""Run as a script: imports FOLDER/ours.{ply,glb} into Blender, and exports a scene of its own.

What Blender saw goes to FOLDER/seen.json.
"""

import json
import sys
from pathlib import Path

import bpy


def describe(item):
    mesh = item.evaluated_get(bpy.context.evaluated_depsgraph_get()).to_mesh()
    mesh.transform(item.matrix_world)
    return {
        "parent": item.parent and item.parent.name,
        "polygons": [list(polygon.vertices) for polygon in mesh.polygons],
        "area": sum(polygon.area for polygon in mesh.polygons),
        "colours": len({tuple(v.color) for layer in mesh.color_attributes for v in layer.data}),
    }


def meshes():
    return {item.name: describe(item) for item in bpy.data.objects if item.type == "MESH"}


def build_scene():
    """A concave star, and under it two objects that share one mesh, one of them mirrored."""
    bpy.ops.mesh.primitive_circle_add(vertices=10, fill_type="NGON", rotation=(1, 2, 3))
    seat = bpy.context.object
    seat.name = "seat"
    for vertex in list(seat.data.vertices)[::2]:
        vertex.co *= 0.3
    bpy.ops.mesh.primitive_cube_add(location=(3, 0, 0), rotation=(0.5, 0, 0))
    leg = bpy.context.object
    leg.name, leg.parent, leg.scale = "leg", seat, (1, 2, 3)
    twin = leg.copy()
    twin.location, twin.scale = (-3, 0, 0), (-1, 1, 1)
    bpy.context.collection.objects.link(twin)


folder, seen = Path(sys.argv[1]), {}
for kind, load in {"ply": bpy.ops.wm.ply_import, "glb": bpy.ops.import_scene.gltf}.items():
    bpy.ops.wm.read_factory_settings(use_empty=True)
    load(filepath=str(folder / f"ours.{kind}"))
    seen[kind] = meshes()

bpy.ops.wm.read_factory_settings(use_empty=True)
build_scene()
bpy.ops.wm.obj_export(filepath=str(folder / "theirs.obj"))
bpy.ops.wm.ply_export(filepath=str(folder / "theirs.ply"))
bpy.ops.wm.stl_export(filepath=str(folder / "theirs.stl"))
bpy.ops.export_scene.gltf(filepath=str(folder / "theirs.glb"))
bpy.ops.export_scene.gltf(filepath=str(folder / "theirs.gltf"), export_format="GLTF_SEPARATE")
seen["scene"] = meshes()
(folder / "seen.json").write_text(json.dumps(seen))
