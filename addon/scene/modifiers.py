"""What an object looks like after its modifiers, and how that relates to its base mesh."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

import bpy
import numpy as np
from mathutils.kdtree import KDTree

from ..jobs import Steps, slices
from ..wire.shape import UNKNOWN
from .arrays import Geometry, Surface, read_or_zeros, write_attribute

_POLYGON, _VERTEX, _POSITION = "shapekin_polygon", "shapekin_vertex", "shapekin_position"
_TREE_POINTS = 20_000
_POINTS_A_STEP = 2_500


@dataclass(frozen=True, eq=False)
class Seen:
    surface: Surface
    matrix: np.ndarray
    """(4, 4) object to world."""
    vertex_origins: np.ndarray | None = None
    """The base vertex of each vertex, or UNKNOWN. None if the topology is the base mesh's."""
    element_origins: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Mapping:
    vertex_sources: np.ndarray
    """For each base vertex, the seen vertex that stands for it."""
    element_sources: np.ndarray
    """For each base element, the seen element that stands for it."""
    element_origins: np.ndarray
    """For each seen element, the base element that it came from, or UNKNOWN."""


def read_seen(obj: bpy.types.Object, base: Geometry) -> Seen | None:
    """The object as the viewport has it, or None if that needs `trace`."""
    evaluated = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    if not evaluated.is_evaluated:
        return None
    with _mesh_of(evaluated) as mesh:
        if len(mesh.vertices) != len(base.positions):
            return None
        geometry = Geometry.read(mesh)
        if not geometry.same_topology(base):
            return None
        return Seen(Surface.read(mesh, geometry), np.array(evaluated.matrix_world))


def trace(obj: bpy.types.Object, base: Geometry) -> Seen:
    """Evaluate a numbered copy of the object. This also serves objects that are switched off."""
    with _stand_in(obj) as copy:
        mesh = copy.data
        # Numbers start at one, as elements that a modifier makes from nothing get zero.
        write_attribute(mesh, _POLYGON, "INT", "FACE", np.arange(len(mesh.polygons)) + 1)
        write_attribute(mesh, _VERTEX, "INT", "POINT", np.arange(len(mesh.vertices)) + 1)
        write_attribute(mesh, _POSITION, "FLOAT_VECTOR", "POINT", base.positions)
        evaluated = copy.evaluated_get(bpy.context.evaluated_depsgraph_get())
        matrix = np.array(evaluated.matrix_world)
        with _mesh_of(evaluated) as seen:
            geometry = Geometry.read(seen)
            if (geometry.is_cloud and not base.is_cloud) or not len(geometry.positions):
                # Nothing is left, or only instances. The base mesh is the best there is.
                return Seen(Surface.read(mesh, base), matrix)
            surface = Surface.read(seen, geometry)
            polygons = read_or_zeros(seen, _POLYGON, "INT", "FACE") - 1
            vertices = read_or_zeros(seen, _VERTEX, "INT", "POINT") - 1
            carried = read_or_zeros(seen, _POSITION, "FLOAT_VECTOR", "POINT")
    # A new vertex gets a blend of its neighbours' numbers, which its blended position gives away.
    vertices[(carried != base.positions.take(vertices, 0, mode="clip")).any(axis=1)] = UNKNOWN
    return Seen(surface, matrix, vertices, vertices if geometry.is_cloud else polygons)


def relate(base: Geometry, seen: Seen) -> Steps[Mapping]:
    """Pair by descent where the modifiers keep it, and by distance where they don't."""
    if seen.vertex_origins is None or seen.element_origins is None:
        elements = np.arange(base.element_count, dtype=np.int32)
        return Mapping(np.arange(len(base.positions), dtype=np.int32), elements, elements)
    geometry = seen.surface.geometry
    vertices = yield from _stand_ins(base.positions, geometry.positions, seen.vertex_origins)
    base_centres = base.centres()
    yield None
    seen_centres = geometry.centres()
    origins = np.where(seen.element_origins < base.element_count, seen.element_origins, UNKNOWN)
    elements = yield from _stand_ins(base_centres, seen_centres, origins)
    if (origins < 0).all():
        origins = yield from nearest(seen_centres, base_centres)
    return Mapping(vertices, elements, origins)


def _stand_ins(base: np.ndarray, seen: np.ndarray, origins: np.ndarray) -> Steps[np.ndarray]:
    """For each base point its closest descendant: the original, not its mirror image."""
    yield None
    known = np.flatnonzero((origins >= 0) & (origins < len(base)))
    parents = origins[known]
    offsets = seen.take(known, 0) - base.take(parents, 0)
    distances = np.einsum("ij,ij->i", offsets, offsets)
    yield None
    closest = np.full(len(base), np.inf, distances.dtype)
    np.minimum.at(closest, parents, distances)
    winners = distances == closest[parents]
    sources = np.full(len(base), UNKNOWN, np.int32)
    sources[parents[winners]] = known[winners]
    if len(orphans := np.flatnonzero(sources < 0)):
        sources[orphans] = yield from nearest(base[orphans], seen)
    return sources


def nearest(queries: np.ndarray, points: np.ndarray) -> Steps[np.ndarray]:
    """For each query the index of its nearest point, among a sample if there are many."""
    chosen = np.random.default_rng(0).permutation(len(points))[:_TREE_POINTS]
    tree = KDTree(len(chosen))
    for part in slices(len(chosen), _POINTS_A_STEP):
        yield None
        for point, index in zip(points[chosen[part]].tolist(), chosen[part].tolist(), strict=True):
            tree.insert(point, index)
    tree.balance()
    found = np.empty(len(queries), np.int32)
    for part in slices(len(queries), _POINTS_A_STEP):
        yield None
        # A non-finite query finds nothing. The shape is refused for it soon after.
        found[part] = [tree.find(query)[1] or 0 for query in queries[part].tolist()]
    return found


@contextmanager
def seen_mesh(obj: bpy.types.Object) -> Iterator[bpy.types.Mesh]:
    """The evaluated mesh with all its layers, also of an object that is switched off."""
    evaluated = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    with nullcontext(obj) if evaluated.is_evaluated else _stand_in(obj) as shown:
        graph = bpy.context.evaluated_depsgraph_get()
        with _mesh_of(shown.evaluated_get(graph), graph) as mesh:
            yield mesh


@contextmanager
def _mesh_of(
    evaluated: bpy.types.Object, graph: bpy.types.Depsgraph | None = None
) -> Iterator[bpy.types.Mesh]:
    """With the graph it has all layers, even those that the viewport has no use for."""
    try:
        yield evaluated.to_mesh(preserve_all_data_layers=bool(graph), depsgraph=graph)
    finally:
        evaluated.to_mesh_clear()


@contextmanager
def _stand_in(obj: bpy.types.Object) -> Iterator[bpy.types.Object]:
    copy, mesh = obj.copy(), obj.data.copy()
    try:
        copy.data, copy.hide_viewport = mesh, False
        bpy.context.scene.collection.objects.link(copy)
        yield copy
    finally:
        bpy.data.objects.remove(copy)
        bpy.data.meshes.remove(mesh)
