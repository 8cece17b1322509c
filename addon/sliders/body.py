"""A shape in its own frame, with the facts that sliders must respect. Nothing here touches bpy.

Its axes are width, length and height. Its origin is on the floor under its middle, and its longest
side is one. Letters: V vertices, T triangles, N samples.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..jobs import Steps, slices
from ..wire.pieces import OUT_OF_ROUND, RING, area_vectors
from ..wire.shape import Labels, Shape

_SAMPLES = 24_000
_TRIANGLES_A_STEP = 60_000
_CELLS = 30.76
"""Along the longest side, for finding mirror planes. No round coordinate lies on a cell's edge."""
_SQUARE = np.cos(np.radians(8))
_HARD = 0.25
"""A shape is hard-surfaced if this share of its area faces squarely along an axis."""


@dataclass(frozen=True, eq=False)
class Samples:
    """Spread by area, in random order."""

    corners: np.ndarray
    """(N, 3) the vertices of the triangle under each. A cloud's point is all three."""
    shares: np.ndarray
    """(N, 3) barycentric."""
    points: np.ndarray
    normals: np.ndarray
    """(N, 3), zero for a cloud."""
    parts: np.ndarray

    def first(self, count: int) -> "Samples":
        return Samples(*(values[:count] for values in vars(self).values()))

    def blend(self, values: np.ndarray) -> np.ndarray:
        """(N, 3) from (V, 3) values at the vertices."""
        return np.einsum("nc,ncx->nx", self.shares, values[self.corners])


@dataclass(frozen=True, eq=False)
class Body:
    axes: np.ndarray
    """(3, 3) rows, in world space."""
    origin: np.ndarray
    size: float
    vertices: np.ndarray
    triangles: np.ndarray
    names: tuple[str, ...]
    parts: np.ndarray
    """(T,) positions in `names`, or UNKNOWN. For a cloud, (V,)."""
    samples: Samples
    box: np.ndarray
    """(2, 3)."""
    mirrors: np.ndarray
    """(3,) whether the shape is its own mirror image along each axis. Never along its height."""

    @cached_property
    def is_hard(self) -> bool:
        return _squareness(self.samples.normals) > _HARD

    @cached_property
    def is_round(self) -> bool:
        """Whether its largest part is round when seen from above, as a mug or a vase is."""
        parts = self.samples.parts
        points = self.samples.points[parts == np.bincount(parts + 1).argmax() - 1][:4000]
        widths = np.ptp(RING.T @ points[:, :2].T, axis=1)
        return bool(widths.max() < OUT_OF_ROUND * widths.min())


def survey(shape: Shape, labels: Labels, matrix: np.ndarray) -> Steps[Body]:
    """`matrix` is the (4, 4) transform of the shape's main object: a first guess at its axes."""
    parts = labels.indices if shape.is_cloud else labels.indices[shape.triangle_polygons]
    samples = yield from _sample(shape, parts)
    best, top = np.eye(3), -1.0
    for axes in _frames(samples, matrix):
        yield None
        mirrors = _mirrors(samples.points @ axes.T)
        score = _squareness(samples.normals @ axes.T) + 0.5 * bool(mirrors.any())
        if score > top + 0.03:
            best, top, symmetric = axes, score, mirrors
        if score > 0.5 + _HARD and mirrors.any():
            break
    width, length, _ = np.ptp(best @ samples.points.T, axis=1)
    if symmetric[1] if symmetric[0] != symmetric[1] else width > 1.05 * length:
        best, symmetric = np.array([best[1], -best[0], best[2]]), symmetric[[1, 0, 2]]

    yield None
    columns = best @ shape.vertices.T
    low, high = columns.min(axis=1), columns.max(axis=1)
    foot, size = np.append((low + high)[:2] / 2, low[2]), float((high - low).max()) or 1.0
    points, normals = (samples.points @ best.T - foot) / size, samples.normals @ best.T
    return Body(
        best,
        foot @ best,
        size,
        np.ascontiguousarray(((columns - foot[:, None]) / size).T),
        shape.triangles,
        labels.names,
        parts,
        replace(samples, points=points, normals=normals),
        (np.array([low, high]) - foot) / size,
        symmetric,
    )


def turn_about_z(angle: float) -> np.ndarray:
    cosine, sine = np.cos(angle), np.sin(angle)
    return np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])


def _sample(shape: Shape, parts: np.ndarray) -> Steps[Samples]:
    dice = np.random.default_rng(0)
    if shape.is_cloud:
        chosen = dice.integers(len(shape.vertices), size=_SAMPLES)
        corners = chosen[:, None].repeat(3, axis=1)
    else:
        areas = np.empty(len(shape.triangles))
        for some in slices(len(areas), _TRIANGLES_A_STEP):
            yield None
            areas[some] = np.linalg.norm(
                area_vectors(shape.vertices, shape.triangles[some]), axis=1
            )
        ends = np.cumsum(areas)
        marks = (np.arange(_SAMPLES) + 0.5) * (ends[-1] / _SAMPLES)
        chosen = dice.permutation(np.searchsorted(ends, marks))
        corners = shape.triangles[chosen]
    yield None
    normals = area_vectors(shape.vertices, corners)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300
    shares = dice.dirichlet(np.ones(3), _SAMPLES)
    samples = Samples(corners, shares, np.empty(0), normals, parts[chosen])
    return replace(samples, points=samples.blend(shape.vertices))


def _frames(samples: Samples, matrix: np.ndarray) -> Iterator[np.ndarray]:
    """Guesses at the axes: the object's, the world's, and those of a turn that was applied."""
    left, _, right = np.linalg.svd(matrix[:3, :3])
    own = (left @ right).T
    up = own[abs(own[:, 2]).argmax()]
    level = own[abs(own @ up) < 0.5]
    across = level[abs(level[:, 0]).argmax()]
    up, across = up * np.copysign(1, up[2]), across * np.copysign(1, across[0])
    axes = np.array([across, np.cross(up, across), up])
    yield axes
    yield np.eye(3)
    facings = samples.normals @ (axes[0] + 1j * axes[1])
    # The commonest way to face, and then the exact one among those that are close to it.
    fourths = facings**4
    counts = np.histogram(np.angle(fourths), 45, (-np.pi, np.pi), weights=abs(fourths))[0]
    rough = (int(counts.argmax()) + 0.5) * (2 * np.pi / 45) - np.pi
    misses = np.angle(fourths * np.exp(-1j * rough))[abs(fourths) > 0.5]
    if len(close := misses[abs(misses) < 0.2]):
        yield turn_about_z((rough + float(np.median(close))) / 4).T @ axes
    places = (samples.points - samples.points.mean(axis=0)) @ (axes[0] + 1j * axes[1])
    yield turn_about_z(float(np.angle((places**2).sum())) / 2).T @ axes


def _squareness(normals: np.ndarray) -> float:
    return float((abs(normals) > _SQUARE).sum() / len(normals))


def _mirrors(points: np.ndarray) -> np.ndarray:
    """Whether mirrored points meet the rest of the surface as often as unmirrored ones do."""
    columns = np.ascontiguousarray(points.T)
    low, high = columns.min(axis=1, keepdims=True), columns.max(axis=1, keepdims=True)
    cells = np.rint((columns - (low + high) / 2) * (_CELLS / ((high - low).max() or 1))).astype(int)
    known, fresh = cells[:, 4000:], cells[:, :4000]
    filled = np.zeros((33, 33, 33), bool)
    filled[tuple(known)] = True
    plain, *mirrored = (
        filled[tuple(fresh * np.array(signs)[:, None])].mean()
        for signs in ((1, 1, 1), (-1, 1, 1), (1, -1, 1))
    )
    return np.append(np.array(mirrored) > plain - 0.04, False)
