"""Between labels on polygons and weights on vertices. Nothing here touches the scene.

Letters: V vertices, P elements, L parts. Weights are (L, V): a row for each vertex group.
"""

import numpy as np

from ..jobs import Steps
from ..scene.arrays import Geometry
from ..wire.shape import UNKNOWN

LEVELS = 256
"""Soft weights are multiples of one over this, as Blender takes one weight a call."""


def strongest(weights: np.ndarray) -> np.ndarray:
    """(V,) the first part with the highest weight, or UNKNOWN where all are zero."""
    parts = np.full(weights.shape[1], UNKNOWN, np.int32)
    highest = np.zeros(weights.shape[1], weights.dtype)
    for part, row in enumerate(weights):
        parts[row > highest] = part
        np.maximum(highest, row, out=highest)
    return parts


def from_labels(geometry: Geometry, indices: np.ndarray, part_count: int) -> Steps[np.ndarray]:
    """Each vertex's share of every part among the polygons around it."""
    weights = np.zeros((part_count, len(geometry.positions)), np.float32)
    if geometry.is_cloud:
        vertices, parts = np.arange(len(indices)), indices
    else:
        vertices, parts = geometry.corner_vertices, np.repeat(indices, geometry.polygon_sizes)
    for part, row in enumerate(weights):
        row[:] = np.bincount(vertices[parts == part], minlength=len(row))
        yield None
    return weights / np.maximum(weights.sum(axis=0), 1)


def harden(weights: np.ndarray, used: np.ndarray) -> np.ndarray:
    """One part for each vertex. A used part too thin to win any vertex takes its best ones."""
    winners = strongest(weights)
    wins = np.bincount(winners + 1, minlength=len(weights) + 1)[1:]
    for part in np.flatnonzero(used & (wins == 0)):
        row = weights[part]
        winners[(row > 0) & (row >= 0.9 * row.max())] = part
    return (winners == np.arange(len(weights))[:, None]).astype(np.float32)


def quantise(weights: np.ndarray) -> np.ndarray:
    """Round to LEVELS steps. The strongest part takes the remainder, so the sum stays one."""
    winners = strongest(weights)
    levels = np.floor(weights * (LEVELS / np.maximum(weights.sum(axis=0), 1e-12)))
    weighted = np.flatnonzero(winners != UNKNOWN)
    levels[winners[weighted], weighted] += (LEVELS - levels.sum(axis=0))[weighted]
    return levels / LEVELS


def to_labels(geometry: Geometry, weights: np.ndarray) -> Steps[np.ndarray]:
    """(P,) the part that holds most of each element's vertices, if it holds over half of them.

    Of two groups that both hold a polygon, the smaller wins: a seat drawn over a whole chair.
    """
    indices = np.full(geometry.element_count, UNKNOWN, np.int32)
    best = np.zeros(geometry.element_count, np.float32)
    covered = geometry.over_corners(np.logical_and, weights.any(axis=0))
    for part in np.argsort(weights.sum(axis=1), kind="stable"):
        total = geometry.over_corners(np.add, weights[part])
        share = total if geometry.is_cloud else total / geometry.polygon_sizes
        wins = (share > best + 1e-6) & (covered | (share > 0.5))
        indices[wins], best[wins] = part, share[wins]
        yield None
    return indices


def follow_edits(
    geometry: Geometry,
    indices: np.ndarray,
    weights: np.ndarray,
    before: np.ndarray,
    edited: np.ndarray,
) -> Steps[tuple[np.ndarray, np.ndarray]]:
    """Labels after the artist changed the weights of the `edited` vertices, and where they did.

    `before` is each vertex's strongest part as it was written. A polygon joins a part that has
    newly come to hold all its vertices, and leaves its own only when that holds none of them. So
    a long polygon of a leg stays a leg when the seat at its top is repainted.
    """
    holds = (weights > 0) & (weights >= weights.max(axis=0) - 1e-4)
    holds[:, ~edited] = before[~edited] == np.arange(len(weights))[:, None]
    result, moved = indices.copy(), np.zeros_like(edited)
    joined = np.zeros(len(indices), bool)
    for part, row in enumerate(holds):
        yield None
        gained, lost = row & (before != part), ~row & (before == part)
        moved |= gained | lost
        if lost.any():
            left = geometry.over_corners(np.logical_or, lost) & (indices == part) & ~joined
            result[left & ~geometry.over_corners(np.logical_or, row)] = UNKNOWN
        if gained.any():
            joins = geometry.over_corners(np.logical_or, gained)
            joins &= geometry.over_corners(np.logical_and, row)
            result[joins] = part
            joined |= joins
    if (orphans := (result == UNKNOWN) & (indices != UNKNOWN)).any():
        result[orphans] = (yield from to_labels(geometry, weights))[orphans]
    return result, geometry.over_corners(np.logical_or, moved)
