"""Telling that a shape is an example itself, though moved, turned or scaled."""

import zlib

import numpy as np

from ..wire.shape import Shape

_PROBES = 96


def fingerprint(shape: Shape) -> np.ndarray:
    """Numbers that `same_shape` compares: three for the connectivity, then some for the form."""
    connectivity = zlib.crc32(
        shape.triangle_polygons.tobytes(), zlib.crc32(shape.triangles.tobytes())
    )
    points = shape.vertices[np.random.default_rng(0).integers(0, len(shape.vertices), _PROBES)]
    points = points - points.mean(axis=0)
    radii = np.linalg.norm(points, axis=1)
    points, radii = points / (radii.max() or 1), radii / (radii.max() or 1)
    # Signed volumes, because a mirror image has its left and right parts the other way round.
    volumes = np.linalg.det(points.reshape(-1, 3, 3))
    return np.concatenate(
        [[len(shape.vertices), shape.element_count, connectivity], radii, volumes]
    )


def same_shape(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(np.abs(first - second).max() < 1e-4)
