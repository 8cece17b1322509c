"""What the search keeps of an asset: some 20 kB, whatever the size of its mesh."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ..geometry.frames import Frame, frame_of
from ..geometry.normals import local_planes
from ..geometry.orientation import outline_of
from ..geometry.sampling import sample_surface, spread_order
from ..wire.shape import Shape
from .fields import distance_field, distances_to, grid_places
from .standing import leaning_of

VERSION = 2
"""Sketches of another version are made again."""
POINTS = 384
FIELD_SIZE = 24
FIELD_MARGIN = 0.12
SIGNATURE_SIZE = 6

_DENSE_POINTS = 4096
_THINNEST = 0.02
_MIRROR_GAP = 1.25  # times the gap between two samples of the same surface


class Sketch(NamedTuple):
    """An asset in its box: centred, on its own axes, and with a longest side of two.

    A catalogue holds the same fields, each stacked over its assets.
    """

    centre: np.ndarray
    scale: np.ndarray
    rotation: np.ndarray
    halves: np.ndarray
    """(3,) half the sides of the box."""
    mirrors: np.ndarray
    """(3,) whether it is symmetric across each axis."""
    points: np.ndarray
    """(POINTS, 3) float32, in spread order."""
    normals: np.ndarray
    """(POINTS, 3) float16."""
    field: np.ndarray
    """Distances over the box and FIELD_MARGIN around it."""
    signature: np.ndarray
    """(SIGNATURE_SIZE³,) coarse distances with the box made a cube: close for similar assets."""
    leaning: np.ndarray
    """Evidence of how it was modelled: above zero with Z up, below with Y up."""
    is_cloud: np.ndarray

    @property
    def frame(self) -> Frame:
        return Frame(self.centre, float(self.scale), self.rotation)


class Facets(NamedTuple):
    """Points on an asset's surface, in its box, with the triangles that carry them."""

    points: np.ndarray
    """(N, 3)."""
    normals: np.ndarray
    """(N, 3)."""
    corners: np.ndarray
    """(3, N, 3). In a cloud, the point itself."""
    shares: np.ndarray
    """(3, N) barycentric coordinates."""


def sketch_of(shape: Shape) -> Sketch:
    count = min(_DENSE_POINTS, len(shape.vertices)) if shape.is_cloud else _DENSE_POINTS
    dense = sample_surface(shape, count).points
    rough = frame_of(dense, source=shape.source)
    rotation, mirrors = _own_axes(rough.inward(dense))
    turned = rotation @ (used_vertices(shape) - rough.centre).T
    low, high = turned.min(axis=1), turned.max(axis=1)
    scale = (high - low).max() / 2
    frame = Frame(rough.centre + (low + high) / 2 @ rotation, scale, rotation)
    halves = np.maximum((high - low) / (2 * scale), _THINNEST).astype(np.float32)
    dense = frame.inward(dense)
    facets = facets_of(shape, frame, POINTS)
    signature = distances_to(dense / np.maximum(halves, 0.15), 0.9 * grid_places(SIGNATURE_SIZE))
    return Sketch(
        frame.centre,
        np.array(scale),
        rotation,
        halves,
        mirrors,
        facets.points,
        facets.normals.astype(np.float16),
        distance_field(dense, halves + FIELD_MARGIN, FIELD_SIZE),
        np.minimum(signature, 0.6).astype(np.float16),
        np.array(leaning_of(frame.outward(dense), shape.source), np.float32),
        np.array(shape.is_cloud),
    )


def used_vertices(shape: Shape) -> np.ndarray:
    return shape.vertices if shape.is_cloud else shape.vertices[np.unique(shape.triangles)]


def facets_of(shape: Shape, frame: Frame, count: int) -> Facets:
    """`count` points in spread order."""
    samples = sample_surface(shape, 2 * count)
    points = frame.inward(samples.points)
    chosen = spread_order(points, count)
    if shape.is_cloud:
        normals = local_planes(KDTree(points), points[chosen]).normals
        corners, shares = np.stack([points[chosen]] * 3), np.full((3, count), 1 / 3)
    else:
        corners = frame.inward(shape.vertices[shape.triangles[samples.triangles[chosen]].T])
        spokes = corners - points[chosen]
        opposite = np.cross(spokes[[1, 2, 0]], spokes[[2, 0, 1]])
        shares = np.linalg.norm(opposite, axis=2) + 1e-30
        normals = opposite.sum(axis=0) / shares.sum(axis=0)[:, None]
        shares /= shares.sum(axis=0)
    return Facets(*(each.astype(np.float32) for each in (points[chosen], normals, corners, shares)))


def _own_axes(cloud: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rotation onto an asset's axes, and which are mirrors. As modelled, if those will do."""
    best = np.eye(3), _mirrors(cloud)
    if best[1][:2].any():
        return best
    for axes in outline_of(cloud[spread_order(cloud[:1024])]).axes:
        mirrors = _mirrors(cloud @ axes.T)
        if mirrors.sum() > best[1].sum():
            best = axes, mirrors
    if best[1].sum() == 1:
        # A reclined back tilts the flat sides about the mirror's axis. Upright is as modelled.
        across = best[0][best[1].argmax()]
        for up in np.eye(3)[::-1]:
            if abs(across @ up) < 0.05:
                ahead = np.cross(up, across) / np.linalg.norm(np.cross(up, across))
                return np.stack([np.cross(ahead, up), ahead, up]), np.array([True, False, False])
    return best


def _mirrors(cloud: np.ndarray) -> np.ndarray:
    cloud = cloud - (cloud.min(axis=0) + cloud.max(axis=0)) / 2
    probes, rest = np.split(cloud, [min(256, len(cloud) // 2)])
    images = probes * np.concatenate([np.ones((1, 3)), 1 - 2 * np.eye(3)])[:, None]
    gaps = distances_to(rest, images.reshape(-1, 3)).reshape(4, -1).mean(axis=1)
    return gaps[1:] < _MIRROR_GAP * gaps[0] + 0.004


def stacked(sketches: Iterable[Sketch]) -> Sketch:
    return Sketch(*map(np.stack, zip(*sketches, strict=True)))
