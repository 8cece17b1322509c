"""Time and memory at a usual size and at ten times that: of a mesh, a set, a library (Linux)."""

import argparse
import ctypes
import gc
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from shapekin import Library, Shape
from shapekin.files import write_ply, write_seg
from shapekin.generators import generate
from shapekin.geometry.sampling import sample_surface
from tests.benchmarks.cold_start import dense_chair, taught_library
from tests.benchmarks.timing import print_table

Actions = Iterator[tuple[str, Callable[[], object]]]


def mesh_actions(folder: Path, scale: float) -> Actions:
    """50,000 faces."""
    if not (path := folder / "chairs.shapekin").exists():
        taught_library(path)
    library, mesh = Library(path), folder / f"{scale}.ply"
    write_ply(mesh, dense_chair(round(50_000 * scale)))
    library.segment(generate("chair", 99)[0])
    yield "segment", lambda: write_seg(mesh.with_suffix(".seg"), library.segment(mesh).labels)
    yield "reconstruct", partial(library.reconstruct, mesh)
    yield "sliders", partial(library.sliders, mesh)
    yield "teach", partial(library.teach, mesh)
    library.forget(mesh)


def set_actions(folder: Path, scale: float) -> Actions:
    """100 shapes."""
    for seed in range(round(100 * scale)):
        write_ply(folder / f"{scale}" / f"{seed}.ply", generate("chair", seed)[0])
    path = folder / f"{scale}.shapekin"
    yield "train", partial(Library.train, [folder / f"{scale}"], path)
    yield "suggest", lambda: Library(path).suggest(10)


def library_actions(folder: Path, scale: float) -> Actions:
    """50 members and 10 examples."""
    path, (shape, labels) = folder / f"{scale}.shapekin", generate("chair", 9999)
    library = taught_library(path, round(50 * scale), round(10 * scale))
    scan = Shape(sample_surface(shape, 5000).points)
    yield "open and segment", lambda: Library(path).segment(shape)
    yield "index the assets", library.prepare_matching
    yield "match", partial(library.match, scan)
    yield "teach", partial(library.teach, replace(shape, source="new"), labels)
    yield "save a copy", partial(library.copy_to, folder / "copy")


def megabytes(field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def measure(action: Callable[[], object]) -> tuple[float, float]:
    """Seconds, and how many megabytes the process grew by at its peak."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before, start = megabytes("VmRSS"), time.perf_counter()
    action()
    return time.perf_counter() - start, megabytes("VmHWM") - before


def main() -> None:
    subjects = {"mesh": mesh_actions, "set": set_actions, "library": library_actions}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subject", choices=subjects)
    actions = subjects[parser.parse_args().subject]
    with tempfile.TemporaryDirectory() as folder:
        # The smallest run only loads the kernels.
        _, usual, large = (
            {name: measure(action) for name, action in actions(Path(folder), scale)}
            for scale in (0.1, 1, 10)
        )
    rows = [
        (name, f"{seconds:.2f}", f"{large[name][0]:.2f}", f"{size:.0f}", f"{large[name][1]:.0f}")
        for name, (seconds, size) in usual.items()
    ]
    print_table([actions.__doc__.rstrip("."), "s", "s at tenfold", "MB", "MB at tenfold"], rows)


if __name__ == "__main__":
    main()
