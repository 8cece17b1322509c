"""A linear layer and a max-pool as one operation.

Only the point that wins a channel gets that channel's gradient, so the wide (B, N, F) activations
are never kept, and the backward pass costs N times less than a dense one. On the CPU the forward
pass also skips the half of its inputs that a ReLU has set to zero.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..kernels.compiling import helper, kernel
from ..kernels.lanes import WIDTH, load, multiply_add, spread, store, where
from ..kernels.pool import run_chunks
from .layers import roomy_empty

_TILE = 4 * WIDTH  # channels at a time: their weights stay in the fastest cache


def pooled_product(hidden: Tensor, weight: Tensor) -> Tensor:
    """(B, F): the maximum over points of (B, N, H) hidden times the (F, H) weight."""
    if hidden.is_cpu:
        return _CpuPooledProduct.apply(hidden.contiguous(), weight.contiguous())
    return pooled_product_twin(hidden, weight)


def pooled_product_twin(hidden: Tensor, weight: Tensor) -> Tensor:
    shapes, points, _ = hidden.shape
    # Half precision is harmless here: it only picks the points, whose values are then exact.
    with torch.no_grad(), torch.autocast("cuda", enabled=hidden.is_cuda, cache_enabled=False):
        winners = (hidden @ weight.T).argmax(dim=1)
    winners += torch.arange(shapes, device=hidden.device)[:, None] * points
    # Unlike gather's, an embedding's gradient is summed in a fixed order.
    return (torch.nn.functional.embedding(winners, hidden.flatten(0, 1)) * weight).sum(-1)


class _CpuPooledProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, hidden: Tensor, weight: Tensor) -> Tensor:
        padded = torch.nn.functional.pad(weight, (0, 0, 0, -len(weight) % _TILE))
        tiles = padded.unflatten(0, (-1, _TILE)).mT.contiguous()  # (tiles, H, _TILE)
        maxima = hidden.new_full((len(hidden), len(padded)), -torch.inf)
        ctx.winners = np.zeros(maxima.shape, np.int32)
        arrays = (each.detach().numpy() for each in (hidden, tiles, maxima))
        run_chunks(_pool, len(hidden), *arrays, ctx.winners)
        ctx.save_for_backward(hidden, weight)
        return maxima[:, : len(weight)].contiguous()

    @staticmethod
    def backward(ctx: Any, v_maxima: Tensor) -> tuple[Tensor, Tensor]:
        hidden, weight = ctx.saved_tensors
        v_hidden, v_weight = roomy_empty(hidden, *hidden.shape).zero_(), torch.zeros_like(weight)
        tensors = (hidden, weight, v_maxima.contiguous(), v_hidden, v_weight)
        _winner_gradients(ctx.winners, *(tensor.detach().numpy() for tensor in tensors))
        return v_hidden, v_weight


@kernel
def _pool(
    start: int,
    stop: int,
    hidden: np.ndarray,
    tiles: np.ndarray,
    maxima: np.ndarray,
    winners: np.ndarray,
) -> None:
    _, points, width = hidden.shape
    values = np.zeros((points, width + 2), hidden.dtype)
    rows = np.zeros((points, width + 2), np.uint16)
    counts = np.empty(points, np.int64)
    for shape in range(start, stop):
        for point in range(points):
            counts[point] = _list_nonzero(hidden[shape, point], values[point], rows[point])
        for number in range(len(tiles)):
            tile = tiles[number]
            for point in range(points):
                # Two running sums, so that no multiplication waits for the one before.
                zero = spread(values[0, width + 1])
                even = odd = (zero, zero, zero, zero)
                for entry in range(0, counts[point], 2):
                    at, first, second = np.uint64(point), np.uint64(entry), np.uint64(entry + 1)
                    even = _add_row(tile, rows[at, first], values[at, first], even)
                    odd = _add_row(tile, rows[at, second], values[at, second], odd)
                for part in range(4):
                    place = (shape, number * _TILE + part * WIDTH)
                    sums, best = multiply_add(even[part], 1, odd[part]), load(maxima, place)
                    store(maxima, place, where(best < sums, sums, best))
                    store(winners, place, where(best < sums, point, load(winners, place)))


@helper
def _list_nonzero(inputs: np.ndarray, values: np.ndarray, rows: np.ndarray) -> int:
    """Gives their number. A zero follows them, so that they can be read in pairs."""
    count = 0
    for row in range(len(inputs)):
        values[np.uint64(count)], rows[np.uint64(count)] = inputs[row], row
        count += inputs[row] != 0
    values[count] = 0
    return count


@helper
def _add_row(tile: np.ndarray, row: int, factor: float, sums: Any) -> Any:
    return (
        multiply_add(load(tile, (row, 0)), factor, sums[0]),
        multiply_add(load(tile, (row, WIDTH)), factor, sums[1]),
        multiply_add(load(tile, (row, 2 * WIDTH)), factor, sums[2]),
        multiply_add(load(tile, (row, 3 * WIDTH)), factor, sums[3]),
    )


@kernel
def _winner_gradients(
    winners: np.ndarray,
    hidden: np.ndarray,
    weight: np.ndarray,
    v_maxima: np.ndarray,
    v_hidden: np.ndarray,
    v_weight: np.ndarray,
) -> None:
    for shape in range(len(winners)):
        for channel in range(len(weight)):
            point, upstream = winners[shape, channel], v_maxima[shape, channel]
            for h in range(weight.shape[1]):
                v_hidden[shape, point, h] += upstream * weight[channel, h]
            for h in range(weight.shape[1]):
                v_weight[channel, h] += upstream * hidden[shape, point, h]
