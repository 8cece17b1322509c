"""Which way a surface faces: from a point's neighbours, or from a triangle's corners."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree


class LocalPlanes(NamedTuple):
    normals: np.ndarray
    """(N, 3) unit length, facing either way."""
    flatness: np.ndarray
    """(N,) from 1 on a plane to 0 on a wire or in a blob."""


def local_planes(cloud: KDTree, places: np.ndarray, neighbours: int = 10) -> LocalPlanes:
    """The plane through the cloud's points that are nearest to each of (N, 3) places."""
    _, around = cloud.query(places, list(range(1, min(neighbours, cloud.n) + 1)))
    patches = cloud.data[around]
    patches -= patches.mean(axis=1, keepdims=True)
    variances, directions = np.linalg.eigh(patches.swapaxes(1, 2) @ patches)
    flatness = np.square(1 - variances[:, 0] / (variances[:, 1] + 1e-12))
    return LocalPlanes(directions[..., 0], flatness)


def face_normals(corners: np.ndarray) -> np.ndarray:
    """(T, 3) for the (3, T, 3) corners of triangles, as long as twice their areas."""
    return np.cross(corners[1] - corners[0], corners[2] - corners[0])
