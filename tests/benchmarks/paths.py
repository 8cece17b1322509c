"""Every task through every interface: cold, warm, and its peak memory.

    python -m tests.benchmarks.paths
    python -m tests.benchmarks.paths --faces 12 --shapes 5
    python -m tests.benchmarks.paths --faces 5000000 --task segment sliders
    python -m tests.benchmarks.paths --shapes 50000 --task train suggest --interface python

Each figure comes from a new process, with the kernels cached. Cold is until the first answer, and
includes imports, reading the input, and starting the server, but not starting Blender. Warm is the
same call again. Memory is that of the process and its children together.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from scipy.spatial import ConvexHull

from scripts.build_addon import build
from shapekin import Labels, Library, Shape
from shapekin.files import write_ply, write_seg
from shapekin.generators import generate
from tests.benchmarks.cold_start import dense_chair
from tests.benchmarks.timing import print_table

TASKS = ["train", "suggest", "teach", "segment", "reconstruct", "sliders", "match", "report"]
INTERFACES = ["python", "command", "socket", "blender"]
ABSENT = {("sliders", "command"), ("report", "socket"), ("report", "blender")}
EXAMPLES = 10


def mesh_of(faces: int) -> Shape:
    if faces > 12:
        return dense_chair(faces)
    corners = np.indices((2, 2, 2)).reshape(3, -1).T * [1.0, 1.2, 2.0]
    return Shape(corners, ConvexHull(corners).simplices)


def lay_out(folder: Path, faces: int, shapes: int) -> None:
    mesh = mesh_of(faces)
    write_ply(folder / "mesh.ply", mesh)
    heights = mesh.vertices[mesh.triangles[:, 0], 2]
    write_seg(folder / "mesh.seg", Labels(("legs", "back"), (heights > heights.mean()).astype(int)))
    for seed in range(shapes):
        write_ply(folder / "set" / f"{seed}.ply", generate("chair", 1000 + seed)[0])
    build(folder / "dist", this_platform_only=True)


def teach_examples(path: Path, shapes: int) -> None:
    library = Library(path)
    for seed in range(min(EXAMPLES, shapes // 2)):
        library.teach(*generate("chair", 1000 + seed))
    library.prepare_matching()


def command_of(task: str, folder: Path, library: Path) -> list[object]:
    mesh, out = folder / "mesh.ply", library.parent / "out"
    return {
        "train": [folder / "set", "--out", library],
        "suggest": [library],
        "teach": [library, mesh],
        "report": [library, "--out", out.with_suffix(".html")],
    }.get(task, [library, mesh, "--out", out])


def measure(task: str, interface: str, folder: Path) -> tuple[float, float | None, float]:
    """Cold and warm seconds, and megabytes."""
    home, kept = folder / "home", folder / "trained.shapekin"
    shutil.rmtree(home, ignore_errors=True)
    library = home / "libraries" / "Chairs.shapekin"
    library.parent.mkdir(parents=True)
    if task != "train":
        shutil.copy(kept, library)
    arguments = ["tests.benchmarks.one_path", task, interface, folder]
    if interface == "command":
        arguments = ["shapekin", task, *command_of(task, folder, library)]
    settings = {"SHAPEKIN_HOME": str(home), "SHAPEKIN_PYTHON": sys.executable}
    seconds, megabytes = watch([sys.executable, "-m", *arguments], settings, home / "log")
    if not kept.exists():
        shutil.copy(library, kept)
    times = home / "times.json"
    cold, warm = json.loads(times.read_text()) if times.exists() else (seconds, None)
    return cold, warm, megabytes


def watch(command: list[object], settings: dict[str, str], log: Path) -> tuple[float, float]:
    start, peak = time.perf_counter(), 0
    with log.open("wb") as output:
        process = psutil.Popen(
            list(map(str, command)), env=os.environ | settings, stdout=output, stderr=output
        )
    while True:
        with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
            assert process.wait(0.05) == 0, log.read_text()
            return time.perf_counter() - start, peak / 1e6
        with suppress(psutil.NoSuchProcess):
            family = (process, *process.children(recursive=True))
            peak = max(peak, sum(each.memory_info().rss for each in family))


def cell(cold: float, warm: float | None, megabytes: float) -> str:
    return f"{cold:.1f}{'' if warm is None else f' / {warm:.3f}'} s, {megabytes:,.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--faces", type=int, default=10_000, help="of the mesh that is asked about")
    parser.add_argument("--shapes", type=int, default=200, help="in the library")
    parser.add_argument("--task", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--interface", nargs="+", choices=INTERFACES, default=INTERFACES)
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as name:
        lay_out(folder := Path(name), options.faces, options.shapes)
        trainers = options.interface if "train" in options.task else ["python"]
        rows.append(["train", *(cell(*measure("train", each, folder)) for each in trainers)])
        if options.task != ["train"]:
            teach_examples(folder / "trained.shapekin", options.shapes)
        for task in (task for task in TASKS[1:] if task in options.task):
            rows.append([task])
            for each in options.interface:
                rows[-1].append(
                    "" if (task, each) in ABSENT else cell(*measure(task, each, folder))
                )
            print(*rows[-1], sep=" | ", file=sys.stderr)
    title = f"{options.faces:,} faces, {options.shapes:,} shapes: cold / warm"
    print_table([title, *options.interface], [row for row in rows if row[0] in options.task])


if __name__ == "__main__":
    main()
