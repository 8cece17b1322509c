"""The container of a glTF 2.0 file: its JSON, its buffers, and the arrays in them."""

import base64
import json
import re
import struct
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from ..wire.limits import MAX_FILE_BYTES, check_limit
from .contents import FileFault, damaged

GLB_HEADER = struct.Struct("<4sII")
CHUNK_HEADER = struct.Struct("<I4s")
COMPONENTS = {5120: "<i1", 5121: "<u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_COMPRESSIONS = {"KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression"}
# The extensions that are read, and those that bear on looks or motion alone.
_UNDERSTOOD = re.compile(
    "KHR_mesh_quantization|EXT_mesh_gpu_instancing"
    "|material|texture|technique|light|shader|blend|animation|xmp",
    re.I,
)

Json = dict[str, Any]


class Document:
    def __init__(self, path: Path) -> None:
        self._folder = path.parent
        chunks = _chunks(path.read_bytes())
        self.json: Json = json.loads(bytes(chunks[b"JSON"]), parse_float=_number)
        self._embedded = chunks.get(b"BIN\0")
        self._buffers: dict[int | Path, bytes | memoryview] = {}
        asset, required = self.json["asset"], self.json.get("extensionsRequired", ())
        if not str(asset["version"]).startswith("2") or float(asset.get("minVersion", 2)) > 2:
            raise _not_version_two()
        if compressions := _COMPRESSIONS.intersection(required):
            raise FileFault(
                f"is compressed with {min(compressions)}. Export it without compression, "
                "or import it into Blender and use the Shapekin add-on"
            )
        if unknown := [name for name in required if not _UNDERSTOOD.search(name)]:
            raise FileFault(
                f"needs the extension {unknown[0]!r:.60}, which is not read. Export it without"
            )

    def item(self, kind: str, index: int) -> Json:
        if not 0 <= index < len(self.json.get(kind, ())):
            raise damaged(f"refers to entry {index} of its {kind}, which does not exist")
        return self.json[kind][index]

    def count(self, accessor: int) -> int:
        return _natural(self.item("accessors", accessor)["count"])

    def integers(self, index: int, kind: str) -> np.ndarray:
        values = self.array(index, kind)
        if values.dtype.kind not in "iu":
            raise damaged("has indices that are not whole numbers")
        return values.astype(np.int64)

    def array(self, index: int, kind: str, count: int | None = None) -> np.ndarray:
        """(count, width) the values of an accessor, which must be of this kind and count."""
        accessor = self.item("accessors", index)
        if accessor["type"] != kind or count not in (None, self.count(index)):
            raise damaged(f"has the wrong type or length in accessor {index}")
        component, shape = accessor["componentType"], (self.count(index), _WIDTHS[kind])
        if "bufferView" in accessor:
            values = self._view(accessor, component, shape)
        elif count is not None or "sparse" in accessor:
            values = np.zeros(shape, COMPONENTS[component])
        else:
            raise damaged(f"has no data for accessor {index}")
        if sparse := accessor.get("sparse"):
            changed, where = _natural(sparse["count"]), sparse["indices"]
            rows = self._view(where, where["componentType"], (changed, 1))[:, 0]
            values = values.copy()
            values[rows] = self._view(sparse["values"], component, (changed, shape[1]))
        if accessor.get("normalized") and values.dtype.kind != "f":
            return np.maximum(values / np.iinfo(values.dtype).max, -1)
        return values

    def _view(self, user: Json, component: int, shape: tuple[int, int]) -> np.ndarray:
        view = self.item("bufferViews", user["bufferView"])
        kind = np.dtype(COMPONENTS[component])
        start, offset = _natural(view.get("byteOffset", 0)), _natural(user.get("byteOffset", 0))
        data = memoryview(self._buffer(view["buffer"]))[start:][: _natural(view["byteLength"])]
        row_bytes = shape[1] * kind.itemsize
        stride = max(_natural(view.get("byteStride", 0)), row_bytes)
        if offset + (shape[0] - 1) * stride + row_bytes > len(data):
            raise damaged("is cut short: an accessor reaches past the end of its buffer")
        return np.ndarray(shape, kind, data, offset, (stride, kind.itemsize))

    def _buffer(self, index: int) -> bytes | memoryview:
        if index not in self._buffers:
            uri = self.item("buffers", index).get("uri")
            if uri is None:
                if self._embedded is None or index:  # Only the first buffer lies in a GLB.
                    raise damaged("lacks its binary data")
                self._buffers[index] = self._embedded
            elif uri.startswith("data:"):
                self._buffers[index] = base64.b64decode(uri.partition(",")[2])
            else:
                self._buffers[index] = self._read_beside(uri)
        return self._buffers[index]

    def _read_beside(self, uri: str) -> bytes | memoryview:
        """A downloaded file must not be able to pull other files, or the network, into a shape."""
        name = unquote(uri).replace("\\", "/")
        # Checked on the text first: on Windows, merely resolving //host/share contacts the host.
        if (
            ":" in name
            or name.startswith("/")
            or not ((path := (self._folder / name).resolve()).is_relative_to(self._folder))
        ):
            raise FileFault(f"keeps its data outside its own folder, in {uri!r}. Export it as GLB")
        if not path.is_file():
            raise FileFault(f"needs the file {name!r}, which is missing. Copy it along")
        if path not in self._buffers:
            check_limit(path.stat().st_size, MAX_FILE_BYTES, "bytes", str(path))
            self._buffers[path] = path.read_bytes()
        return self._buffers[path]


def _number(text: str) -> int | float:
    """glTF lets an index or a count be written as 100.0 or 1e2."""
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _natural(value: object) -> int:
    if not isinstance(value, int) or value < 0:
        raise damaged(f"has {value!r:.40} where a count or an offset belongs")
    return value


def _not_version_two() -> FileFault:
    return FileFault("is not glTF 2.0. Export it again in that version")


def _chunks(data: bytes) -> dict[bytes, memoryview]:
    if not data.startswith(b"glTF"):
        return {b"JSON": memoryview(data)}
    _, version, length = GLB_HEADER.unpack_from(data)
    if version != 2:
        raise _not_version_two()
    if length > len(data):
        raise damaged(f"is cut short: it has {len(data):,} of its {length:,} bytes")
    chunks: dict[bytes, memoryview] = {}
    at = GLB_HEADER.size
    while at + CHUNK_HEADER.size <= length and len(chunks) < 2:
        size, kind = CHUNK_HEADER.unpack_from(data, at)
        at += CHUNK_HEADER.size + size
        chunks.setdefault(kind, memoryview(data)[at - size : at])
    return chunks
