"""A linear layer and its ReLU as one operation, for activations of many megabytes.

On a CPU, fresh memory for such tensors costs as much as the arithmetic. So the ReLU works in place
in both passes, and the memory comes from numpy, which asks for huge pages.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..kernels.sparse import add_product, transposed_product


def rectified_layer(inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """(K, rows, out) from (K, rows, in), (K, in, out) and (K, 1, out).

    The result's gradient is overwritten, so it must be read by other layers only.
    """
    return _RectifiedLayer.apply(inputs, weight, bias)


def roomy_empty(like: Tensor, *shape: int) -> Tensor:
    if not like.is_cpu:
        return like.new_empty(shape)
    size = int(np.prod(shape)) * like.itemsize
    memory = np.empty(size + 64, np.uint8)
    start = -memory.ctypes.data % 64  # as torch aligns, or sums would differ from run to run
    return torch.from_numpy(memory[start : start + size]).view(like.dtype).view(shape)


class _RectifiedLayer(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        outputs = roomy_empty(inputs, *inputs.shape[:2], weight.shape[2])
        add_product(outputs.copy_(bias), inputs, weight).relu_()
        ctx.save_for_backward(inputs, weight, outputs)
        return outputs

    @staticmethod
    def backward(ctx: Any, v_outputs: Tensor) -> tuple[Tensor | None, Tensor, Tensor]:
        inputs, weight, outputs = ctx.saved_tensors
        torch.ops.aten.threshold_backward(v_outputs, outputs, 0, grad_input=v_outputs)
        v_inputs = None
        if ctx.needs_input_grad[0]:
            v_inputs = add_product(roomy_empty(inputs, *inputs.shape).zero_(), v_outputs, weight.mT)
        return v_inputs, transposed_product(inputs, v_outputs), v_outputs.sum(dim=1, keepdim=True)
