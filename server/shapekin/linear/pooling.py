"""A linear layer and a max-pool as one operation.

Only the point that wins a channel gets that channel's gradient, so the wide (B, N, F) activations
are never kept, and the backward pass costs N times less than a dense one.
"""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

_BLOCK_ELEMENTS = 1 << 20  # activations made at a time; they stay in the processor's cache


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
        shapes, points, _ = hidden.shape
        maxima = hidden.new_empty(shapes, len(weight))
        winners = np.empty(maxima.shape, np.int32)
        step = max(1, _BLOCK_ELEMENTS // (points * len(weight)))
        buffer = hidden.new_empty(step, points, len(weight))
        columns = weight.T.contiguous()
        for start in range(0, shapes, step):
            block = slice(start, start + step)
            products = torch.matmul(hidden[block], columns, out=buffer[: shapes - start])
            _column_maxima(products.numpy(), maxima[block].numpy(), winners[block])
        ctx.save_for_backward(hidden, weight)
        ctx.winners = winners
        return maxima

    @staticmethod
    def backward(ctx: Any, v_maxima: Tensor) -> tuple[Tensor, Tensor]:
        hidden, weight = ctx.saved_tensors
        v_hidden, v_weight = torch.zeros_like(hidden), torch.zeros_like(weight)
        tensors = (hidden, weight, v_maxima.contiguous(), v_hidden, v_weight)
        _winner_gradients(ctx.winners, *(tensor.detach().numpy() for tensor in tensors))
        return v_hidden, v_weight


@numba.njit(nogil=True, cache=True)
def _column_maxima(products: np.ndarray, maxima: np.ndarray, winners: np.ndarray) -> None:
    shapes, points, channels = products.shape
    last = points - 1
    for shape in range(shapes):
        rows, best, where = products[shape], maxima[shape], winners[shape]
        best[:] = -np.inf
        where[:] = 0
        # Four points a pass, and selects instead of branches, so that the inner loop vectorises.
        for first in range(0, points, 4):
            p0, p1 = np.int32(first), np.int32(min(first + 1, last))
            p2, p3 = np.int32(min(first + 2, last)), np.int32(min(first + 3, last))
            r0, r1, r2, r3 = rows[p0], rows[p1], rows[p2], rows[p3]
            for c in range(channels):
                value, point = best[c], where[c]
                value, point = (r0[c], p0) if r0[c] > value else (value, point)
                value, point = (r1[c], p1) if r1[c] > value else (value, point)
                value, point = (r2[c], p2) if r2[c] > value else (value, point)
                value, point = (r3[c], p3) if r3[c] > value else (value, point)
                best[c], where[c] = value, point


@numba.njit(nogil=True, cache=True)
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
