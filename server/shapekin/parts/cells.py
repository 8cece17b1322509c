"""The finest level of a surface: small welded triangles, or the points of a cloud.

Letters: C cells, T the shape's triangles (for a cloud, its points).
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..geometry import welding
from ..geometry.frames import Frame
from ..geometry.graphs import Adjacency, adjacency_of, components
from ..geometry.rays import bounds
from ..geometry.sampling import triangle_areas
from ..wire.errors import InputError
from ..wire.shape import Shape
from .tiles import Tiles, norms

CELL_LENGTH = 0.036
"""The longest side of a cell, over the square root of the shape's area."""
MAX_ADDED_CELLS = 60_000

# What a border between parts costs along such an edge, against one along an ordinary edge.
_ACROSS_POLYGON = 1.5
_BETWEEN_MATERIALS = 0.2
_MARKED_SHARP = 0.25
_AT_JUNCTION = 0.4


@dataclass(frozen=True, eq=False)
class Cells:
    """A shape, centred and scaled to a mean squared radius of one."""

    tiles: Tiles
    """Normals agree within a sheet, but may point inwards."""
    adjacency: Adjacency
    sheets: np.ndarray
    """(C,) cells that are joined by edges where no third face meets them."""
    panels: np.ndarray
    """(C,) cells of one sheet that no change of material or sharp edge divides."""
    vertices: np.ndarray
    corners: np.ndarray
    """(C, 3) each cell's `vertices`. Empty for a cloud."""
    parents: np.ndarray
    """(C,) the shape's triangle, or point, that each cell came from."""
    stand_ins: np.ndarray
    """(T,) the triangle whose cells answer for each: itself, unless it is doubled or collapsed."""
    frame: Frame

    @property
    def is_cloud(self) -> bool:
        return not len(self.corners)


def cells_of(shape: Shape) -> Cells:
    vertices, frame = _normalised(shape)
    if shape.is_cloud:
        return _point_cells(vertices, frame)
    welded = welding.weld(vertices)
    triangles = welding.sorted_corners(welded[shape.triangles])
    stand_ins = _stand_ins(shape, vertices, triangles)
    kept = np.flatnonzero(stand_ins == np.arange(len(triangles))).astype(np.int32)
    triangles = triangles.take(kept, axis=0)
    longest = CELL_LENGTH * np.sqrt(welding.measure_triangles(vertices, triangles)[2].sum())
    vertices, corners, parents = welding.subdivide(vertices, triangles, longest, MAX_ADDED_CELLS)
    parents = kept[parents]
    centres, normals, areas, _ = welding.measure_triangles(vertices, corners)

    edges = welding.shared_edges(corners)
    adjacency = adjacency_of(edges.triangles, len(corners))
    sheets, signs = components(adjacency, edges.windings)
    polygons = shape.triangle_polygons[parents]
    materials = shape.materials[polygons] if len(shape.materials) else np.zeros_like(polygons)
    first, second = edges.triangles.T
    lengths = norms(vertices.take(edges.vertices[:, 0], 0) - vertices.take(edges.vertices[:, 1], 0))
    lengths[polygons[first] == polygons[second]] *= _ACROSS_POLYGON
    hinted = materials[first] != materials[second]
    lengths[hinted] *= _BETWEEN_MATERIALS
    lengths[edges.windings == 0] *= _AT_JUNCTION
    if len(shape.sharp_edges):
        marked = _marked(shape, welded, parents[edges.triangles])
        lengths[marked] *= _MARKED_SHARP
        hinted[marked] = True
    panels = components(adjacency, edges.windings * ~hinted)[0] if hinted.any() else sheets
    tiles = Tiles(centres, normals * signs[:, None], areas, edges.triangles, lengths)
    return Cells(tiles, adjacency, sheets, panels, vertices, corners, parents, stand_ins, frame)


def _normalised(shape: Shape) -> tuple[np.ndarray, Frame]:
    """(V, 3) float32. Vertices count by the area around them, so strays don't count at all."""
    low, high = bounds(shape.vertices)
    middle, size = (low + high) / 2, (high - low).max() or 1.0
    vertices = (shape.vertices - middle) / size
    weights: np.ndarray = np.ones(len(vertices))
    used = np.ones(len(vertices), bool)
    if not shape.is_cloud:
        areas = triangle_areas(Shape(vertices, shape.triangles, source=shape.source))
        weights = np.bincount(shape.triangles.ravel(), areas.repeat(3), len(vertices))
        used = np.bincount(shape.triangles.ravel(), minlength=len(vertices)) > 0
    if weights.any():
        centre = weights @ vertices / weights.sum()
        vertices -= centre
        radius = np.sqrt(weights @ np.einsum("vx,vx->v", vertices, vertices) / weights.sum())
        if radius > 0:
            vertices[~used] = 0  # or one stray would stretch the grid that rays are cast through
            frame = Frame(middle + size * centre, size * radius)
            return (vertices / radius).clip(-1e6, 1e6).astype(np.float32), frame
    raise _no_surface(shape)


def _no_surface(shape: Shape) -> InputError:
    return InputError(f"{shape.source} has no measurable surface. Check its faces and its scale.")


def _point_cells(points: np.ndarray, frame: Frame) -> Cells:
    count = len(points)
    links, numbers = np.empty((0, 2), np.int32), np.arange(count, dtype=np.int32)
    tiles = Tiles(points, np.zeros_like(points), np.full(count, 1 / count), links, np.empty(0))
    adjacency, corners = adjacency_of(links, count), np.empty((0, 3), np.int32)
    return Cells(tiles, adjacency, numbers, numbers, points, corners, numbers, numbers, frame)


def _stand_ins(shape: Shape, vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """(T,) from welded triangles with sorted corners."""
    stand_ins = welding.first_equal_rows(triangles)
    collapsed = (triangles[:, 0] == triangles[:, 1]) | (triangles[:, 1] == triangles[:, 2])
    if collapsed.all():
        raise _no_surface(shape)
    if collapsed.any():
        sound = np.flatnonzero(~collapsed)
        at_vertex = np.full(len(vertices), -1)
        at_vertex[triangles[sound]] = sound[:, None]
        corners = triangles[collapsed, 1]
        beside = at_vertex[corners]
        if (lost := beside < 0).any():
            some = sound[:: len(sound) // 50_000 + 1]
            tree = KDTree(vertices[triangles[some, 0]])
            beside[lost] = some[tree.query(vertices[corners[lost]])[1]]
        stand_ins[collapsed] = stand_ins[beside]
    return stand_ins


def _marked(shape: Shape, welded: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Which of (E, 2) pairs of the shape's triangles meet at an edge that is marked sharp."""
    sharp = np.sort(welded[shape.sharp_edges], axis=1).astype(np.int64)
    touches = np.zeros(len(welded), bool)
    touches[sharp] = True
    near = touches[welded][shape.triangles].sum(axis=1) >= 2
    candidates = np.flatnonzero(near[pairs].all(axis=1) & (pairs[:, 0] != pairs[:, 1]))
    first, second = (welded[shape.triangles[side]] for side in pairs[candidates].T)
    shared = (first[:, :, None] == second[:, None]).any(axis=2)
    low, high = np.where(shared, first, len(welded)).min(1), np.where(shared, first, -1).max(1)
    keys = low.astype(np.int64) * len(welded) + high
    return candidates[np.isin(keys, sharp[:, 0] * len(welded) + sharp[:, 1])]
