"""From a shape's objects to one Shape in world space, and from its answers back to each mesh."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import bpy
import numpy as np

from ..jobs import Steps
from ..wire.errors import InputError
from ..wire.shape import UNKNOWN, Shape
from . import modifiers
from .arrays import Geometry, base_mesh
from .assets import Asset, Handle
from .modifiers import Mapping, Seen


@dataclass(frozen=True, eq=False)
class Snapshot:
    """An object, and its base mesh as it was when read."""

    handle: Handle
    base: Geometry

    @classmethod
    def take(cls, handle: Handle) -> "Snapshot":
        with base_mesh(handle.get()) as mesh:
            return Snapshot(handle, Geometry.read(mesh))

    @contextmanager
    def mesh(self) -> Iterator[bpy.types.Mesh]:
        """The base mesh for reading, provided that it is unchanged. Otherwise raises InputError.

        In Edit Mode this converts the whole mesh, so do it once in a step.
        """
        obj = self.handle.get()
        with base_mesh(obj) as mesh:
            if Geometry.read(mesh).stamp != self.base.stamp:
                raise edited(obj.name)
            yield mesh

    def current(self) -> bpy.types.Object:
        """The object, provided that answers still fit its mesh."""
        with self.mesh():
            return self.handle.get()


@dataclass(frozen=True, eq=False)
class Piece(Snapshot):
    """One object's share of a shape."""

    matrix: np.ndarray
    """(4, 4) object to world, when it was read."""
    mapping: Mapping
    first_vertex: int
    first_element: int

    def on_vertices(self, values: np.ndarray, axis: int = 0) -> np.ndarray:
        """Values for the shape's vertices, as values for this base mesh's."""
        return values.take(self.first_vertex + self.mapping.vertex_sources, axis)

    def on_elements(self, values: np.ndarray) -> np.ndarray:
        """Values for the shape's elements, as values for this base mesh's."""
        return values.take(self.first_element + self.mapping.element_sources, 0)

    def labels_as_seen(self, indices: np.ndarray) -> np.ndarray:
        """Part numbers of this base mesh's elements, for its stretch of the shape's elements."""
        return np.append(indices, np.int32(UNKNOWN))[self.mapping.element_origins]

    def local_vectors(self, vectors: np.ndarray) -> np.ndarray:
        """(..., 3) world-space displacements in the object's own space."""
        return vectors @ np.linalg.pinv(self.matrix[:3, :3]).T.astype(vectors.dtype)


@dataclass(frozen=True, eq=False)
class Capture:
    asset: Asset
    shape: Shape
    pieces: tuple[Piece, ...]


def edited(name: str) -> InputError:
    return InputError(f'"{name}" was edited while Shapekin was working on it. Run it again.')


def capture(asset: Asset, source: str = "") -> Steps[Capture]:
    """Read what is seen of a shape: modifiers, shape keys, parents and scale applied.

    Give a `source` when a library is to keep the shape. Raises InputError if it is unusable.
    """
    read = []
    for handle in asset.objects:
        base = Snapshot.take(handle).base
        yield None
        if len(base.positions):
            read.append((handle, base, *(yield from _read(handle, base))))
    if not read:
        raise InputError(f'"{asset.name}" has no vertices. Give it a mesh, or leave it out.')
    # Beside real surfaces, a mesh without faces is a guide or a wire.
    read = [item for item in read if not item[2].surface.geometry.is_cloud] or read

    pieces, columns = [], []
    vertex_count = element_count = 0
    for handle, base, seen, materials in read:
        mapping = yield from modifiers.relate(base, seen)
        pieces.append(Piece(handle, base, seen.matrix, mapping, vertex_count, element_count))
        columns.append((yield from _world_arrays(seen, materials, vertex_count, element_count)))
        vertex_count += len(seen.surface.geometry.positions)
        element_count += seen.surface.geometry.element_count
    vertices, triangles, polygons, materials, sharp_edges = (
        rows[0] if len(rows) == 1 else np.concatenate(rows) for rows in zip(*columns, strict=True)
    )
    yield None
    shape = Shape(
        vertices, triangles, polygons, materials, sharp_edges, source or f'"{asset.name}"'
    )
    yield None
    return Capture(asset, shape, tuple(pieces))


def _read(handle: Handle, base: Geometry) -> Steps[tuple[Seen, np.ndarray]]:
    """The object as seen, and for each slot a number that names its material in any object."""
    obj = handle.get()
    materials = [slot.material.session_uid if slot.material else 0 for slot in obj.material_slots]
    seen = modifiers.read_seen(obj, base)
    yield None
    if seen is None:
        seen = modifiers.trace(Snapshot(handle, base).current(), base)
        yield None
    return seen, np.array(materials or [0], np.int32)


def _world_arrays(
    seen: Seen, materials: np.ndarray, first_vertex: int, first_element: int
) -> Steps[tuple[np.ndarray, ...]]:
    """One object's rows of a Shape's fields, in their order."""
    surface, geometry = seen.surface, seen.surface.geometry
    with np.errstate(invalid="ignore"):  # Shape refuses such coordinates, and says which.
        vertices = geometry.positions.astype(np.float64) @ seen.matrix[:3, :3].T
    vertices += seen.matrix[:3, 3]
    yield None
    corners = surface.triangle_corners
    if np.linalg.det(seen.matrix[:3, :3]) < 0:
        corners = corners[:, ::-1]
    triangles = geometry.corner_vertices.take(corners)
    triangles += first_vertex
    yield None
    polygons = np.arange(len(geometry.polygon_starts), dtype=np.int32) + first_element
    return (
        vertices,
        triangles,
        np.repeat(polygons, geometry.polygon_sizes - 2),
        materials.take(surface.material_slots, mode="clip"),
        surface.sharp_edges + first_vertex,
    )
