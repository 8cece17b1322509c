"""From chances at patches to an answer for each of the caller's polygons or points."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ..geometry.sampling import triangle_areas
from ..wire.results import Spots
from ..wire.shape import Shape
from .borders import label_cells, label_patches
from .surface import Surface

WHOLE = 0.75
"""A polygon straddles two parts if less than this share of it lies in one."""
_PURE = 0.97


class Answer(NamedTuple):
    parts: np.ndarray
    """(P,)."""
    wholeness: np.ndarray
    """(P,) the share of each element that lies in its part."""
    support: float
    """The mean chance of the parts that were chosen, by area."""
    cell_parts: np.ndarray
    """(C,)."""


def answer(shape: Shape, surface: Surface, chances: np.ndarray) -> Answer:
    patch_parts = label_patches(surface, chances)
    chosen = chances[np.arange(len(chances)), patch_parts]
    support = float(np.average(chosen, weights=surface.patches.areas))
    if shape.is_cloud:
        settled = chances + 2 * np.eye(chances.shape[1], dtype=np.float32)[patch_parts]
        parts = at_points(surface.cells.centres, surface.patches.centres, settled).argmax(axis=1)
        return Answer(parts, np.ones(len(parts)), support, parts)

    cell_parts = label_cells(surface, chances, patch_parts)
    parts, shares = majorities(
        surface.parents, cell_parts, surface.cells.areas, len(shape.triangles)
    )
    parts, shares = parts[surface.stand_ins], shares[surface.stand_ins]
    polygons, areas = shape.triangle_polygons, triangle_areas(shape)
    areas = areas / areas.max() + 1e-20
    winners = majorities(polygons, parts, areas * shares, shape.element_count)[0]
    inside = np.where(parts == winners[polygons], shares, 1 - shares)
    wholeness = np.bincount(polygons, inside * areas) / np.bincount(polygons, areas)
    return Answer(winners, wholeness, support, cell_parts)


def spots_of(shape: Shape, surface: Surface, found: Answer) -> Spots | None:
    """The cells of the polygons that hold more than one part."""
    if not (mixed := found.wholeness < _PURE).any():
        return None
    triangles = np.flatnonzero(mixed[shape.triangle_polygons])
    count = len(surface.parents)
    children = sparse.csr_matrix(
        (np.ones(count, bool), (surface.parents, np.arange(count))), (len(shape.triangles), count)
    )
    rows, cells = children[surface.stand_ins[triangles]].nonzero()
    return Spots(
        surface.frame.outward(surface.cells.centres[cells].astype(np.float64)),
        shape.triangle_polygons[triangles[rows]],
        found.cell_parts[cells].astype(np.int32),
        surface.cells.areas[cells].astype(np.float32),
    )


def at_points(points: np.ndarray, centres: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(Q, L) a blend of the (N, L) values at the centres that are nearest to (Q, 3) points."""
    gaps, around = KDTree(centres).query(points, list(range(1, min(len(centres), 4) + 1)))
    weights = (1 / np.square(gaps + 0.02)).astype(np.float32)
    weights /= weights.sum(axis=1, keepdims=True)
    blend = np.zeros((len(points), values.shape[1]), np.float32)
    for rank in range(around.shape[1]):
        blend += weights[:, rank, None] * values[around[:, rank]]
    return blend


def majorities(
    groups: np.ndarray, parts: np.ndarray, weights: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """(count,) the heaviest of the parts in each group, and (count,) its share of the weight."""
    winners, shares = np.zeros(count, np.int32), np.ones(count)
    winners[groups] = parts
    mixed = np.unique(groups[parts != winners[groups]])
    if len(mixed):
        places = np.full(count, -1)
        places[mixed] = np.arange(len(mixed))
        inside = np.flatnonzero(places[groups] >= 0)
        totals = np.zeros((len(mixed), parts.max() + 1))
        np.add.at(totals, (places[groups[inside]], parts[inside]), weights[inside] + 1e-30)
        winners[mixed] = totals.argmax(axis=1)
        shares[mixed] = totals.max(axis=1) / totals.sum(axis=1)
    return winners, shares
