"""How long the add-on holds Blender's main thread, and how fast it segments a batch.

    python -m tests.benchmarks.addon [--vertices 100000 1000000] [--meshes 100]

Commands are stepped exactly as their timer steps them. Blender's own redraw and undo push, which
follow any operator, are not counted.
"""

import argparse
import gc
import itertools
import os
import tempfile
import time
from pathlib import Path

import numpy as np

from scripts.build_addon import build
from shapekin.generators import generate
from tests.benchmarks.timing import print_table, seconds_per_call
from tests.servers import Server

LIBRARY = "Chairs"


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


def main_thread_rows(bpy, addon, vertices):
    chair, commands = dense_chair(bpy, vertices), bpy.ops.shapekin

    def row(name, command, **arguments):
        bpy.context.view_layer.update()
        times = longest_hold(addon, command, **{"library": LIBRARY} | arguments)
        return [name, f"{len(chair.data.vertices):,}", *times]

    yield row("Segment", commands.segment)
    yield row("Segment again, soft weights", commands.segment, weights="SOFT")
    yield row("Teach", commands.teach, library=f"Dense {vertices}")
    yield row("Add Sliders", commands.add_sliders)
    yield [
        "A slider tick, all active",
        f"{len(chair.data.vertices):,}",
        slider_tick(bpy, chair),
        "",
    ]
    chair = dense_chair(bpy, vertices)
    start = time.perf_counter()
    bpy.ops.object.mode_set(mode="EDIT")
    tab = f"{(time.perf_counter() - start) * 1000:.0f}"
    yield ["Blender's own switch to Edit Mode", f"{len(chair.data.vertices):,}", tab, ""]
    yield row("Segment in Edit Mode", commands.segment)
    yield row("Teach in Edit Mode", commands.teach, library=f"Dense {vertices}")
    chair = dense_chair(bpy, vertices // 2)
    chair.modifiers.new("Array", "ARRAY")
    yield row("Segment, doubled by a modifier", commands.segment)


def batch_seconds(bpy, count):
    from tests.addon import scenes

    bpy.ops.wm.read_homefile(use_empty=True)
    collection = scenes.add_collection("Batch")
    faces = np.mean([len(add_chair(200 + i, collection).data.polygons) for i in range(count)])
    start = time.perf_counter()
    bpy.ops.shapekin.segment(library=LIBRARY, collection="Batch")
    return faces, time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vertices", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--meshes", type=int, default=100)
    parser.add_argument("--library", type=Path, help="a taught chair library, instead of a new one")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Server(Path(scratch) / "home") as server:
        os.environ |= {"BLENDER_USER_RESOURCES": scratch, "SHAPEKIN_HOME": str(server.home)}
        prepare_library(server, arguments.library)
        import bpy  # Only now, as it reads its folder on import.

        from tests.addon import scenes

        addon = scenes.install(build(Path(scratch) / "dist", this_platform_only=True)[0])
        try:
            batch_seconds(bpy, 2)
            if arguments.meshes:
                faces, seconds = batch_seconds(bpy, arguments.meshes)
                print(f"{arguments.meshes} meshes of {faces:.0f} faces on average: {seconds:.1f} s")
            rows = [row for n in arguments.vertices for row in main_thread_rows(bpy, addon, n)]
            print_table(["command", "vertices", "longest hold, ms", "whole command, s"], rows)
        finally:
            bpy.ops.preferences.addon_disable(module=scenes.PACKAGE)


def prepare_library(server, path):
    if path:
        server.add_library(LIBRARY, path)
        return
    chairs = {
        shape.source: (shape, labels) for shape, labels in (generate("chair", i) for i in range(24))
    }
    with server.client() as client:
        client.train(LIBRARY, [shape for shape, _ in chairs.values()])
        for source in client.suggest(LIBRARY, 10):
            client.teach(LIBRARY, *chairs[source])


if __name__ == "__main__":
    main()
