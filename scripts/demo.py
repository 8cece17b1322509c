"""The Blender half of `shapekin demo`: install the zip, segment meshes, save and render.

    python -m scripts.demo LIBRARY OUT MESH.ply...

SHAPEKIN_HOME is the folder of a running server, and BLENDER_USER_RESOURCES a scratch profile.
"""

import math
import sys
import tempfile
from pathlib import Path

import bpy
import numpy as np
from mathutils import Vector

from .build_addon import build

PACKAGE = "bl_ext.user_default.shapekin"
PICTURE_SIZE = (1400, 680)
ACROSS, BEHIND, TURN = 0.92, 2.1, math.radians(-32)


def import_meshes(paths: list[Path]) -> list[bpy.types.Object]:
    objects = []
    for path in paths:
        bpy.ops.wm.ply_import(filepath=str(path))
        bpy.ops.object.shade_smooth_by_angle(angle=math.radians(40))
        objects.append(bpy.context.active_object)
    return objects


def write_parts(obj: bpy.types.Object, path: Path) -> None:
    """Each polygon's part, as the vertex groups have it."""
    weights = np.zeros((len(obj.data.vertices), len(obj.vertex_groups)))
    for vertex in obj.data.vertices:
        for member in vertex.groups:
            weights[vertex.index, member.group] = member.weight
    names = obj.vertex_groups.keys()
    parts = (names[weights[list(face.vertices)].sum(axis=0).argmax()] for face in obj.data.polygons)
    path.write_text("".join(f"{part}\n" for part in parts), encoding="utf-8")


def line_up(rows: list[list[bpy.types.Object]]) -> None:
    """The first row is nearest the camera."""
    for depth, row in enumerate(rows):
        for place, obj in enumerate(row):
            obj.location = ((place - (len(row) - 1) / 2) * ACROSS, depth * BEHIND, 0)
            obj.rotation_euler.z = TURN


def add(name: str, data: bpy.types.ID, target: Vector, offset: Vector) -> None:
    """A camera or a light that looks at `target`."""
    obj = bpy.data.objects.new(name, data)
    obj.location = target + offset
    obj.rotation_euler = offset.to_track_quat("Z", "Y").to_euler()
    bpy.context.scene.collection.objects.link(obj)


def build_studio(columns: int, rows: int) -> None:
    scene = bpy.context.scene
    middle = Vector((0, (rows - 1) * BEHIND / 2, 0.3))
    camera = bpy.data.cameras.new("Camera")
    camera.lens = 150
    distance = (columns + 0.4) * ACROSS * camera.lens / camera.sensor_width
    add("Camera", camera, middle, Vector((0, -1, 0.68)).normalized() * distance)
    scene.camera = scene.objects["Camera"]

    sun = bpy.data.lights.new("Sun", "SUN")
    sun.energy, sun.angle = 2.0, math.radians(30)
    add("Sun", sun, middle, Vector((-4, -5, 8)))
    scene.world = bpy.data.worlds.new("Studio")
    scene.world.color = (0.62, 0.63, 0.66)
    bpy.ops.mesh.primitive_plane_add(size=40)
    bpy.context.active_object.name = "Floor"

    scene.render.engine = "CYCLES"
    scene.render.resolution_x, scene.render.resolution_y = PICTURE_SIZE
    scene.render.image_settings.color_mode = "RGB"
    scene.render.dither_intensity = 0
    scene.view_settings.view_transform = "Standard"
    scene.cycles.samples, scene.cycles.max_bounces = 10, 2
    scene.cycles.denoising_prefilter, scene.cycles.denoising_quality = "FAST", "BALANCED"


def run(library: str, out: Path, paths: list[Path]) -> None:
    chairs = import_meshes(paths)
    bpy.context.scene.shapekin.library = library
    bpy.ops.object.select_all(action="SELECT")
    bpy.ops.shapekin.segment()
    bpy.ops.shapekin.make_materials()
    bpy.ops.shapekin.add_sliders()
    for obj, path in zip(chairs, paths, strict=True):
        write_parts(obj, path.with_suffix(".seg"))

    bpy.ops.shapekin.show_prototypes()
    half = (len(chairs) + 1) // 2
    rows = [chairs[:half], chairs[half:], bpy.context.selected_objects]
    line_up(rows)
    build_studio(half, len(rows))
    bpy.context.preferences.filepaths.save_version = 0
    bpy.context.scene.render.filepath = "//demo.png"
    bpy.ops.wm.save_as_mainfile(filepath=str(out / "demo.blend"), compress=True)
    bpy.ops.render.render(write_still=True)


def main() -> None:
    library, out, *paths = sys.argv[1:]
    bpy.ops.wm.read_homefile(use_empty=True)
    with tempfile.TemporaryDirectory() as folder:
        [archive] = build(Path(folder), this_platform_only=True)
        bpy.ops.extensions.package_install_files(
            filepath=str(archive), repo="user_default", enable_on_install=True
        )
    try:
        run(library, Path(out), [Path(path) for path in paths])
    finally:
        # The bpy module hangs at exit while an add-on's operators are registered.
        bpy.ops.preferences.addon_disable(module=PACKAGE)


if __name__ == "__main__":
    main()
