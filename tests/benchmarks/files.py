"""Time and memory of reading and writing each format.

python -m tests.benchmarks.files [FACES...]
"""

import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from shapekin import Labels, Shape
from shapekin.files import read_labels, read_shape, write_glb, write_ply, write_seg
from tests.benchmarks.timing import print_table


def terrain(faces: int) -> Shape:
    side = round((faces / 2) ** 0.5) + 1
    x, y = np.mgrid[: 1 : side * 1j, : 1 : side * 1j]
    vertices = np.stack([x, y, np.sin(9 * x) * np.cos(7 * y) / 9], axis=-1).reshape(-1, 3)
    corner = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    return Shape(vertices, (corner + np.array([0, side, side + 1, 0, side + 1, 1])).reshape(-1, 3))


def lines(template: str, rows: np.ndarray) -> str:
    return (template + "\n") * len(rows) % tuple(rows.ravel().tolist())


def write_samples(folder: Path, shape: Shape) -> None:
    vertices, triangles = shape.vertices, shape.triangles
    body = lines("%.6f %.6f %.6f", vertices) + lines("3 %d %d %d", triangles)
    obj_vertices = lines("v %.6f %.6f %.6f", vertices)
    quads = triangles.reshape(-1, 6)[:, [0, 1, 2, 5]]
    texts = {
        "mesh.off": f"OFF\n{len(vertices)} {len(triangles)} 0\n{body}",
        "text.ply": f"ply\nformat ascii 1.0\nelement vertex {len(vertices)}\n"
        + "".join(f"property float {axis}\n" for axis in "xyz")
        + f"element face {len(triangles)}\nproperty list uchar int vertex_indices\n"
        + f"end_header\n{body}",
        "mesh.obj": obj_vertices + lines("f %d %d %d", triangles + 1),
        "quads.obj": obj_vertices + lines("f %d %d %d %d", quads + 1),
        "uv-normals.obj": obj_vertices
        + lines("vt %.6f %.6f", vertices[:, :2])
        + lines("vn %.4f %.4f %.4f", vertices)
        + lines("f" + " %d/%d/%d" * 3, triangles.repeat(3, axis=1) + 1),
        "text.stl": "solid\n"
        + lines(
            "facet normal 0 0 1\nouter loop\n"
            + "vertex %.6f %.6f %.6f\n" * 3
            + "endloop\nendfacet",
            vertices[triangles],
        )
        + "endsolid\n",
        "points.xyz": lines("%.6f %.6f %.6f", vertices[triangles].mean(axis=1)),
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    facets = np.zeros(len(triangles), "3<f4, (3,3)<f4, <u2")
    facets["f1"] = vertices[triangles]
    (folder / "binary.stl").write_bytes(
        bytes(80) + len(facets).to_bytes(4, "little") + facets.tobytes()
    )


def measure(action: Callable[[], object]) -> tuple[str, str]:
    """Milliseconds at best, and the peak of what is allocated."""
    tracemalloc.start()
    action()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    seconds: list[float] = []
    while sum(seconds) < 0.2:
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    return f"{min(seconds) * 1000:.1f}", f"{peak / 1e6:.1f}"


def table(faces: int) -> list[tuple[str, ...]]:
    shape = terrain(faces)
    labels = Labels(tuple("abcd"), np.arange(shape.element_count) * 4 // shape.element_count)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_samples(folder, shape)
        actions = [
            ("write", "binary.ply", partial(write_ply, folder / "binary.ply", shape, labels)),
            ("write", "mesh.glb", partial(write_glb, folder / "mesh.glb", shape, labels)),
            ("write", "mesh.seg", partial(write_seg, folder / "mesh.seg", labels)),
            ("read", "mesh.seg", partial(read_labels, folder / "mesh.off", shape)),
        ]
        for file in sorted(["binary.ply", "mesh.glb", *(path.name for path in folder.iterdir())]):
            actions.append(("read", file, partial(read_shape, folder / file)))
        return [
            (f"{verb} {file}", *measure(action), f"{(folder / file).stat().st_size / 1e6:.2f}")
            for verb, file, action in actions
        ]


if __name__ == "__main__":
    table(100)  # Loads the compiled loops.
    for count in map(int, sys.argv[1:] or ["1000", "100000", "1000000"]):
        print_table([f"{count:,} triangles or points", "ms", "peak MB", "file MB"], table(count))
        print()
