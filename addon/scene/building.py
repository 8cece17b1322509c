"""New objects and collections."""

import bpy
import numpy as np

from .arrays import write_attribute

NAME = "shapekin_name"
"""Custom property of the collections that we made."""


def new_mesh(name: str, positions: np.ndarray, triangles: np.ndarray) -> bpy.types.Mesh:
    """A flat-shaded mesh from (V, 3) positions and (T, 3) vertex indices."""
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(len(positions))
    write_attribute(mesh, "position", "FLOAT_VECTOR", "POINT", positions)
    if len(triangles):
        mesh.loops.add(triangles.size)
        mesh.polygons.add(len(triangles))
        mesh.polygons.foreach_set("loop_start", np.arange(0, triangles.size, 3, dtype=np.uint32))
        write_attribute(mesh, ".corner_vert", "INT", "CORNER", triangles)
        mesh.shade_flat()
    mesh.update(calc_edges=True)
    return mesh


def child_collection(parent: bpy.types.Collection, name: str) -> bpy.types.Collection:
    """The child that was made under this name, although Blender may have numbered it."""
    for child in parent.children:
        if child.get(NAME) == name:
            return child
    child = bpy.data.collections.new(name)
    child[NAME] = name
    parent.children.link(child)
    return child
