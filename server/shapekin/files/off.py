"""Geomview's OFF, with the prefixes for colours, normals and texture coordinates."""

import re
from pathlib import Path

from ..wire.limits import MAX_TRIANGLES, MAX_VERTICES, check_limit
from .contents import Contents, FileFault, cut_short, damaged, spans
from .sizes import HEAD_BYTES, read_head
from .text import Lines

# ModelNet has files whose counts follow the keyword with no space.
_HEADER = re.compile(r"(?:(?:ST)?C?N?C?OFF)?\s*(?:(\d{1,18})\s+(\d{1,18})(?:\s+\d+)?)?", re.I)


def read_off(path: Path) -> Contents:
    if path.stat().st_size > HEAD_BYTES:
        _read_header(Lines.of(read_head(path)), path)
    vertex_count, face_count, body = _read_header(Lines.of(path.read_bytes()), path)
    if len(body) < vertex_count:
        raise cut_short("vertices", vertex_count)
    if len(body) < vertex_count + face_count:
        raise cut_short("faces", face_count)
    # A list of edges may follow the faces. More faces may not.
    surplus = body[vertex_count + face_count :][:1]
    surplus.require(surplus.numbers().counts < 4, "has more faces than its header says")

    vertices = body[:vertex_count].numbers().points()
    faces = body[vertex_count:][:face_count].numbers()
    sizes = faces.integers(faces.starts)
    faces.lines.require((sizes > 0) & (sizes < faces.counts), "has a face with missing corners")
    return Contents(vertices, faces.integers(spans(faces.starts + 1, sizes)), sizes)


def _read_header(lines: Lines, path: Path) -> tuple[int, int, Lines]:
    for row, text in enumerate(lines[:2].texts()):
        if "BINARY" in text.upper():
            raise FileFault("is a binary OFF, which is not read. Save it as text, or as PLY")
        header = _HEADER.fullmatch(text.partition("#")[0].strip())
        if not header:
            break
        if header[1]:
            check_limit(int(header[1]), MAX_VERTICES, "vertices", str(path))
            check_limit(int(header[2]), MAX_TRIANGLES, "faces", str(path))
            return int(header[1]), int(header[2]), lines[row + 1 :]
    raise damaged("does not begin with OFF and the numbers of vertices and faces")
