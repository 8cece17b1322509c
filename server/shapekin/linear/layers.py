"""A linear layer and its ReLU as one operation, for activations of many megabytes.

On a CPU, fresh memory for such tensors costs as much as the arithmetic. So the ReLU works in place
in both passes, and the memory is used again by the next step.
"""

import math
import weakref
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..kernels.sparse import add_product


def layer_outputs(inputs: Tensor, weight: Tensor, bias: Tensor, *, rectify: bool = True) -> Tensor:
    """(K, rows, out) from (K, rows, in), (K, in, out) and (K, 1, out).

    A rectified result's gradient is overwritten, so it must be read by other layers only.
    """
    return _Layer.apply(inputs, weight, bias, rectify)


def transposed_product(left: Tensor, right: Tensor) -> Tensor:
    """(K, H, F) from (K, rows, H) transposed times (K, rows, F)."""
    if right.shape[2] <= 4 < left.shape[2]:  # BLAS is several times faster with that side first.
        return transposed_product(right, left).mT
    if len(left) > 1:
        return left.mT @ right
    pieces = (math.gcd(left.shape[1], 16), -1)  # Threads share many short products better.
    return (left[0].unflatten(0, pieces).mT @ right[0].unflatten(0, pieces)).sum(0, keepdim=True)


def roomy_empty(like: Tensor, *shape: int) -> Tensor:
    if not like.is_cpu:
        return like.new_empty(shape)
    size = math.prod(shape) * like.itemsize
    spare = _spare_memory(size)
    try:
        memory = spare.pop()
    except IndexError:
        memory = np.empty(size + 64, np.uint8)
    start = -memory.ctypes.data % 64  # as torch aligns, or sums would differ from run to run
    lent = memory[start : start + size]  # lives exactly as long as the tensor's storage
    weakref.finalize(lent, spare.append, memory)
    return torch.from_numpy(lent).view(like.dtype).view(shape)


@lru_cache(8)
def _spare_memory(size: int) -> list[np.ndarray]:
    return []


class _Layer(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor, rectify: bool) -> Tensor:
        outputs = roomy_empty(inputs, *inputs.shape[:2], weight.shape[2])
        add_product(bias, inputs, weight, outputs, rectify=rectify)
        ctx.save_for_backward(inputs, weight, outputs if rectify else None)
        return outputs

    @staticmethod
    def backward(ctx: Any, v_outputs: Tensor) -> tuple[Tensor | None, Tensor, Tensor, None]:
        inputs, weight, outputs = ctx.saved_tensors
        if outputs is not None:
            torch.ops.aten.threshold_backward(v_outputs, outputs, 0, grad_input=v_outputs)
        v_inputs = None
        if ctx.needs_input_grad[0]:
            zeros, v_inputs = torch.zeros_like(inputs[:, :1]), roomy_empty(inputs, *inputs.shape)
            add_product(zeros, v_outputs, weight.mT, v_inputs)
        v_bias = v_outputs.sum(dim=1, keepdim=True)
        return v_inputs, transposed_product(inputs, v_outputs), v_bias, None
