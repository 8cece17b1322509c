"""The surface that a cloud's points lie on, from their neighbours."""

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
