"""The parts as a colour attribute, and showing it in Solid view."""

import bpy
import numpy as np

from ..colours import UNLABELLED, part_colours
from ..scene.arrays import Geometry, remove_attribute, write_attribute
from . import store
from .store import Parts

COLOUR = "shapekin_colour"
_ARTISTS_COLOUR = "shapekin_active_colour"
"""Custom property of the mesh: the colour attribute that was active before the preview."""


def paint(mesh: bpy.types.Mesh, geometry: Geometry, parts: Parts) -> None:
    used = np.flatnonzero(parts.used())
    table = np.full((len(parts.names) + 1, 4), UNLABELLED, np.float32)
    table[used] = part_colours(bpy.context.scene, [parts.names[part] for part in used])[:-1]
    if geometry.is_cloud:
        domain, indices = "POINT", parts.indices
    else:
        domain, indices = "CORNER", np.repeat(parts.indices, geometry.polygon_sizes)
    # Blender would make a first colour attribute the one that renders and exports.
    rendered = mesh.color_attributes.default_color_name
    write_attribute(mesh, COLOUR, "FLOAT_COLOR", domain, table.take(indices, 0))
    mesh.color_attributes.default_color_name = rendered


def repaint(mesh: bpy.types.Mesh) -> None:
    """After a part's colour has changed. Object Mode only."""
    paint(mesh, Geometry.read(mesh), store.read(mesh, store.names(mesh)))
    mesh.update()


def is_shown(space: bpy.types.SpaceView3D) -> bool:
    return space.shading.type == "SOLID" and space.shading.color_type == "VERTEX"


def show(space: bpy.types.SpaceView3D) -> None:
    if not is_shown(space):
        shading = space.shading
        kind, shading.type = shading.type, "SOLID"
        bpy.context.window_manager.shapekin.shading = f"{kind} {shading.color_type}"
        shading.color_type = "VERTEX"
    for mesh in _painted_meshes():
        colours = mesh.color_attributes
        if colours.active_color_name != COLOUR:
            mesh[_ARTISTS_COLOUR] = colours.active_color_name
            colours.active_color_name = COLOUR
            mesh.update_tag()


def hide(space: bpy.types.SpaceView3D) -> None:
    before = bpy.context.window_manager.shapekin.shading.split()
    space.shading.color_type, space.shading.type = reversed(before)
    for mesh in _painted_meshes():
        _give_back(mesh)


def show_result() -> None:
    """Let a person who works in Solid view see what they just did."""
    space = bpy.context.space_data
    if space and space.type == "VIEW_3D" and space.shading.type == "SOLID":
        show(space)


def clear(mesh: bpy.types.Mesh) -> None:
    _give_back(mesh)
    remove_attribute(mesh, COLOUR)


def _painted_meshes() -> list[bpy.types.Mesh]:
    return [mesh for mesh in bpy.data.meshes if store.NAMES in mesh and mesh.library is None]


def _give_back(mesh: bpy.types.Mesh) -> None:
    name = mesh.pop(_ARTISTS_COLOUR, "")
    if name in mesh.color_attributes:
        mesh.color_attributes.active_color_name = name
        mesh.update_tag()
