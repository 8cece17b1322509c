"""Where to cut polygons that hold several parts. Nothing here touches bpy.

Each such polygon grows a small decision tree over its labelled spots, whose tests are planes. The
trees grow together, one plane at a time, so that a cut runs straight round a post and is level
with the next post's. Letters: N spots, K candidate planes.
"""

from dataclasses import dataclass, field

import numpy as np

from ..jobs import Steps

_EVEN_PLANES, _VERTEX_PLANES = 48, 48
_SLANTS = np.radians([30, 45, 60, 120, 135, 150])
_SLANT_WORTH, _VERTEX_WORTH = 0.7, 1.25
"""A square cut looks meant, and one through existing vertices even more so."""
_GOOD_ENOUGH = 0.6
"""A cell joins a cut that does this share of the good that its own best cut would."""
_LEAST_SHARE, _LEAST_SHARE_AGAIN, _LEAST_SPOTS = 0.05, 0.25, 3
_MOST_PLANES = 200


@dataclass(eq=False)
class Cell:
    """A polygon, or what a cut has left of one."""

    spots: np.ndarray
    part: int
    served: frozenset[int] = frozenset()
    """Parts that have their own piece of this polygon already."""
    plane: tuple[np.ndarray, float] | None = None
    """The normal and offset of its cut."""
    sides: list["Cell"] = field(default_factory=list)
    """Behind the plane, and in front of it."""


def plan(
    points: np.ndarray,
    polygons: np.ndarray,
    parts: np.ndarray,
    areas: np.ndarray,
    vertices: np.ndarray,
    axes: np.ndarray,
) -> Steps[dict[int, Cell]]:
    """The tree of each polygon that is worth cutting, from (N,) spots and the shape's own axes."""
    normals, offsets, worths = yield from _candidates(points, vertices, axes)
    firsts = np.cumsum([0, *map(len, offsets)])
    # Each spot's stretch among the planes of each normal, numbered through all of them.
    bins = np.array(
        [
            np.searchsorted(along, points @ normal) + first + n
            for n, (normal, along, first) in enumerate(zip(normals, offsets, firsts, strict=False))
        ]
    )
    owners = np.repeat(np.arange(len(normals)), np.diff(firsts))
    count, gains = parts.max() + 1, {}

    def cell_of(spots: np.ndarray) -> Cell:
        return Cell(spots, int(np.bincount(parts[spots], areas[spots] + 1e-30).argmax()))

    def consider(cell: Cell) -> None:
        own, weights = parts[cell.spots], areas[cell.spots]
        totals = np.bincount(own, weights, count)
        least = np.where(np.isin(range(count), list(cell.served)), _LEAST_SHARE_AGAIN, _LEAST_SHARE)
        enough = (totals > least * totals.sum()) & (np.bincount(own, None, count) >= _LEAST_SPOTS)
        if not np.delete(enough, cell.part).any():
            return
        keys = (bins[:, cell.spots] * count + own).ravel()
        sums = np.bincount(keys, np.tile(weights, len(bins)), (firsts[-1] + len(bins)) * count)
        running = np.cumsum(sums.reshape(-1, count), axis=0)
        behind = running[np.arange(len(owners)) + owners] - owners[:, None] * totals
        gain = (_purity(behind) + _purity(totals - behind) - _purity(totals)) * worths
        if gain.max() > 0.15 * (totals.sum() - _purity(totals)):
            gains[cell] = np.where(gain >= _GOOD_ENOUGH * gain.max(), gain, 0).astype(np.float32)

    order = np.argsort(polygons, kind="stable")
    numbers, starts = np.unique(polygons[order], return_index=True)
    roots = dict(zip(numbers.tolist(), map(cell_of, np.split(order, starts[1:])), strict=True))
    for root in roots.values():
        yield None
        consider(root)
    for _ in range(_MOST_PLANES):
        if not gains:
            break
        scores = sum(gains.values())
        # Planes with no spot between them do equally well, and the middle one is the best guess.
        tied = np.flatnonzero(scores >= np.max(scores) * (1 - 1e-6))
        tied = tied[owners[tied] == owners[tied[0]]]
        best = tied[len(tied) // 2]
        normal, offset = normals[owners[best]], offsets[owners[best]][best - firsts[owners[best]]]
        for cell in [cell for cell, gain in gains.items() if gain[best]]:
            yield None
            del gains[cell]
            beyond = points[cell.spots] @ normal > offset
            cell.plane = normal, offset
            cell.sides = [cell_of(cell.spots[~beyond]), cell_of(cell.spots[beyond])]
            for side, other in zip(cell.sides, cell.sides[::-1], strict=True):
                side.served = cell.served | {other.part}
                consider(side)
    return {polygon: root for polygon, root in roots.items() if _pruned(root).sides}


def _candidates(
    points: np.ndarray, vertices: np.ndarray, axes: np.ndarray
) -> Steps[tuple[list[np.ndarray], list[np.ndarray], np.ndarray]]:
    """Normals, rising offsets along each, and (K,) what a cut on each plane is worth."""
    pairs = zip(axes, np.roll(axes, 1, axis=0), strict=True)
    normals = [*axes, *(a * np.cos(t) + b * np.sin(t) for a, b in pairs for t in _SLANTS)]
    offsets, worths = [], []
    for number, normal in enumerate(normals):
        yield None
        heights = points @ normal
        along = np.linspace(heights.min(), heights.max(), _EVEN_PLANES + 2)[1:-1]
        worth = np.full(len(along), 1 if number < 3 else _SLANT_WORTH)
        if number < 3:
            levels = vertices @ normal
            levels = levels[(levels > heights.min()) & (levels < heights.max())]
            keys = np.round((levels - heights.min()) / (np.ptp(heights) or 1), 4)
            _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
            common = levels[firsts[np.argsort(-counts, kind="stable")[:_VERTEX_PLANES]]]
            along = np.append(along, common)
            worth = np.append(worth, np.full(len(common), _VERTEX_WORTH))
        offsets.append(np.sort(along))
        worths.append(worth[np.argsort(along)])
    return normals, offsets, np.concatenate(worths)


def _purity(areas: np.ndarray) -> np.ndarray:
    """For (..., parts) areas: their sum, less its Gini impurity."""
    return np.square(areas).sum(axis=-1) / areas.sum(axis=-1).clip(1e-20)


def _pruned(cell: Cell) -> Cell:
    """Without cuts that have the same part on both sides."""
    sides = [_pruned(side) for side in cell.sides]
    if sides and sides[0].part == sides[1].part and not (sides[0].sides or sides[1].sides):
        cell.part, cell.plane, cell.sides = sides[0].part, None, []
    return cell
