"""How long the add-on holds Blender's main thread, and how fast it segments a batch.

    python -m tests.benchmarks.addon --vertices 100000
    python -m tests.benchmarks.addon --meshes 100 [--folder KIT]

Commands are stepped exactly as their timer steps them. Blender's own redraw and undo push, which
follow any operator, are not counted. The first run builds the starters, and keeps them in --home.
"""

import argparse
import gc
import itertools
import os
import tempfile
import time
from pathlib import Path

import numpy as np

from scripts.build_addon import ROOT, build
from shapekin.generators import generate
from tests.benchmarks.timing import print_table, seconds_per_call
from tests.servers import Server

LIBRARY = "Chairs (starter)"
SCRATCH_LIBRARY = "Benchmark"


def add_chair(seed, collection=None):
    from tests.addon import scenes

    shape, _ = generate("chair", seed)
    model = scenes.Model(shape.source, shape.vertices.tolist(), shape.triangles.tolist(), [])
    return scenes.add(model, collection)


def dense_chair(bpy, vertices):
    """A chair alone in the scene, in quads, with at least this many vertices."""
    import bmesh

    from tests.addon import scenes

    bpy.ops.wm.read_homefile(use_empty=True)
    scenes.select(chair := add_chair(100))
    mesh = bmesh.new()
    mesh.from_mesh(chair.data)
    bmesh.ops.join_triangles(
        mesh, faces=mesh.faces, angle_face_threshold=1, angle_shape_threshold=3
    )
    cuts = int(np.ceil(np.sqrt(vertices / len(mesh.verts)))) - 1
    bmesh.ops.subdivide_edges(mesh, edges=mesh.edges, cuts=cuts, use_grid_fill=True)
    mesh.to_mesh(chair.data)
    mesh.free()
    bpy.context.view_layer.update()
    return chair


def longest_hold(addon, command, **arguments):
    """The longest tick and the whole command, in seconds."""
    jobs, operators, holds = addon.jobs, addon.job_operator, []

    def tick_by_tick(steps):
        nonlocal tick_start
        try:
            while True:
                jobs.advance(steps, operators.SLICE_SECONDS)
                holds.append(time.perf_counter() - tick_start)
                time.sleep(0.002)
                tick_start = time.perf_counter()
        except StopIteration as stop:
            return stop.value

    gc.collect()
    operators.finish = tick_by_tick
    start = tick_start = time.perf_counter()
    try:
        command(**arguments)
    finally:
        operators.finish = jobs.finish
    # The last tick includes going back to the artist's mode, and evaluating the result.
    end = time.perf_counter()
    return f"{max(end - tick_start, *holds) * 1000:.0f}", f"{end - start:.1f}"


def slider_tick(bpy, obj):
    """The median milliseconds from a changed value to the evaluated mesh."""
    bpy.ops.shapekin.randomise_sliders(seed=0)
    block = obj.data.shape_keys.key_blocks[1]
    values = itertools.cycle(np.linspace(block.slider_min, block.slider_max, 10))

    def tick():
        block.value = next(values)
        bpy.context.view_layer.update()

    return f"{seconds_per_call(tick) * 1000:.1f}"


def command_rows(bpy, addon, vertices):
    chair, commands = dense_chair(bpy, vertices), bpy.ops.shapekin
    bpy.context.scene.shapekin.library = LIBRARY

    def row(name, command, **arguments):
        from tests.addon import scenes

        scenes.select(chair)
        return [name, f"{len(chair.data.vertices):,}", *longest_hold(addon, command, **arguments)]

    yield row("Segment", commands.segment)
    yield row("Segment again, soft weights", commands.segment, weights="SOFT")
    yield row("Stand Upright", commands.canonicalize)
    yield row("Match Scan", commands.match)
    yield row("Teach", commands.teach, library=SCRATCH_LIBRARY)
    yield row("Match Scan, to a dense asset", commands.match, library=SCRATCH_LIBRARY)
    yield row("Make Materials", commands.make_materials)
    yield row("Separate Parts", commands.separate_parts)
    commands.delete_library(library=SCRATCH_LIBRARY)


def awkward_rows(bpy, addon, vertices):
    def row(name):
        times = longest_hold(addon, bpy.ops.shapekin.segment, library=LIBRARY)
        return [name, f"{len(chair.data.vertices):,}", *times]

    chair = dense_chair(bpy, vertices)
    start = time.perf_counter()
    bpy.ops.object.mode_set(mode="EDIT")
    tab = f"{(time.perf_counter() - start) * 1000:.0f}"
    yield ["Blender's own switch to Edit Mode", f"{len(chair.data.vertices):,}", tab, ""]
    yield row("Segment in Edit Mode")
    chair = dense_chair(bpy, vertices // 2)
    chair.modifiers.new("Array", "ARRAY")
    bpy.context.view_layer.update()
    yield row("Segment, doubled by a modifier")


def batch_rows(bpy, addon, count, folder):
    from tests.addon import scenes

    bpy.ops.wm.read_homefile(use_empty=True)
    if folder:
        for path in itertools.islice(itertools.cycle(addon.scene.files.find(str(folder))), count):
            addon.scene.files.import_file(path)
    else:
        for seed in range(count):
            add_chair(1000 + seed)
    faces = sum(len(mesh.polygons) for mesh in bpy.data.meshes) / count
    for library in (LIBRARY, ""):
        scenes.select(*bpy.data.objects)
        bpy.ops.shapekin.clear_parts()
        times = longest_hold(addon, bpy.ops.shapekin.segment, library=library)
        yield [
            f"Segment {count} shapes with {library or 'Automatic'}",
            f"{faces:.0f} faces",
            *times,
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vertices", type=int, help="time the commands on one dense mesh")
    parser.add_argument("--awkward", type=int, help="the same in Edit Mode and with a modifier")
    parser.add_argument("--meshes", type=int, help="segment this many small meshes")
    parser.add_argument("--folder", type=Path, help="take those from here, not from a generator")
    parser.add_argument("--home", type=Path, default=ROOT / "build" / "benchmark-home")
    arguments = parser.parse_args()
    home = arguments.home.absolute()
    with tempfile.TemporaryDirectory() as scratch, Server(home, starters=True):
        os.environ |= {"BLENDER_USER_RESOURCES": scratch, "SHAPEKIN_HOME": str(home)}
        import bpy  # Only now, as it reads its folder on import.

        from tests.addon import scenes

        addon = scenes.install(build(Path(scratch) / "dist", this_platform_only=True)[0])
        try:
            list(batch_rows(bpy, addon, 2, None))  # The server warms up.
            rows = []
            if arguments.meshes:
                rows += batch_rows(bpy, addon, arguments.meshes, arguments.folder)
            if arguments.vertices:
                rows += command_rows(bpy, addon, arguments.vertices)
            if arguments.awkward:
                rows += awkward_rows(bpy, addon, arguments.awkward)
            print_table(["command", "size", "longest hold, ms", "whole command, s"], rows)
        finally:
            bpy.ops.preferences.addon_disable(module=scenes.PACKAGE)


if __name__ == "__main__":
    main()
