"""A linear layer and a max-pool as one operation.

Only the point that wins a channel gets that channel's gradient, so the wide (B, N, F) activations
are never kept, and the backward pass costs N times less than a dense one. On the CPU the forward
pass also skips the half of its inputs that a ReLU has set to zero.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..kernels.compiling import kernel
from ..kernels.sparse import pooled_maxima
from .layers import roomy_empty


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
        maxima, ctx.winners = pooled_maxima(hidden, weight.T)
        ctx.save_for_backward(hidden, weight)
        return maxima

    @staticmethod
    def backward(ctx: Any, v_maxima: Tensor) -> tuple[Tensor, Tensor]:
        hidden, weight = ctx.saved_tensors
        v_hidden, v_weight = roomy_empty(hidden, *hidden.shape).zero_(), torch.zeros_like(weight)
        tensors = (hidden, weight, v_maxima.contiguous(), v_hidden, v_weight)
        _winner_gradients(ctx.winners, *(tensor.detach().numpy() for tensor in tensors))
        return v_hidden, v_weight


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
