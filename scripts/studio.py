"""Rows of shapes on a floor, lit and framed for a picture."""

import math

import bpy
import numpy as np
from mathutils import Vector

_TO_CAMERA = Vector((0, -1, 0.55)).normalized()
_GAP, _MARGIN = 1.12, 1.06


def line_up(rows: list[list[bpy.types.Object]]) -> None:
    """Stand these roots on the floor, the first row furthest off, so that none hides another."""
    bpy.context.view_layer.update()
    corners = {root: _corners([root, *root.children_recursive]) for row in rows for root in row}
    # The point of the floor that each corner hides.
    shadows = {
        r: c[:, 1] - (c[:, 2] - c[:, 2].min()) * _TO_CAMERA.y / _TO_CAMERA.z
        for r, c in corners.items()
    }
    pitch = _GAP * max(np.ptp(each[:, 0]) for each in corners.values())
    front = 0.0
    for row in reversed(rows):
        for place, root in enumerate(row):
            low, high = corners[root].min(axis=0), corners[root].max(axis=0)
            across = (place - (len(row) - 1) / 2) * pitch - (low[0] + high[0]) / 2
            root.location += Vector((across, front - low[1], -low[2]))
        front += max(np.ptp(shadows[root]) for root in row) * 1.02
    bpy.context.view_layer.update()


def build(objects: list[bpy.types.Object], width: int) -> None:
    """A floor, a sun, and a camera whose picture is as high as these objects need."""
    scene, facing = bpy.context.scene, _TO_CAMERA.to_track_quat("Z", "Y")
    seen = _corners(objects) @ np.array(facing.to_matrix())
    low, high = seen.min(axis=0), seen.max(axis=0)
    across, up = (high - low)[:2] + (_MARGIN - 1) * (high - low)[0]
    middle = facing @ Vector((low + high) / 2)

    camera = bpy.data.cameras.new("Camera")
    camera.type, camera.sensor_fit, camera.ortho_scale = "ORTHO", "HORIZONTAL", across
    scene.camera = _add(camera, middle, _TO_CAMERA * 2 * across)
    sun = bpy.data.lights.new("Sun", "SUN")
    sun.energy, sun.angle = 2.0, math.radians(30)
    _add(sun, middle, Vector((-0.4, -0.5, 0.8)) * across)
    scene.world = bpy.data.worlds.new("Studio")
    scene.world.color = (0.62, 0.63, 0.66)
    bpy.ops.mesh.primitive_plane_add(size=5 * across)
    bpy.context.active_object.name = "Floor"

    scene.render.engine = "CYCLES"
    scene.render.resolution_x, scene.render.resolution_y = width, round(width * up / across)
    scene.render.image_settings.color_mode = "RGB"
    scene.render.dither_intensity = 0
    scene.view_settings.view_transform = "Standard"
    scene.cycles.samples, scene.cycles.max_bounces = 10, 2
    scene.cycles.denoising_prefilter, scene.cycles.denoising_quality = "FAST", "BALANCED"


def _corners(objects: list[bpy.types.Object]) -> np.ndarray:
    meshes = (obj for obj in objects if obj.type == "MESH")
    return np.array([o.matrix_world @ Vector(corner) for o in meshes for corner in o.bound_box])


def _add(data: bpy.types.ID, target: Vector, offset: Vector) -> bpy.types.Object:
    """A camera or a light that looks at `target`."""
    obj = bpy.data.objects.new(data.name, data)
    obj.location = target + offset
    obj.rotation_euler = offset.to_track_quat("Z", "Y").to_euler()
    bpy.context.scene.collection.objects.link(obj)
    return obj
