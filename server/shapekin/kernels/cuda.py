"""The CUDA back end. It never waits for the device, so it can be captured in a CUDA graph.

With TRITON_INTERPRET=1 it runs on CPU tensors, which is how it is tested without a card.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from .backend import Matches
from .triton_kernels import gradient_kernel, search_kernel

# A warp spans the columns, so each thread keeps 16 queries in registers and loads one point a step.
_ROWS = 64
_OPTIONS = {"ROWS": _ROWS, "COLUMNS": 32, "num_warps": 4, "enable_fp_fusion": True}
_MAX_PROGRAMS = 2**31 - 1


class _Clouds(NamedTuple):
    points: Tensor
    """(clouds, size, 3), contiguous. Pairs take them in turn, and begin again at the end."""
    repeats: int
    """How many pairs in a row take the same cloud."""


def search(queries: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    distances, indices = queries.new_empty(queries.shape[:2]), _new_indices(queries)
    _search(len(queries), _clouds(queries), _clouds(points), distances, indices, None)
    return distances, indices


def chamfer(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    to_y, to_x = _new_indices(x), _new_indices(y)
    return _compare(len(x), _clouds(x), _clouds(y), to_y, to_x), to_y, to_x


def scores(targets: Tensor, candidates: Tensor, group: int) -> Tensor:
    return _compare(len(targets) * group, _clouds(targets, group), _clouds(candidates), None, None)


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


def _clouds(points: Tensor, repeats: int = 1) -> _Clouds:
    return _Clouds(points.contiguous(), repeats)


def _compare(
    pairs: int, x: _Clouds, y: _Clouds, to_y: Tensor | None, to_x: Tensor | None
) -> Tensor:
    x_blocks, y_blocks = _blocks(x.points.shape[1]), _blocks(y.points.shape[1])
    means = x.points.new_empty(pairs, x_blocks + y_blocks)
    _search(pairs, x, y, None, to_y, means)
    _search(pairs, y, x, None, to_x, means[:, x_blocks:])
    return means.sum(dim=1)


def _search(
    pairs: int,
    queries: _Clouds,
    points: _Clouds,
    distances: Tensor | None,
    indices: Tensor | None,
    means: Tensor | None,
) -> None:
    query_clouds, query_count, _ = queries.points.shape
    point_clouds, point_count, _ = points.points.shape
    tensors = queries.points, points.points, distances, indices, means
    turns = queries.repeats, query_clouds, points.repeats, point_clouds
    numbers = query_count, point_count, *turns, 0 if means is None else means.stride(0)
    _launch(search_kernel, pairs, query_count, *tensors, *numbers)


def _launch(kernel: Any, pairs: int, size: int, first: Any, *others: Any) -> None:
    # The grid is flat because its other two dimensions end at 65,535.
    programs = pairs * _blocks(size)
    if programs > _MAX_PROGRAMS:
        raise ValueError(f"{pairs:,} clouds of {size:,} points are too many. Split the batch.")
    with torch.cuda.device_of(first):  # Triton launches on the current device.
        kernel[(programs,)](first, *others, **_OPTIONS)
