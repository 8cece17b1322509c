"""Export Parts, sliders and Make Variations on Kenney's Car Kit, and sliders on a dense mesh.

    python -m tests.benchmarks.export CARS [--vertices 100000] [--sheets OUT --chair FILE]

CARS is the kit's folder of GLB files. The cars are learnt, two are taught by their objects' names,
and all are segmented. `--sheets` renders twenty variations of the sedan and of the chair, which
takes its sliders from the Chairs starter.
"""

import argparse
import os
import re
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from scripts.build_addon import ROOT, build
from scripts.leaving import run_and_exit
from shapekin.library.starters import starter_path
from tests.benchmarks.addon import dense_chair, longest_hold, slider_tick
from tests.benchmarks.timing import print_table
from tests.servers import Server

TAUGHT = ("sedan", "truck")


def seconds(command, **arguments):
    start = time.perf_counter()
    command(**arguments)
    return f"{time.perf_counter() - start:.2f} s"


def segment_cars(bpy, folder):
    from tests.addon import cars, scenes

    paths = [path for path in sorted(folder.glob("*.glb")) if not path.stem.startswith("wheel")]
    for number, path in enumerate(paths):
        cars.load(path).location.x = 3 * number
    bpy.ops.shapekin.learn(library="Cars", collection="Scene Collection")
    scenes.select(*(bpy.data.objects[name] for name in TAUGHT))
    bpy.ops.shapekin.teach(library="Cars", origin="NAMES")
    bpy.ops.shapekin.segment(library="Cars", collection="Scene Collection", make_single_user=True)
    return [path.stem for path in paths]


def export_rows(bpy, names, saved, folder):
    from tests.addon import cars

    bpy.ops.wm.open_mainfile(filepath=saved)
    truths = {}
    for root in (bpy.data.objects[name] for name in names):
        triangles = cars.triangles_of(root)
        triangles[..., :3] -= root.matrix_world.translation
        axles = [
            cars.middle_of(each) - root.matrix_world.translation for each in cars.wheels_of(root)
        ]
        truths[root.name] = triangles, np.array(axles)
    start = time.perf_counter()
    for kind in ("GLB", "FBX"):
        bpy.ops.shapekin.export_parts(
            collection="Scene Collection", directory=str(folder), format=kind
        )
    yield f"{2 * len(names)} exports, GLB and FBX", f"{time.perf_counter() - start:.1f} s"

    parts, areas, uvs, misses, extras = Counter(), [], [], [], 0
    for path in sorted(folder.iterdir()):
        bpy.ops.wm.read_homefile(use_empty=True)
        root = cars.load(path)
        (before, axles), after = truths[path.stem], cars.triangles_of(root)
        parts[" and ".join(sorted({re.sub(r"_\d+$", "", obj.name) for obj in root.children}))] += 1
        areas.append(abs(cars.area_of(after) / cars.area_of(before) - 1))
        uvs.append(cars.worst_corner(before, after, columns=5))
        pivots = [obj.matrix_world.translation for obj in cars.wheels_of(root)] or [(np.inf,) * 3]
        misses += np.linalg.norm(axles[:, None] - np.array(pivots), axis=2).min(axis=1).tolist()
        extras += max(len(pivots) - len(axles), 0)
    yield "Files by their part names", ", ".join(f"{n} {names}" for names, n in parts.items())
    yield "Greatest change of area", f"{max(areas):.1e}"
    yield "Greatest change of a corner's place and UV", f"{max(uvs):.1e}"
    yield "Wheel pivots within 1 cm", f"{sum(miss < 0.01 for miss in misses)} of {len(misses)}"
    yield "Wheels too many", extras


def slider_rows(bpy, addon, names, saved):
    from tests.addon import cars, scenes

    for source in ("AUTO", "PARTS"):
        ovals, seams, lifts = [], [], []
        bpy.ops.wm.open_mainfile(filepath=saved)
        bpy.ops.shapekin.add_sliders(
            collection="Scene Collection", source=source, make_single_user=True
        )
        for root in (bpy.data.objects[name] for name in names):
            rest, wheels = cars.points_of(root), [scenes.seen(w) for w in cars.wheels_of(root)]
            for _ in cars.extremes(addon.sliders.keys.controls(cars.meshes_under(root)[0])):
                points = cars.points_of(root)
                ovals += map(cars.out_of_round, wheels, map(scenes.seen, cars.wheels_of(root)))
                seams.append(cars.widest_seam(rest, points) / np.ptp(rest, axis=0).max())
                lifts.append(abs(points[:, 2].min() - rest[:, 2].min()))
        worst = f"{max(ovals):.3%} out of round, seam {max(seams):.0e}, lift {max(lifts):.0e}"
        yield f"Worst at the extremes, source {source}", worst
    bpy.ops.wm.open_mainfile(filepath=saved)
    scenes.select(bpy.data.objects["sedan"])
    yield (
        "20 variations of the sedan, fitting included",
        seconds(bpy.ops.shapekin.make_variations, count=20),
    )


def dense_rows(bpy, addon, vertices):
    from tests.addon import scenes

    chair = dense_chair(bpy, vertices)
    heights = np.array([face.center.z for face in chair.data.polygons]) / chair.dimensions.z
    scenes.label(
        chair, np.array(["legs", "seat", "back"])[np.digitize(heights, (0.4, 0.5))].tolist()
    )
    bpy.ops.shapekin.take_labels(origin="GROUPS")
    for source in ("LIBRARY", "PARTS"):
        bpy.context.view_layer.update()
        hold, whole = longest_hold(
            addon, bpy.ops.shapekin.add_sliders, library="Cars", source=source
        )
        count, title = len(addon.sliders.keys.ours(chair)), f"{len(chair.data.vertices):,} vertices"
        yield f"Add Sliders, source {source}, {title}", f"{whole} s, longest hold {hold} ms"
        yield f"A tick with all its {count} sliders active", f"{slider_tick(bpy, chair)} ms"


def render_sheet(bpy, path, turn, columns):
    """Of the selected variations."""
    from mathutils import Matrix

    from scripts import studio
    from tests.addon import cars

    roots = sorted(bpy.context.selected_objects, key=lambda obj: obj.name)
    kept = {obj for root in roots for obj in (root, *root.children_recursive)}
    bpy.data.batch_remove(set(bpy.data.objects) - kept)
    for root in roots:
        root.matrix_world = Matrix.Rotation(turn, 4, "Z") @ root.matrix_world
    bpy.context.view_layer.update()
    studio.line_up([roots[start : start + columns] for start in range(0, len(roots), columns)])
    studio.build([obj for root in roots for obj in cars.meshes_under(root)], width=1200)
    bpy.context.scene.render.filepath = str(path.resolve())
    bpy.ops.render.render(write_still=True)


def render_sheets(bpy, saved, chair, folder):
    from tests.addon import cars, scenes

    bpy.ops.wm.open_mainfile(filepath=saved)
    scenes.select(bpy.data.objects["sedan"])
    bpy.ops.shapekin.make_variations(count=20)
    render_sheet(bpy, folder / "car-variations.png", 2.1, 5)
    bpy.ops.wm.read_homefile(use_empty=True)
    scenes.select(cars.load(chair))
    bpy.ops.shapekin.segment(library="Chairs")
    bpy.ops.shapekin.make_variations(count=20)
    render_sheet(bpy, folder / "chair-variations.png", -0.6, 10)


@contextmanager
def quietly():
    """Blender's importers and exporters print a great deal."""
    kept = os.dup(1)
    with tempfile.TemporaryFile() as sink:
        os.dup2(sink.fileno(), 1)
        try:
            yield
        finally:
            sys.stdout.flush()
            os.dup2(kept, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cars", type=Path)
    parser.add_argument("--vertices", type=int, default=100_000)
    parser.add_argument("--sheets", type=Path)
    parser.add_argument("--chair", type=Path)
    arguments = parser.parse_args()
    if bool(arguments.sheets) != bool(arguments.chair):
        parser.error("--sheets and --chair go together")
    with (
        tempfile.TemporaryDirectory() as scratch,
        Server(Path(scratch) / "home") as server,
        quietly(),
    ):
        os.environ |= {"BLENDER_USER_RESOURCES": scratch, "SHAPEKIN_HOME": str(server.home)}
        import bpy  # Only now, as it reads its folder on import.

        from tests.addon import scenes

        addon = scenes.install(build(Path(scratch) / "dist", this_platform_only=True)[0])
        bpy.ops.wm.read_homefile(use_empty=True)
        names, saved = segment_cars(bpy, arguments.cars), f"{scratch}/cars.blend"
        bpy.ops.wm.save_as_mainfile(filepath=saved)
        rows = [
            *export_rows(bpy, names, saved, Path(scratch) / "exports"),
            *slider_rows(bpy, addon, names, saved),
            *(dense_rows(bpy, addon, arguments.vertices) if arguments.vertices else ()),
        ]
        if arguments.sheets:
            starter = starter_path("Chairs", ROOT / "build" / "benchmark-home" / "starters")
            server.add_library("Chairs", starter)
            render_sheets(bpy, saved, arguments.chair, arguments.sheets)
    print_table(["measure", "result"], rows)


if __name__ == "__main__":
    run_and_exit(main)
