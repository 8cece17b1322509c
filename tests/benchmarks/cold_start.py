"""How long a new process takes, what the socket adds, and what a million faces add.

Each figure is the median of a few runs, after one that fills the kernels' cache.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from shapekin import Library, Shape
from shapekin.files import write_ply
from shapekin.generators import generate
from shapekin.generators.remeshing import remesh
from tests.benchmarks.files import lines
from tests.benchmarks.timing import print_table, seconds_per_call
from tests.servers import Server
from tests.waiting import wait_until


def dense_chair(triangles: int) -> Shape:
    """A smooth chair of about this many triangles, each split in four as often as it takes."""
    splits = max(0, round(np.log(triangles / 15_000) / np.log(4)))
    chair, wanted = generate("chair", 99), triangles / 4**splits
    trial = len(remesh(*chair, round(wanted / 2))[0].triangles)
    skin = remesh(*chair, round(wanted / 2 * wanted / trial))[0]
    vertices, faces = skin.vertices, skin.triangles.astype(np.int64)
    for _ in range(splits):
        ends = np.sort(np.stack([faces, np.roll(faces, -1, axis=1)]), axis=0)
        edges, middles = np.unique(ends[0] * len(vertices) + ends[1], return_inverse=True)
        (a, b, c), (ab, bc, ca) = faces.T, middles.reshape(-1, 3).T + len(vertices)
        faces = np.stack([a, ab, ca, ab, b, bc, ca, bc, c, ab, bc, ca], axis=1).reshape(-1, 3)
        vertices = np.vstack([vertices, vertices[np.stack(divmod(edges, len(vertices)))].mean(0)])
    return Shape(vertices, faces)


def taught_library(path: Path, members: int = 24, examples: int = 10) -> Library:
    chairs = [generate("chair", seed) for seed in range(members)]
    library = Library.train([shape for shape, _ in chairs], path, steps=60, device="cpu")
    for chair in chairs[:examples]:
        library.teach(*chair)
    return library


def command_seconds(*arguments: object, runs: int) -> float:
    command = [sys.executable, "-m", "shapekin", *map(str, arguments)]
    run = partial(subprocess.run, command, check=True, capture_output=True)
    return statistics.median(seconds_of(run) for _ in range(runs))


def seconds_of(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def server_seconds(home: Path, shape: Shape) -> tuple[float, float, float]:
    """From the start of the process until it answers, is ready, and has segmented."""
    start = time.perf_counter()
    with Server(home) as server, server.client() as client:
        answers = time.perf_counter() - start
        wait_until(lambda: client.status().ready)
        ready = time.perf_counter() - start
        client.segment("Chairs", shape)
        return answers, ready, time.perf_counter() - start


def start_rows(folder: Path, library: Library) -> list[tuple[str, str]]:
    shape = dense_chair(10_000)
    write_ply(folder / "small.ply", shape)
    segment = ("segment", library.path, folder / "small.ply", "--out", folder / "out")
    command_seconds(*segment, runs=1)
    with Server(folder / "home") as server, server.client() as client:
        server.add_library("Chairs", library.path)
        calls = (partial(library.segment, shape), partial(client.segment, "Chairs", shape))
        # In turns, so that a busy moment slows both.
        turns = [[seconds_per_call(call, budget=0.3) for call in calls] for _ in range(3)]
    direct, remote = 1000 * np.median(turns, axis=0)
    moments = np.median([server_seconds(folder / "home", shape) for _ in range(3)], axis=0)
    return [
        ("--help", f"{command_seconds('--help', runs=7):.2f} s"),
        ("Server: answers, ready, first segmentation", "{:.1f}, {:.1f}, {:.1f} s".format(*moments)),
        ("segment, from the command line", f"{command_seconds(*segment, runs=3):.1f} s"),
        ("segment: in Python, over the socket", f"{direct:.0f}, {remote:.0f} ms"),
    ]


def size_rows(folder: Path, library: Library) -> list[tuple[str, str]]:
    for name, shape in (("small", generate("chair", 99)[0]), ("large", dense_chair(1_000_000))):
        write_ply(folder / f"{name}.ply", shape)
        text = lines("v %.6f %.6f %.6f", shape.vertices) + lines("f %d %d %d", shape.triangles + 1)
        (folder / f"{name}.obj").write_text(text)

    def seconds(name: str, written: str = "seg") -> float:
        segment = ("segment", library.path, folder / name, "--out", folder / "out")
        return command_seconds(*segment, "--format", written, runs=1)

    small = min(seconds("small.obj") for _ in range(2))
    return [
        (
            f"{len(shape.triangles):,} faces, {read} to {written}, over a small mesh",
            f"{seconds(f'large.{read}', written) - small:+.1f} s",
        )
        for read, written in (("obj", "seg"), ("ply", "ply"), ("obj", "glb"))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="time the million faces instead")
    measure = size_rows if parser.parse_args().large else start_rows
    with tempfile.TemporaryDirectory() as name:
        rows = measure(Path(name), taught_library(Path(name) / "chairs.shapekin"))
    print_table(["Measure", "Time"], rows)


if __name__ == "__main__":
    main()
