"""Mesh data in and out in bulk. The exact dtypes here are what make Blender copy it raw.

Letters: V vertices, C corners, P polygons, T triangles.
"""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import bpy
import numpy as np

_LAYOUTS: dict[str, tuple[str, type, tuple[int, ...]]] = {
    "BOOLEAN": ("value", np.bool_, ()),
    "INT": ("value", np.int32, ()),
    "INT32_2D": ("value", np.int32, (2,)),
    "FLOAT": ("value", np.float32, ()),
    "FLOAT2": ("vector", np.float32, (2,)),
    "FLOAT_VECTOR": ("vector", np.float32, (3,)),
    "FLOAT_COLOR": ("color", np.float32, (4,)),
}


def read_attribute(mesh: bpy.types.Mesh, name: str, kind: str, domain: str) -> np.ndarray | None:
    """An attribute's values, or None if the mesh has none of that name, type and domain."""
    attribute = mesh.attributes.get(name)
    if attribute is None or (attribute.data_type, attribute.domain) != (kind, domain):
        return None
    field, dtype, row = _LAYOUTS[kind]
    values: np.ndarray = np.empty((len(attribute.data), *row), dtype)
    attribute.data.foreach_get(field, values.ravel())
    return values


def write_attribute(
    mesh: bpy.types.Mesh, name: str, kind: str, domain: str, values: np.ndarray
) -> None:
    attribute = mesh.attributes.get(name)
    if attribute is None or (attribute.data_type, attribute.domain) != (kind, domain):
        remove_attribute(mesh, name)
        attribute = mesh.attributes.new(name, kind, domain)
    field, dtype, _ = _LAYOUTS[kind]
    attribute.data.foreach_set(field, np.ascontiguousarray(values, dtype).ravel())


def remove_attribute(mesh: bpy.types.Mesh, name: str) -> None:
    if name in mesh.attributes:
        mesh.attributes.remove(mesh.attributes[name])


def read_or_zeros(mesh: bpy.types.Mesh, name: str, kind: str, domain: str) -> np.ndarray:
    """Blender leaves an attribute out when all its values are zero or it has no elements."""
    values = read_attribute(mesh, name, kind, domain)
    if values is not None:
        return values
    _, dtype, row = _LAYOUTS[kind]
    elements = {"POINT": mesh.vertices, "EDGE": mesh.edges, "FACE": mesh.polygons}
    return np.zeros((len(elements.get(domain, mesh.loops)), *row), dtype)


@contextmanager
def base_mesh(obj: bpy.types.Object) -> Iterator[bpy.types.Mesh]:
    """The object's own mesh for reading, up to date and with its arrays even in Edit Mode."""
    if not obj.data.is_editmode:
        yield obj.data
        return
    obj.update_from_editmode()
    try:
        yield obj.to_mesh()
    finally:
        obj.to_mesh_clear()


@dataclass(frozen=True, eq=False)
class Geometry:
    """A copy of a mesh's vertices and polygons. Its elements are polygons, or a cloud's points."""

    positions: np.ndarray
    """(V, 3) float32."""
    corner_vertices: np.ndarray
    """(C,)."""
    polygon_starts: np.ndarray
    """(P,) each polygon's first corner."""

    @classmethod
    def read(cls, mesh: bpy.types.Mesh) -> "Geometry":
        starts = np.empty(len(mesh.polygons), np.uint32)
        mesh.polygons.foreach_get("loop_start", starts)
        return cls(
            read_or_zeros(mesh, "position", "FLOAT_VECTOR", "POINT"),
            read_or_zeros(mesh, ".corner_vert", "INT", "CORNER"),
            starts.view(np.int32),
        )

    @property
    def is_cloud(self) -> bool:
        return not len(self.polygon_starts)

    @property
    def element_count(self) -> int:
        return len(self.polygon_starts) or len(self.positions)

    @cached_property
    def polygon_sizes(self) -> np.ndarray:
        return np.diff(self.polygon_starts, append=np.int32(len(self.corner_vertices)))

    @cached_property
    def stamp(self) -> tuple[int, ...]:
        """Changes with any edit. Positions count, since sorting a cloud changes nothing else."""
        arrays = self.positions, self.corner_vertices, self.polygon_starts
        return tuple(zlib.crc32(array.ravel().data) for array in arrays)

    def same_topology(self, other: "Geometry") -> bool:
        return (
            len(self.positions) == len(other.positions)
            and np.array_equal(self.polygon_starts, other.polygon_starts)
            and np.array_equal(self.corner_vertices, other.corner_vertices)
        )

    def over_corners(self, operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        """(P, ...) the (V, ...) values of each element's vertices, reduced by `operation`."""
        if self.is_cloud:
            return values
        return operation.reduceat(values.take(self.corner_vertices, 0), self.polygon_starts)

    def vertices_of(self, elements: np.ndarray) -> np.ndarray:
        """(V,) whether each vertex lies on an element of the (P,) mask."""
        if self.is_cloud:
            return elements
        mask = np.zeros(len(self.positions), bool)
        mask[self.corner_vertices[np.repeat(elements, self.polygon_sizes)]] = True
        return mask

    def centres(self) -> np.ndarray:
        """(P, 3)."""
        if self.is_cloud:
            return self.positions
        sums = [self.over_corners(np.add, column) for column in self.positions.T.copy()]
        return np.stack(sums, axis=1) / self.polygon_sizes[:, None].astype(np.float32)


@dataclass(frozen=True, eq=False)
class Surface:
    """Geometry with what the server takes besides: triangles, and hints for part borders."""

    geometry: Geometry
    triangle_corners: np.ndarray
    """(T, 3), in the order of the polygons."""
    material_slots: np.ndarray
    """(P,)."""
    sharp_edges: np.ndarray
    """(E, 2) vertices."""

    @classmethod
    def read(cls, mesh: bpy.types.Mesh, geometry: Geometry) -> "Surface":
        corners = np.empty((len(mesh.loop_triangles), 3), np.uint32)
        mesh.loop_triangles.foreach_get("loops", corners.ravel())
        sharp = read_or_zeros(mesh, "sharp_edge", "BOOLEAN", "EDGE")
        edges = read_or_zeros(mesh, ".edge_verts", "INT32_2D", "EDGE").compress(sharp, axis=0)
        slots = read_or_zeros(mesh, "material_index", "INT", "FACE")
        return cls(geometry, corners.view(np.int32), slots, edges)
