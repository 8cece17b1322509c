"""Stanford PLY, in text and in both byte orders."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numba
import numpy as np

from ..wire.limits import MAX_TRIANGLES, MAX_VERTICES, check_limit
from .contents import Contents, FileFault, Groups, cut_short, damaged, spans
from .sizes import read_head
from .text import Lines, Numbers, decode

TYPES = {
    **{"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"},
    **{"float": "f4", "double": "f8", "int8": "i1", "uint8": "u1", "int16": "i2", "uint16": "u2"},
    **{"int32": "i4", "uint32": "u4", "int64": "i8", "uint64": "u8"},
    **{"float32": "f4", "float64": "f8"},
}
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_HEADER_END = re.compile(rb"[\r\n][ \t]*end_header[ \t]*", re.I)
_PART_NAME = re.compile(r'comment part (\d{1,9}) ("(?:[ !#-\[\]-~]|\\["\\bfnrt]|\\u[0-9a-f]{4})*")')
_CORNERS = ("vertex_indices", "vertex_index")
_LABELS = ("label", "part", "segment", "class", "scalar_label")
_MATERIALS = ("material_index", "material")
_WANTED = {"x", "y", "z", *_CORNERS, *_LABELS, *_MATERIALS}

Columns = dict[str, np.ndarray]
"""An element's properties by name. A list is flat, with its lengths under `NAME sizes`."""


@dataclass(frozen=True)
class _Property:
    name: str
    value: np.dtype
    length: np.dtype | None
    """The type of a list's length, or None for a single value."""


@dataclass(frozen=True)
class _Element:
    name: str
    count: int
    properties: list[_Property] = field(default_factory=list)


def read_ply(path: Path) -> Contents:
    data = read_head(path)
    end = _HEADER_END.search(data)
    header = decode(data[: end.start()]).strip().splitlines() if end else []
    if not end or not header or header[0].strip().lower() != "ply":
        raise damaged("has no PLY header")
    encoding, elements = _read_header(header)
    for element in elements:
        limit = MAX_TRIANGLES if element.name == "face" else MAX_VERTICES
        check_limit(element.count, limit, f"{element.name} elements", str(path))
        if element.name == "tristrips" and element.count:
            raise FileFault("holds triangle strips, which are not read. Export it with faces")

    data = path.read_bytes()
    if encoding == "ascii":
        # Blanking the header keeps the line numbers in messages true.
        blank = b"\n" * (len(data[: end.end()].splitlines()) - 1) + b"    "
        tables = _text_tables(Lines.of(blank + data[end.end() :]), elements)
    else:
        # The first byte of the data may be a line feed itself, so only one line end is skipped.
        two_bytes = data.startswith(b"\r\n", end.end()) and b"\n" in data[: end.end()]
        start = end.end() + 1 + two_bytes
        tables = _binary_tables(data, start, elements)
    columns = {element.name: table for element, table in zip(elements, tables, strict=True)}
    names = {int(m[1]): json.loads(m[2]) for m in map(_PART_NAME.fullmatch, header) if m}
    return _contents(columns.get("vertex", {}), columns.get("face", {}), names)


def _read_header(header: list[str]) -> tuple[str, list[_Element]]:
    encoding = ""
    elements: list[_Element] = []
    for line in header:
        match line.lower().split():
            case ["format", name, *_] if name in _BYTE_ORDERS:
                encoding = name
            case ["element", name, count] if count.isdecimal() and len(count) < 19:
                elements.append(_Element(name, int(count)))
            case ["property", *words, name] if encoding and elements and _is_type(words):
                kinds = [np.dtype(_BYTE_ORDERS[encoding] + TYPES[word]) for word in words[-2:]]
                length = kinds[0] if len(kinds) == 2 else None
                elements[-1].properties.append(_Property(name, kinds[-1], length))
            case ["format" | "element" | "property", *_]:
                raise damaged(f"has a header line that makes no sense: {line[:60]!r}")
    if not encoding:
        raise damaged("does not state its format")
    return encoding, [element for element in elements if element.count and element.properties]


def _is_type(words: list[str]) -> bool:
    match words:
        case [value]:
            return value in TYPES
        case ["list", length, value]:
            return length in TYPES and TYPES[length][0] != "f" and value in TYPES
    return False


def _text_tables(lines: Lines, elements: list[_Element]) -> Iterator[Columns]:
    for element in elements:
        if len(lines) < element.count:
            raise cut_short(f"{element.name} elements", element.count)
        yield _text_columns(lines[: element.count].numbers(), element)
        lines = lines[element.count :]


def _text_columns(rows: Numbers, element: _Element) -> Columns:
    columns = {}
    at, ends = rows.starts, rows.starts + rows.counts
    for prop in element.properties:
        rows.lines.require(at < ends, "has fewer values than its header says")
        positions, at = at, at + 1
        if prop.length is not None:
            sizes = columns[f"{prop.name} sizes"] = rows.integers(positions)
            rows.lines.require((sizes >= 0) & (at + sizes <= ends), "has a list that is cut short")
            positions, at = spans(at, sizes), at + sizes
        if prop.name in _CORNERS:
            columns[prop.name] = rows.integers(positions)
        elif prop.name in _WANTED:
            columns[prop.name] = rows.values[positions]
    return columns


def _binary_tables(data: bytes, start: int, elements: list[_Element]) -> Iterator[Columns]:
    for element in elements:
        layout = np.array(
            [
                (0 if prop.length is None else prop.length.itemsize, prop.value.itemsize)
                for prop in element.properties
            ],
            np.int64,
        )
        if element.count > len(data) - start:
            raise cut_short(f"{element.name} elements", element.count)
        rows = np.empty(element.count, np.int64)
        big = any(p.length is not None and p.length.str[0] == ">" for p in element.properties)
        start = _find_rows(np.frombuffer(data, np.uint8), start, layout, big, rows)
        if start < 0:
            raise cut_short(f"{element.name} elements", element.count)
        yield _binary_columns(data, rows, element)


def _binary_columns(data: bytes, at: np.ndarray, element: _Element) -> Columns:
    def at_every_byte(kind: np.dtype) -> np.ndarray:
        return np.ndarray(len(data) - kind.itemsize + 1, kind, data, strides=(1,))

    columns = {}
    for prop in element.properties:
        width = prop.value.itemsize
        if prop.length is None:
            if prop.name in _WANTED:
                columns[prop.name] = at_every_byte(prop.value)[at]
            at += width
        else:
            # Read as `_find_rows` did, without a sign.
            unsigned = np.dtype(prop.length.str.replace("i", "u"))
            sizes = columns[f"{prop.name} sizes"] = at_every_byte(unsigned)[at].astype(np.int64)
            at += prop.length.itemsize
            if prop.name in _WANTED:
                columns[prop.name] = at_every_byte(prop.value)[spans(at, sizes, width)]
            at += sizes * width
    return columns


@numba.njit(nogil=True, cache=True)
def _find_rows(data: np.ndarray, at: int, layout: np.ndarray, big: bool, rows: np.ndarray) -> int:
    """Fill in where each row begins. Returns where the last one ends, or -1 past the data.

    `layout` has a row for each property: the bytes of its list length (or 0) and of one value.
    """
    for row in range(len(rows)):
        rows[row] = at
        for prop in range(len(layout)):
            length_bytes, length = layout[prop, 0], 0 if layout[prop, 0] else 1
            if at + length_bytes > len(data):
                return -1
            for byte in range(length_bytes):
                length = 256 * length + data[at + (byte if big else length_bytes - 1 - byte)]
                if length > len(data):
                    return -1
            at += length_bytes + length * layout[prop, 1]
    return at if at <= len(data) else -1


def _single(columns: Columns, names: tuple[str, ...]) -> np.ndarray | None:
    found = (name for name in names if name in columns and f"{name} sizes" not in columns)
    return columns.get(next(found, ""))


def _contents(vertex: Columns, face: Columns, names: dict[int, str]) -> Contents:
    if any(_single(vertex, (axis,)) is None for axis in "xyz"):
        raise damaged("holds no geometry: it has no vertices with x, y and z")
    vertices = np.stack([vertex[axis] for axis in "xyz"], axis=1)
    vertex_labels = _single(vertex, _LABELS)
    key = next((name for name in _CORNERS if f"{name} sizes" in face), None)
    if key is None:
        if face:
            raise damaged("has faces without a list of vertex indices")
        return Contents(vertices, groups=_groups(vertex_labels, names))

    corners, sizes = face[key].astype(np.int64), face[f"{key} sizes"]
    labels, materials = _single(face, _LABELS), _single(face, _MATERIALS)
    if labels is None and vertex_labels is not None and sizes.all():
        labels = _most_common(vertex_labels.take(corners, mode="clip"), sizes)
    materials = np.empty(0) if materials is None else np.unique(materials, return_inverse=True)[1]
    return Contents(vertices, corners, sizes, materials, _groups(labels, names))


def _most_common(corner_labels: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(P,) the label that most of each polygon's corners have."""
    values, numbers = np.unique(corner_labels, return_inverse=True)
    polygons = np.repeat(np.arange(len(sizes)), sizes)
    pairs, votes = np.unique(polygons * len(values) + numbers, return_counts=True)
    ranked = pairs[np.lexsort((-votes, pairs // len(values)))]
    return values[ranked[np.diff(ranked // len(values), prepend=-1) > 0] % len(values)]


def _groups(labels: np.ndarray | None, names: dict[int, str]) -> Groups | None:
    if labels is None:
        return None
    values, indices = np.unique(labels, return_inverse=True)
    texts = [names.get(value, f"{value:.12g}") if value >= 0 else "" for value in values.tolist()]
    return Groups(texts, indices, is_labelling=True)
