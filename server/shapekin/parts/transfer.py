"""The paper's way: labels pass from an example to a reconstruction's points, and on to a shape.

Letters: M points of a prototype, L parts.
"""

import numpy as np
import torch
from scipy import sparse

from ..geometry.frames import Frame
from ..geometry.sampling import element_areas, sample_surface
from ..kernels import nearest
from ..wire.shape import UNKNOWN, Labels, Shape

_SURFACE_POINTS = 8192


def prototype_votes(
    shape: Shape, indices: np.ndarray, parts: int, frame: Frame, points: np.ndarray
) -> np.ndarray:
    """(M, L) the part that a labelled shape gives each point of its (M, 3) reconstruction."""
    samples = sample_surface(shape, _SURFACE_POINTS)
    found = indices[samples.elements[_nearest(points, frame.inward(samples.points))]]
    return (found[:, None] == np.arange(parts)).astype(np.float32)


def labels_from_votes(votes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(M,) the majority at each of (M, 3) points. One with no vote follows its nearest that has."""
    voted = np.flatnonzero(votes.any(axis=1))
    if not len(voted):
        return np.full(len(points), UNKNOWN)
    return votes.argmax(axis=1)[voted[_nearest(points, points[voted])]]


def transfer(
    shape: Shape, frame: Frame, points: np.ndarray, labels: Labels
) -> tuple[np.ndarray, np.ndarray]:
    """The (P,) part of each element, from a reconstruction's (M, 3) labelled points.

    Also gives the (P,) share of each element that agrees.
    """
    places, elements = shape.vertices, np.arange(len(shape.vertices))
    if not shape.is_cloud:
        # Every triangle has a say, and a large one has as many as its area deserves.
        samples = sample_surface(shape, _SURFACE_POINTS)
        centres = sum(shape.vertices[corner] for corner in shape.triangles.T) / 3
        places = np.concatenate([centres, samples.points])
        elements = np.concatenate([shape.triangle_polygons, samples.elements])
    found = labels.indices[_nearest(frame.inward(places), points)]
    counts = sparse.coo_matrix((np.ones(len(found), np.float32), (elements, found))).toarray()
    return counts.argmax(axis=1), counts.max(axis=1) / counts.sum(axis=1)


def vertex_weights(shape: Shape, labels: Labels) -> np.ndarray:
    """(V, L) each part's share of the triangles around each vertex."""
    parts = len(labels.names)
    if shape.is_cloud:
        return np.eye(parts, dtype=np.float32)[labels.indices]
    slots = shape.triangles * np.int64(parts) + labels.indices[shape.triangle_polygons, None]
    counts = np.bincount(slots.ravel(), minlength=len(shape.vertices) * parts).reshape(-1, parts)
    counts[~counts.any(axis=1), np.bincount(labels.indices, element_areas(shape)).argmax()] = 1
    return (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)


def _nearest(queries: np.ndarray, points: np.ndarray) -> np.ndarray:
    sides = (torch.from_numpy(side).float() for side in (queries, points))
    return nearest(*sides).indices.numpy()
