"""The CUDA back end. It never waits for the device, so it can be captured in a CUDA graph.

With TRITON_INTERPRET=1 it runs on CPU tensors, which is how it is tested without a card.
"""

from typing import Any

import torch
from torch import Tensor

from .backend import Matches, without_repeats
from .triton_kernels import gradient_kernel, search_kernel

# A warp spans the columns, so each thread keeps 16 queries in registers and loads one point a step.
_ROWS = 64
_OPTIONS = {"ROWS": _ROWS, "COLUMNS": 32, "num_warps": 4, "enable_fp_fusion": True}
_MAX_PROGRAMS = 2**31 - 1


def search(queries: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    distances, indices = queries.new_empty(queries.shape[:2]), _new_indices(queries)
    _search(queries.contiguous()[:, None], points.contiguous()[:, None], distances, indices, None)
    return distances, indices


def chamfer(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    to_y, to_x = _new_indices(x), _new_indices(y)
    return _compare(x.contiguous()[:, None], y.contiguous()[:, None], to_y, to_x), to_y, to_x


def scores(targets: Tensor, candidates: Tensor) -> Tensor:
    count, group = candidates.shape[:2]
    targets = targets.contiguous()[:, None].expand(-1, group, -1, -1)
    candidates = without_repeats(candidates).expand_as(candidates)
    return _compare(targets, candidates, None, None).view(count, group)


def gradient(
    cloud: Tensor, other: Tensor, outgoing: Matches | None, incoming: Matches | None
) -> Tensor:
    count, size = cloud.shape[:2]
    gradients = cloud.new_empty(cloud.shape)
    inputs = cloud, other, *(outgoing or (None, None)), *(incoming or (None, None))
    packed = (None if each is None else each.contiguous() for each in inputs)
    _launch(gradient_kernel, count, size, *packed, gradients, size, other.shape[1])
    return gradients


def _blocks(size: int) -> int:
    return -(-size // _ROWS)


def _new_indices(cloud: Tensor) -> Tensor:
    return cloud.new_empty(cloud.shape[:2], dtype=torch.int64)


def _compare(x: Tensor, y: Tensor, to_y: Tensor | None, to_x: Tensor | None) -> Tensor:
    """Chamfer distances (B·K,) of clouds (B, K, N, 3) and (B, K, M, 3)."""
    x_blocks, y_blocks = _blocks(x.shape[2]), _blocks(y.shape[2])
    means = x.new_empty(x.shape[0] * x.shape[1], x_blocks + y_blocks)
    _search(x, y, None, to_y, means)
    _search(y, x, None, to_x, means[:, x_blocks:])
    return means.sum(dim=1)


def _search(
    queries: Tensor,
    points: Tensor,
    distances: Tensor | None,
    indices: Tensor | None,
    means: Tensor | None,
) -> None:
    count, group, size = queries.shape[:3]
    tensors = queries, points, distances, indices, means
    strides = queries.stride(1), queries.stride(0), points.stride(1), points.stride(0)
    numbers = size, points.shape[2], group, *strides, 0 if means is None else means.stride(0)
    _launch(search_kernel, count * group, size, *tensors, *numbers)


def _launch(kernel: Any, pairs: int, size: int, first: Any, *others: Any) -> None:
    # The grid is flat because its other two dimensions end at 65,535.
    programs = pairs * _blocks(size)
    if programs > _MAX_PROGRAMS:
        raise ValueError(f"{pairs:,} clouds of {size:,} points are too many. Split the batch.")
    with torch.cuda.device_of(first):  # Triton launches on the current device.
        kernel[(programs,)](first, *others, **_OPTIONS)
