"""Mesh, cloud and label files, in and out. Nothing here imports torch."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ..wire.errors import InputError
from ..wire.shape import Labels, Shape

_SUFFIXES = (".off", ".obj", ".pts", ".xyz")


def read_shape(path: str | Path) -> Shape:
    path = Path(path).absolute()
    if path.suffix.lower() not in (".off", ".obj"):
        return Shape(np.loadtxt(path)[:, :3], source=str(path))
    rows = [line.split() for line in path.read_text("utf-8-sig", "replace").splitlines()]
    rows = [row for row in rows if row and not row[0].startswith("#")]
    if path.suffix.lower() == ".off":
        count = int(rows[1][0])
        vertices = [row[:3] for row in rows[2 : 2 + count]]
        faces = [[int(i) for i in row[1 : 1 + int(row[0])]] for row in rows[2 + count :]]
    else:
        vertices = [row[1:4] for row in rows if row[0] == "v"]
        faces = [[int(i.split("/")[0]) - 1 for i in row[1:]] for row in rows if row[0] == "f"]
    fans = np.array(
        [(f[0], f[i], f[i + 1], p) for p, f in enumerate(faces) for i in range(1, len(f) - 1)]
    )
    return Shape(np.array(vertices, float), fans[:, :3], fans[:, 3], source=str(path))


def read_labels(path: str | Path, shape: Shape) -> Labels:
    lines = Path(path).with_suffix(".seg").read_text("utf-8-sig").splitlines()
    if len(lines) != shape.element_count:
        raise InputError(f"{path} needs {shape.element_count} labels, and has {len(lines)}.")
    return Labels.from_text(line.strip() for line in lines)


def find_shape_files(inputs: Iterable[str | Path]) -> list[Path]:
    found = []
    for path in map(Path, inputs):
        inside = sorted(p for p in path.rglob("*") if p.suffix.lower() in _SUFFIXES)
        found += inside if path.is_dir() else [path]
    return found


def write_seg(path: str | Path, labels: Labels) -> None:
    Path(path).write_text("\n".join(labels.to_text()) + "\n", "utf-8")
