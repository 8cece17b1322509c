"""Planes that may be the floor and the walls around a scanned thing.

Geometry alone can't be sure: a table's top with its legs is also a floor with four posts. So this
only offers readings, and the search decides between them. Letters: N points, W planes.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ..geometry.normals import local_planes

_POINTS = 2048
_SEEDS = 128
_MOST_PLANES = 6
_LEAST_SHARE = 0.05
_THICKNESS = 0.015
_SQUARE = np.sin(np.radians(12))
_MOST_BEHIND = 0.04
_LEAST_OVERHANG = 0.15
_READINGS = 3
_HEADINGS = np.linspace(0, 2 * np.pi, 16, endpoint=False)


class Room(NamedTuple):
    walls: np.ndarray
    """(W, 4) the floor is one too. `wall · (x, 1)` is the distance into the room."""
    bands: np.ndarray
    """(W,) how far each one's points reach into the room."""
    evidence: float
    """From 0 up: how much of the planes lies clear of the thing, summed over them."""

    def holds(self, points: np.ndarray) -> np.ndarray:
        """(...) whether each of (..., 3) points is clear of the walls."""
        return (points @ self.walls[:, :3].T + self.walls[:, 3] > self.bands).all(axis=-1)


NO_ROOM = Room(np.empty((0, 4)), np.empty(0), 0.0)


def rooms_of(points: np.ndarray) -> list[Room]:
    """The likeliest readings of (N, 3) points in random order, of a radius near one."""
    points = points[:_POINTS]
    planes, bands = _large_planes(points)
    heights = planes[:, :3] @ points.T + planes[:, 3:]
    on = np.abs(heights) < bands[:, None]
    rooms = []
    for size in (3, 2, 1):
        for chosen in map(list, combinations(range(len(planes)), size)):
            normals, rest = planes[chosen, :3], ~on[chosen].any(axis=0)
            if np.abs(normals @ normals.T - np.eye(size)).max() > _SQUARE or rest.mean() < 0.05:
                continue
            above = (heights[chosen][:, rest] > 0).mean(axis=1)
            if np.minimum(above, 1 - above).max() > _MOST_BEHIND:
                continue
            overhangs = [_overhang(planes[n, :3], points[on[n]], points[rest]) for n in chosen]
            if min(overhangs) > _LEAST_OVERHANG:
                walls = planes[chosen] * np.sign(above - 0.5)[:, None]
                rooms.append(Room(walls, bands[chosen], sum(overhangs)))
    return sorted(rooms, key=lambda room: -room.evidence)[:_READINGS]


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
            if inside.mean() >= _LEAST_SHARE:
                planes.append([*normal, -normal @ centre])
                bands.append(band)
        free &= ~inside
    return np.reshape(planes, (-1, 4)), np.array(bands)


def _overhang(normal: np.ndarray, plane: np.ndarray, rest: np.ndarray) -> float:
    """The share of a plane's points that lie outside the outline of the rest, seen from above."""
    first, second = np.linalg.svd(normal[None])[2][1:]
    headings = np.outer(np.cos(_HEADINGS), first) + np.outer(np.sin(_HEADINGS), second)
    outline = np.quantile(headings @ rest.T, 0.995, axis=1) + 2 * _THICKNESS
    return float((plane @ headings.T > outline).any(axis=1).mean())
