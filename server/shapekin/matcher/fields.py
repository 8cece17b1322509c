"""Distance to a cloud, kept on a grid of bytes, so that a look-up replaces a search."""

import numpy as np
import torch

from ..kernels import nearest

STEP = 1 / 160
"""The distance that one unit of a byte stands for."""


def distances_to(cloud: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(P,) from (P, 3) places to the nearest of (N, 3) points."""
    pair = (torch.from_numpy(np.ascontiguousarray(each, np.float32)) for each in (places, cloud))
    return np.sqrt(nearest(*pair).distances.numpy())


def grid_places(size: int) -> np.ndarray:
    """(size³, 3) the nodes of a grid over [-1, 1]³."""
    return np.indices((size,) * 3, np.float32).reshape(3, -1).T * (2 / (size - 1)) - 1


def distance_field(cloud: np.ndarray, reach: np.ndarray, size: int) -> np.ndarray:
    """(size, size, size) uint8 over the box from -reach to reach (3,)."""
    distances = distances_to(cloud, grid_places(size) * reach)
    return np.rint(distances / STEP).clip(0, 255).astype(np.uint8).reshape(size, size, size)
