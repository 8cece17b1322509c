"""The few closed solids that every generated shape is put together from.

Letters: R rings of a solid, S sides of a ring.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..wire.shape import Labels, Shape

X, Y, Z = np.eye(3)


@dataclass(frozen=True, eq=False)
class Solid:
    """A skin stretched over convex rings, and capped at both ends."""

    rings: np.ndarray
    """(R, S, 3)."""

    def warped(self, warp: Callable[[np.ndarray], np.ndarray]) -> "Solid":
        return replace(self, rings=warp(self.rings))

    def moved(self, x: float = 0, y: float = 0, z: float = 0) -> "Solid":
        return Solid(np.add(self.rings, (x, y, z)))

    def turned(self, angle: float, axis: np.ndarray = Z) -> "Solid":
        """Rotated about a unit axis through the origin."""
        along = (self.rings @ axis)[..., None] * axis
        across = self.rings - along
        return Solid(along + np.cos(angle) * across + np.sin(angle) * np.cross(axis, across))

    def mesh(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Vertices, outward triangles and their polygons: quads, then a fan on each cap."""
        count, sides = self.rings.shape[:2]
        vertices = np.concatenate([self.rings.reshape(-1, 3), self.rings[[0, -1]].mean(axis=1)])
        here = np.arange(count * sides).reshape(count, sides)
        beside = np.roll(here, -1, axis=1)
        quads = np.stack([here[:-1], beside[:-1], beside[1:], here[1:]], axis=-1).reshape(-1, 4)
        centre = np.full(sides, count * sides)
        triangles = np.concatenate(
            [
                quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3),
                np.column_stack([centre, beside[0], here[0]]),
                np.column_stack([centre + 1, here[-1], beside[-1]]),
            ]
        )
        if np.linalg.det(vertices[triangles]).sum() < 0:
            triangles = triangles[:, [0, 2, 1]]
        pieces = np.repeat([2, 1], [len(quads), 2 * sides])
        return vertices, triangles, np.repeat(np.arange(len(pieces)), pieces)


Parts = dict[str, list[Solid]]


def assemble(parts: Parts, source: str) -> tuple[Shape, Labels]:
    """One mesh of overlapping solids, standing on Z = 0. Parts with no solids are left out."""
    names = tuple(name for name, solids in parts.items() if solids)
    vertices, triangles, polygons, labels = [], [], [], []
    vertex_count = polygon_count = 0
    for number, name in enumerate(names):
        for solid in parts[name]:
            own_vertices, own_triangles, own_polygons = solid.mesh()
            vertices.append(own_vertices)
            triangles.append(own_triangles + vertex_count)
            polygons.append(own_polygons + polygon_count)
            labels.append(np.full(own_polygons[-1] + 1, number))
            vertex_count += len(own_vertices)
            polygon_count += len(labels[-1])
    points = np.concatenate(vertices)
    points[:, 2] -= points[:, 2].min()
    shape = Shape(points, np.concatenate(triangles), np.concatenate(polygons), source=source)
    return shape, Labels(names, np.concatenate(labels))


def both_sides(solids: Iterable[Solid]) -> list[Solid]:
    """The solids and their mirror images in X = 0."""
    return [Solid(solid.rings * (side, 1, 1)) for solid in solids for side in (1, -1)]


def ellipse(width: float, depth: float | None = None, sides: int = 10) -> np.ndarray:
    """(S, 2) an outline with these diameters."""
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    return np.column_stack([width * np.cos(angles), (depth or width) * np.sin(angles)]) / 2


def rectangle(width: float, depth: float, rounding: float = 0.2, steps: int = 2) -> np.ndarray:
    """(4 · steps, 2) an outline whose corners take up `rounding` of its shorter side."""
    radius = min(rounding, 0.98) * min(width, depth) / 2
    angles = (np.arange(4)[:, None] + np.linspace(0, 1, steps)) * np.pi / 2
    corners = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) * (
        width / 2 - radius,
        depth / 2 - radius,
    )
    arcs = radius * np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    return (corners[:, None] + arcs).reshape(-1, 2)


def lathe(outline: np.ndarray, scales: ArrayLike, heights: ArrayLike) -> Solid:
    """A horizontal outline repeated at R heights, with R scales or (R, 2) scales along X and Y."""
    levels = np.asarray(heights, float)
    flat = outline * np.reshape(scales, (len(levels), 1, -1))
    return Solid(np.dstack([flat, np.broadcast_to(levels[:, None], flat.shape[:2])]))


def slab(outline: np.ndarray, bottom: float, top: float, softness: float = 0.3) -> Solid:
    """A board or a cushion, with edges rounded over `softness` of its thickness."""
    radius = softness * min(top - bottom, *np.ptp(outline, axis=0) / 2) / 2
    insets = radius * np.array([1, 0.3, 0, 0, 0.3, 1])
    heights = np.repeat([bottom, top], 3) + radius * np.array([0, 0.3, 1, -1, -0.3, 0])
    return lathe(outline, 1 - 2 * insets[:, None] / np.ptp(outline, axis=0), heights)


def sweep(
    path: ArrayLike, section: np.ndarray, scales: ArrayLike = 1, across: np.ndarray = X
) -> Solid:
    """A section carried along (R, 3) points. Its first axis stays as near `across` as it can."""
    points = np.asarray(path, float)
    steps = _unit(np.diff(points, axis=0))
    tangents = _unit(np.concatenate([steps[:1], steps[:-1] + steps[1:], steps[-1:]]))
    first = _unit(across - (tangents @ across)[:, None] * tangents)
    axes = np.stack([first, np.cross(tangents, first)], axis=1)
    sizes = np.reshape(scales, (len(points), 1, -1)) if np.ndim(scales) else scales
    return Solid(points[:, None] + (section * sizes) @ axes)


def bar(start: ArrayLike, end: ArrayLike, section: np.ndarray, rings: int = 2) -> Solid:
    """A straight piece. Unless it is upright, the first axis of its section is horizontal."""
    path = np.linspace(np.asarray(start, float), np.asarray(end, float), rings)
    direction = _unit(path[-1] - path[0])
    return sweep(path, section, across=X if abs(direction[2]) > 0.9 else np.cross(direction, Z))


def bezier(controls: ArrayLike, count: int = 9) -> np.ndarray:
    """`count` points along the curve that starts and ends at the outer controls."""
    points = np.asarray(controls, float)[:, None]
    along = np.linspace(0, 1, count)[:, None]
    while len(points) > 1:
        points = points[:-1] * (1 - along) + points[1:] * along
    return points[0]


def bent(corners: ArrayLike, radius: float, steps: int = 4) -> np.ndarray:
    """A path through the corners with each bend rounded, as in a steel tube."""
    points = np.asarray(corners, float)
    path = [points[:1]]
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        arms = np.array([before - corner, after - corner])
        lengths = np.linalg.norm(arms, axis=1, keepdims=True)
        entry, leave = corner + arms * np.minimum(radius / lengths, 0.45)
        path.append(bezier([entry, corner, leave], steps))
    return np.concatenate([*path, points[-1:]])


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
