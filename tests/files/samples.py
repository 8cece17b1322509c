"""One box, 2 by 1 by 3, written in every format, and measures of what was read."""

import base64
import io
import json
import struct

import numpy as np

from shapekin import Shape

VERTICES = np.array(
    [(0, 0, 0), (2, 0, 0), (2, 1, 0), (0, 1, 0), (0, 0, 3), (2, 0, 3), (2, 1, 3), (0, 1, 3)], float
)
FACES = [(0, 3, 2), (4, 5, 6, 7), (0, 1, 5, 4), (0, 2, 1), (1, 2, 6, 5), (2, 3, 7, 6), (3, 0, 4, 7)]
AREAS = [1, 2, 6, 1, 3, 6, 3]
TRIANGLES = np.array([(f[0], f[i], f[i + 1]) for f in FACES for i in range(1, len(f) - 1)])


def polygon_areas(shape: Shape) -> np.ndarray:
    a, b, c = shape.vertices[shape.triangles].swapaxes(0, 1)
    return np.bincount(shape.triangle_polygons, np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2)


def volume(shape: Shape) -> float:
    """Negative if the faces point inwards."""
    return np.linalg.det(shape.vertices[shape.triangles]).sum() / 6


def rows(values, template="{}", separator=" ") -> str:
    return "".join(template.format(separator.join(f"{v:g}" for v in row)) + "\n" for row in values)


def obj() -> str:
    return rows(VERTICES, "v {}") + rows([np.add(face, 1) for face in FACES], "f {}")


def off() -> str:
    return "OFF\n8 7 0\n" + rows(VERTICES) + rows([(len(face), *face) for face in FACES])


def ply(encoding: str = "ascii") -> bytes:
    """With properties and an element that the reader has to step over."""
    header = (
        f"ply\nformat {encoding} 1.0\ncomment a box\nelement camera 1\nproperty short zoom\n"
        "element vertex 8\nproperty uchar red\nproperty float x\nproperty double y\n"
        "property float z\nelement face 7\nproperty list ushort float texcoord\n"
        "property list uchar int vertex_indices\nproperty short label\nend_header\n"
    )
    records = [("h", (10,)), *(("Bfdf", (255, *vertex)) for vertex in VERTICES)]
    for at, face in enumerate(FACES):
        records.append((f"H{at}fB{len(face)}ih", (at, *[0.5] * at, len(face), *face, at % 3 - 1)))
    if encoding == "ascii":
        return (header + rows(values for _, values in records)).encode()
    order = ">" if "big" in encoding else "<"
    return header.encode() + b"".join(struct.pack(order + kind, *row) for kind, row in records)


def text_stl(name: str = "box", shift: float = 0) -> str:
    facet = "facet normal 0 0 0\n outer loop\n{} endloop\nendfacet\n"
    facets = (facet.format(rows(points, "  vertex {}")) for points in VERTICES[TRIANGLES] + shift)
    return f"solid {name}\n{''.join(facets)}endsolid {name}\n"


def binary_stl(title: bytes = b"") -> bytes:
    facets = (struct.pack("<12fH", 0, 0, 0, *points.ravel(), 0) for points in VERTICES[TRIANGLES])
    return title.ljust(80) + struct.pack("<I", len(TRIANGLES)) + b"".join(facets)


def npy() -> bytes:
    file = io.BytesIO()
    np.save(file, VERTICES)
    return file.getvalue()


class Gltf:
    """A document with the box as mesh 0, for tests to add to."""

    def __init__(self, *nodes: dict, roots=(0,)) -> None:
        self.binary = b""
        self.json: dict = {"asset": {"version": "2.0"}, "accessors": [], "bufferViews": []}
        self.primitive = {
            "attributes": {"POSITION": self.add(VERTICES)},
            "indices": self.add(TRIANGLES.reshape(-1, 1), "<u2"),
        }
        self.json["meshes"] = [{"primitives": [self.primitive]}]
        self.json["nodes"] = list(nodes or [{"mesh": 0}])
        self.json["scenes"] = [{"nodes": list(roots)}]

    def add(self, values, kind: str = "<f4", **fields) -> int:
        values = np.array(values, kind)
        view = {"buffer": 0, "byteOffset": len(self.binary), "byteLength": values.nbytes}
        self.binary += values.tobytes() + b"\0" * (-values.nbytes % 4)
        self.json["bufferViews"].append(view)
        accessor = {
            "bufferView": len(self.json["bufferViews"]) - 1,
            "componentType": {"<u1": 5121, "<u2": 5123, "<f4": 5126}[kind],
            "type": {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}[values.shape[1]],
            "count": len(values),
        }
        self.json["accessors"].append(accessor | fields)
        return len(self.json["accessors"]) - 1

    def text(self, uri: str | None = None) -> str:
        uri = (
            uri or "data:application/octet-stream;base64," + base64.b64encode(self.binary).decode()
        )
        return json.dumps(self.json | {"buffers": [{"byteLength": len(self.binary), "uri": uri}]})

    def glb(self) -> bytes:
        text = json.dumps(self.json | {"buffers": [{"byteLength": len(self.binary)}]}).encode()
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text
        chunks += struct.pack("<I4s", len(self.binary), b"BIN") + self.binary
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks
