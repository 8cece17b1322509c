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

from . import studio
from .build_addon import build
from .leaving import run_and_exit

PICTURE_WIDTH, TURN = 1400, math.radians(-32)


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
    rows = [bpy.context.selected_objects, chairs[:half], chairs[half:]]
    shown = [obj for row in rows for obj in row]
    for obj in shown:
        obj.rotation_euler.z = TURN
    studio.line_up(rows)
    studio.build(shown, PICTURE_WIDTH)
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
    run(library, Path(out), [Path(path) for path in paths])


if __name__ == "__main__":
    run_and_exit(main)
