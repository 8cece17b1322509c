"""The kernels in plain torch: the reference, and the back end for devices with no other."""

import torch
from torch import Tensor


def search(queries: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    squared = (queries[:, :, None] - points[:, None]).square().sum(-1)
    distances, indices = squared.min(-1)
    return distances, indices
