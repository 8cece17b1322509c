"""Planes that may be the floor and the walls around a scanned thing.

Geometry alone can't be sure: a table's top with its legs is also a floor with four posts. So this
only offers readings, and the assets decide between them. Letters: N points, W planes.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from ..geometry.normals import local_planes

_POINTS = 2048
_SEEDS = 128
_MOST_PLANES = 6
_LEAST_SHARE = 0.05
_THICKNESS = 0.015
_SQUARE = np.sin(np.radians(12))
_MOST_BEHIND = 0.03
_LEAST_OVERHANG, _SURE_OVERHANG = 0.18, 0.25
_FULL = 0.55
_SKIRTING = 0.3
_SLAB = 0.56  # the median over the ninth decile, which is 0.41 for plain noise
_ONE_PLANE, _CORNER = 0.5, 1.2
_READINGS = 2
_HEADINGS = np.linspace(0, 2 * np.pi, 16, endpoint=False)


class Room(NamedTuple):
    walls: np.ndarray
    """(W, 4) the floor is one too. `wall · (x, 1)` is the distance into the room."""
    bands: np.ndarray
    """(W,) how far each one's points reach into the room."""
    evidence: float
    """How much the planes look like a room, as the logarithm of a factor on the search's cost."""

    def holds(self, points: np.ndarray) -> np.ndarray:
        """(...) whether each of (..., 3) points is clear of the walls."""
        return (points @ self.walls[:, :3].T + self.walls[:, 3] > self.bands).all(axis=-1)


NO_ROOM = Room(np.empty((0, 4)), np.empty(0), 0.0)


def rooms_of(points: np.ndarray) -> list[Room]:
    """The likeliest readings of (N, 3) points in random order, of a radius near one."""
    points = points[:_POINTS]
    planes, bands = _large_planes(points)
    rooms: list[Room] = []
    settled: list[set[int]] = []
    for size in (3, 2, 1):
        for chosen in map(list, combinations(range(len(planes)), size)):
            if any(set(chosen) < each for each in settled):
                continue
            room, sure = _reading(points, planes[chosen], bands[chosen])
            rooms += [room] if room else []
            settled += [set(chosen)] if sure else []
    return sorted(rooms, key=lambda room: -room.evidence)[:_READINGS]


def _reading(points: np.ndarray, planes: np.ndarray, bands: np.ndarray) -> tuple[Room | None, bool]:
    """These planes as a room, if they can be one, and whether each clearly belongs to it."""
    normals = planes[:, :3]
    if np.abs(normals @ normals.T - np.eye(len(planes))).max() > _SQUARE:
        return None, False
    heights = normals @ points.T + planes[:, 3:]
    on = np.abs(heights) < bands[:, None]
    rest, own = ~on.any(axis=0), [points[each] for each in on & (on.sum(axis=0) == 1)]
    if min(rest.sum(), *map(len, own)) < max(_LEAST_SHARE * len(points), 16):
        return None, False
    above = (heights[:, rest] > 0).mean(axis=1)
    if np.minimum(above, 1 - above).max() > _MOST_BEHIND:
        return None, False
    overhangs = [_overhang(*plane, points[rest]) for plane in zip(normals, own, strict=True)]
    pairs = combinations(range(len(planes)), 2)
    joint = min((_joint(planes[[a, b]], own[a], own[b]) for a, b in pairs), default=1)
    if min(overhangs) < _LEAST_OVERHANG / len(planes) or not joint or min(map(_fill, own)) < _FULL:
        return None, False
    # A crop is seldom nearly all room, or hardly any.
    evidence = sum(overhangs) / 4 + np.log(joint) - 5 * (rest.mean() - 0.5) ** 2
    evidence += _ONE_PLANE if len(planes) == 1 else _CORNER
    room = Room(planes * np.sign(above - 0.5)[:, None], bands, float(evidence))
    return room, min(overhangs) > _SURE_OVERHANG and joint > 0.9


def _large_planes(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(W, 4) planes, and (W,) half their thickness, which follows the scanner's noise."""
    seeds = points[:_SEEDS]
    normals = local_planes(KDTree(points), seeds, 20).normals
    offsets = -(normals * seeds).sum(axis=1)
    near = np.abs(normals @ points.T + offsets[:, None]) < 2 * _THICKNESS
    free, planes, bands = np.ones(len(points), bool), [], []
    for _ in range(_MOST_PLANES):
        inside = near[np.count_nonzero(near & free, axis=1).argmax()] & free
        for _ in range(4):
            if inside.sum() < max(_LEAST_SHARE * len(points) / 2, 16):
                break
            centre = points[inside].mean(axis=0)
            spokes = points[inside] - centre
            normal = np.linalg.eigh(spokes.T @ spokes)[1][:, 0]
            gaps = np.abs((points - centre) @ normal)
            band = np.clip(5.5 * np.median(gaps[inside]), _THICKNESS / 2, 5 * _THICKNESS)
            inside = free & (gaps < band)
        else:
            # A board has two faces, so its points shun its middle. A floor's gather there.
            middling, far = np.quantile(gaps[inside], [0.5, 0.9]) if inside.any() else (0, 0)
            if inside.mean() >= _LEAST_SHARE and middling < max(_SLAB * far, _THICKNESS / 10):
                planes.append([*normal, -normal @ centre])
                bands.append(band)
        free &= ~inside
    return np.reshape(planes, (-1, 4)), np.array(bands)


def _overhang(normal: np.ndarray, plane: np.ndarray, rest: np.ndarray) -> float:
    """The share of a plane's points that lie outside the outline of the rest, seen from above."""
    first, second = np.linalg.svd(normal[None])[2][1:]
    headings = np.outer(np.cos(_HEADINGS), first) + np.outer(np.sin(_HEADINGS), second)
    outline = np.quantile(headings @ rest.T, 0.995, axis=1) + 2 * _THICKNESS
    outside = plane @ headings.T > outline
    # A floor shows on most sides of a thing. A chair's back shows only on one side of its seat.
    around = (outside.mean(axis=0) > 0.003).mean() >= 0.5
    return float(outside.any(axis=1).mean() * around)


def _fill(points: np.ndarray) -> float:
    """About the share of their own outline that flat points cover. Legs and a rail are no wall."""
    spokes = points - points.mean(axis=0)
    flat = spokes @ np.linalg.eigh(spokes.T @ spokes)[1][:, 1:]
    cells = min(len(points) / 4, 100)
    side = np.sqrt(ConvexHull(flat, qhull_options="QJ").volume / cells)
    return len(np.unique(np.floor(flat / side) @ [1, 1e6])) / (cells + 2 * cells**0.5)


def _joint(planes: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """From 0 to 1, how equally far two planes' points run along the line where they meet."""
    line, lengths = np.cross(*planes[:, :3]), []
    for points, other in zip((first, second), planes[::-1], strict=True):
        near = points[np.abs(points @ other[:3] + other[3]) < _SKIRTING]
        lengths.append(np.ptp(near @ line) if len(near) else 0)
    return float(min(lengths) / (max(lengths) + 1e-9))
