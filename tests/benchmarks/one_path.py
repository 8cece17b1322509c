"""One task through one interface, in a process that `paths` starts. It writes the two times."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

LIBRARY = "Chairs"
NUDGE = 1e-3  # before each call, so that no answer is remembered from the last
Prepared = Iterator[tuple[Callable[[], object], float]]
"""The call, and when the clock started."""


def call_of(method: Callable[..., object], task: str, folder: Path) -> Callable[[], object]:
    from shapekin.files import find_shape_files, read_labels, read_shape

    if task == "train":
        return partial(method, (read_shape(path) for path in find_shape_files([folder / "set"])))
    if task == "suggest":
        return partial(method, 10)
    mesh = read_shape(folder / "mesh.ply")
    labels = [read_labels(mesh.source, mesh)] if task == "teach" else []

    def call() -> None:
        mesh.vertices[:] += NUDGE
        method(mesh, *labels)

    return call


@contextmanager
def python(task: str, folder: Path, home: Path) -> Prepared:
    start, path = time.perf_counter(), home / "libraries" / f"{LIBRARY}.shapekin"
    from shapekin import Library

    if task == "train":
        yield partial(Library.train, [folder / "set"], path), start
    elif task == "report":
        from shapekin.report import write_report

        yield partial(write_report, Library(path), home / "report.html"), start
    else:
        yield call_of(getattr(Library(path), task), task, folder), start


@contextmanager
def socket(task: str, folder: Path, home: Path) -> Prepared:
    from tests.servers import Server

    start = time.perf_counter()
    with Server(home) as server, server.client() as client:
        yield call_of(partial(getattr(client, task), LIBRARY), task, folder), start


@contextmanager
def blender(task: str, folder: Path, home: Path) -> Prepared:
    os.environ["BLENDER_USER_RESOURCES"] = str(home)
    import bpy  # Only now, as it reads its folder on import.

    from tests.addon import scenes
    from tests.servers import Server

    bpy.ops.wm.read_homefile(use_empty=True)
    scenes.install(next((folder / "dist").glob("*.zip")))
    for path in (
        (folder / "set").iterdir() if task in ("train", "suggest") else [folder / "mesh.ply"]
    ):
        bpy.ops.wm.ply_import(filepath=str(path))
    objects = list(bpy.data.objects)
    if task == "teach":
        count = len(objects[0].data.vertices)
        for name, vertices in (("legs", range(count // 2)), ("back", range(count // 2, count))):
            objects[0].vertex_groups.new(name=name).add(vertices, 1.0, "REPLACE")
    operator = getattr(
        bpy.ops.shapekin, {"train": "learn", "sliders": "add_sliders"}.get(task, task)
    )
    bpy.context.scene.shapekin.library = LIBRARY

    def call() -> None:
        objects[0].scale.x += NUDGE
        scenes.select(*objects)
        operator(library=LIBRARY)

    start = time.perf_counter()
    with Server(home):
        yield call, start
        bpy.ops.preferences.addon_disable(module=scenes.PACKAGE)


def main() -> None:
    task, interface, folder = sys.argv[1], sys.argv[2], Path(sys.argv[3])
    home = Path(os.environ["SHAPEKIN_HOME"])
    interfaces = {"python": python, "socket": socket, "blender": blender}
    with interfaces[interface](task, folder, home) as (call, start):
        call()
        cold, warm = time.perf_counter() - start, []
        while task != "train" and len(warm) < 5 and sum(warm) < 1:
            start = time.perf_counter()
            call()
            warm.append(time.perf_counter() - start)
    median = sorted(warm)[len(warm) // 2] if warm else None
    (home / "times.json").write_text(json.dumps([cold, median]))


if __name__ == "__main__":
    main()
