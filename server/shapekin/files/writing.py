"""Shapes out, as PLY and GLB, with their parts coloured and named."""

import json
from pathlib import Path

import numpy as np

from ..wire.colours import part_colours, to_linear
from ..wire.errors import InputError
from ..wire.pieces import UNLABELLED, nodes_of
from ..wire.shape import UNKNOWN, Labels, Shape
from .atomic import replacing
from .gltf import PART_KEY, POINTS, TRIANGLES
from .gltf_document import CHUNK_HEADER, COMPONENTS, GLB_HEADER, Json
from .ply import TYPES
from .polygons import outlines

_ARRAY_BUFFER, _ELEMENT_ARRAY_BUFFER = 34962, 34963

_Fields = dict[str, tuple[str, np.ndarray]]
"""PLY properties by name: each one's type and values."""


def write_ply(path: str | Path, shape: Shape, labels: Labels | None = None) -> None:
    """Binary PLY with the shape's own vertices and polygons, in order."""
    precision = "double" if _needs_doubles(shape.vertices) else "float"
    vertex = {axis: (precision, shape.vertices[:, at]) for at, axis in enumerate("xyz")}
    header = ["ply", "format binary_little_endian 1.0"]
    if labels is not None:
        _check_count(shape, labels)
        header += [f"comment part {at} {json.dumps(name)}" for at, name in enumerate(labels.names)]
        # Blender shows only the colours of vertices.
        vertex |= _part_fields(labels, _vertex_parts(shape, labels))
    header += [f"element vertex {len(shape.vertices)}", *_declarations(vertex)]
    body = [_records(vertex, len(shape.vertices))]

    if not shape.is_cloud:
        polygons = np.arange(shape.element_count)
        if rings := outlines(shape):
            corners, sizes = rings
        else:
            polygons, corners = shape.triangle_polygons, shape.triangles.ravel()
            sizes = np.full(len(polygons), 3)
        face = {} if labels is None else _part_fields(labels, labels.indices[polygons])
        length = "uchar" if sizes.max() < 256 else "int"
        header += [f"element face {len(sizes)}", f"property list {length} int vertex_indices"]
        header += _declarations(face)
        rows = _records({"length": (length, sizes), **face}, len(sizes))
        body.append(_with_lists(rows, np.dtype(TYPES[length]).itemsize, corners, sizes))

    with replacing(path) as temporary, temporary.open("wb") as file:
        file.write("\n".join([*header, "end_header", ""]).encode())
        file.writelines(rows.data for rows in body)


def write_glb(path: str | Path, shape: Shape, labels: Labels) -> None:
    """A GLB whose root has coloured children with the names and pivots of the add-on's export."""
    _check_count(shape, labels)
    # Positions are single precision, but a node's translation is not.
    origin = shape.vertices.mean(axis=0) if _needs_doubles(shape.vertices) else np.zeros(3)
    glb = _Glb(labels.names)
    if shape.is_cloud:
        for part in np.unique(labels.indices).tolist():
            points = shape.vertices[labels.indices == part] - origin
            glb.add_node(glb.name_of(part), part, np.zeros(3), points, None)
    else:
        parts = labels.indices[shape.triangle_polygons]
        for node in nodes_of(shape.vertices, shape.triangles, parts, labels.names):
            corners = shape.triangles[node.triangles].ravel()
            used = np.bincount(corners) > 0
            points = shape.vertices[np.flatnonzero(used)] - node.pivot
            indices = (np.cumsum(used) - 1)[corners]
            glb.add_node(node.name, node.part, node.pivot - origin, points, indices)
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.writelines(glb.chunks(Path(shape.source).stem, origin))


def _check_count(shape: Shape, labels: Labels) -> None:
    if len(labels.indices) != shape.element_count:
        raise InputError(
            f"{shape.source} takes {shape.element_count:,} labels, not {len(labels.indices):,}."
        )


def _needs_doubles(vertices: np.ndarray) -> bool:
    """Whether single precision would move a vertex by over a millionth of the shape's size."""
    with np.errstate(over="ignore"):
        moved = np.abs(vertices - vertices.astype(np.float32)).max()
    return bool(moved > 1e-6 * np.ptp(vertices, axis=0).max())


def _vertex_parts(shape: Shape, labels: Labels) -> np.ndarray:
    """(V,) a part that each vertex touches: the rarest, so that small parts stay visible."""
    if shape.is_cloud:
        return labels.indices
    parts = labels.indices[shape.triangle_polygons]
    result = np.full(len(shape.vertices), UNKNOWN)
    for part in np.argsort(-np.bincount(parts + 1)[1:]):
        result[shape.triangles[parts == part]] = part
    return result


def _part_fields(labels: Labels, parts: np.ndarray) -> _Fields:
    colours = np.rint(255 * part_colours(len(labels.names))).astype(np.uint8)[parts]
    channels = {name: ("uchar", colours[:, at]) for at, name in enumerate(("red", "green", "blue"))}
    return {**channels, "label": ("int", parts)}


def _declarations(fields: _Fields) -> list[str]:
    return [f"property {kind} {name}" for name, (kind, _) in fields.items()]


def _records(fields: _Fields, count: int) -> np.ndarray:
    """(count, bytes a row) the fields side by side."""
    rows = np.empty(count, [(name, "<" + TYPES[kind]) for name, (kind, _) in fields.items()])
    for name, (_, values) in fields.items():
        rows[name] = values
    return rows.view(np.uint8).reshape(count, -1)


def _with_lists(rows: np.ndarray, at: int, corners: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The bytes of `rows`, with each polygon's corners put in after the row's first `at` bytes."""
    runs = np.stack(
        [np.full_like(sizes, at), 4 * sizes, np.full_like(sizes, rows.shape[1] - at)], 1
    )
    is_corner = np.tile([False, True, False], len(sizes)).repeat(runs.ravel())
    data = np.empty(len(is_corner), np.uint8)
    data[is_corner], data[~is_corner] = corners.astype("<i4").view(np.uint8), rows.ravel()
    return data


class _Glb:
    def __init__(self, names: tuple[str, ...]) -> None:
        self._names = names
        self._materials: dict[int, int] = {}
        kinds = ("nodes", "meshes", "materials", "accessors", "bufferViews")
        self._lists: dict[str, list[Json]] = {kind: [] for kind in kinds}
        self._binary = bytearray()

    def name_of(self, part: int) -> str:
        return UNLABELLED if part == UNKNOWN else self._names[part]

    def add_node(
        self,
        name: str,
        part: int,
        pivot: np.ndarray,
        points: np.ndarray,
        indices: np.ndarray | None,
    ) -> None:
        """The (V, 3) points are relative to the pivot."""
        points = points.astype("<f4")
        bounds = {"min": points.min(axis=0).tolist(), "max": points.max(axis=0).tolist()}
        primitive = {
            "attributes": {"POSITION": self._accessor(points, _ARRAY_BUFFER, "VEC3", bounds)},
            "material": self._material(part),
            "mode": POINTS if indices is None else TRIANGLES,
        }
        if indices is not None:
            corners = indices.astype("<u4")
            primitive["indices"] = self._accessor(corners, _ELEMENT_ARRAY_BUFFER, "SCALAR", {})
        mesh = self._add("meshes", {"name": name, "primitives": [primitive]})
        extras = {PART_KEY: "" if part == UNKNOWN else self._names[part]}
        self._add(
            "nodes", {"name": name, "mesh": mesh, "translation": pivot.tolist(), "extras": extras}
        )

    def chunks(self, name: str, origin: np.ndarray) -> list[bytes | bytearray]:
        children = list(range(len(self._lists["nodes"])))
        root = self._add(
            "nodes", {"name": name, "children": children, "translation": origin.tolist()}
        )
        document = {
            "asset": {"version": "2.0", "generator": "Shapekin"},
            "scene": 0,
            "scenes": [{"nodes": [root]}],
            "buffers": [{"byteLength": len(self._binary)}],
            **self._lists,
        }
        text = json.dumps(document, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        length = GLB_HEADER.size + 2 * CHUNK_HEADER.size + len(text) + len(self._binary)
        return [
            GLB_HEADER.pack(b"glTF", 2, length),
            CHUNK_HEADER.pack(len(text), b"JSON") + text,
            CHUNK_HEADER.pack(len(self._binary), b"BIN\0"),
            self._binary,
        ]

    def _material(self, part: int) -> int:
        if part not in self._materials:
            colour = to_linear(part_colours(len(self._names))[part]).tolist()
            surface = {"baseColorFactor": [*colour, 1], "metallicFactor": 0}
            material = {"name": self.name_of(part), "pbrMetallicRoughness": surface}
            self._materials[part] = self._add("materials", {**material, "doubleSided": True})
        return self._materials[part]

    def _add(self, kind: str, item: Json) -> int:
        self._lists[kind].append(item)
        return len(self._lists[kind]) - 1

    def _accessor(self, values: np.ndarray, target: int, kind: str, bounds: Json) -> int:
        view = {"buffer": 0, "byteOffset": len(self._binary), "byteLength": values.nbytes}
        self._binary += values.tobytes()
        component = next(code for code, name in COMPONENTS.items() if name == values.dtype.str)
        accessor = {"componentType": component, "count": len(values), "type": kind, **bounds}
        view_index = self._add("bufferViews", {**view, "target": target})
        return self._add("accessors", {"bufferView": view_index, **accessor})
