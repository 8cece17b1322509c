"""Label files: one part name a line, for each polygon or point in the file's own order."""

import re
from pathlib import Path

from ..wire.errors import InputError
from ..wire.shape import Labels, Shape
from .atomic import replacing
from .contents import FileFault
from .text import decode

_LINE_END = re.compile(r"\r\n?")


def label_paths(path: Path) -> list[Path]:
    """Where a shape file's labels may be. `chair.obj.seg` tells `chair.obj` from `chair.glb`."""
    return [
        path.parent / (name + end) for name in (path.name, path.stem) for end in (".seg", ".SEG")
    ]


def read_seg(path: Path, shape: Shape) -> Labels:
    try:
        text = decode(path.read_bytes(), errors="strict")
    except UnicodeDecodeError as error:
        raise FileFault("is not Unicode text. Save it as UTF-8") from error
    lines = [line.strip() for line in _LINE_END.sub("\n", text).removesuffix("\n").split("\n")]
    lines, count = lines if text else [], shape.element_count
    while len(lines) > count and not lines[-1]:
        lines.pop()
    if len(lines) != count:
        elements = "points" if shape.is_cloud else "polygons"
        raise FileFault(
            f"has {len(lines):,} lines, but {Path(shape.source).name} has {count:,} {elements}. "
            "Give it one line for each, in the file's order, and leave the unknown ones empty"
        )
    try:
        return Labels.from_text(lines)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def write_seg(path: str | Path, labels: Labels) -> None:
    for name in labels.names:
        if "\n" in name or "\r" in name:
            raise InputError(f"The part {name!r} spans lines. Rename it, or write PLY or GLB.")
    with replacing(path) as temporary:
        temporary.write_bytes("\n".join([*labels.to_text(), ""]).encode())
