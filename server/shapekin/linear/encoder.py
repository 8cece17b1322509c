"""The PointNet that all heads share.

A linear layer's batch statistics follow from the mean and covariance of its input. Each batch norm
is therefore folded into its layer, which gives the usual values and gradients without ever passing
over the wider output.
"""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from ..kernels.sparse import add_product
from .layers import layer_outputs, transposed_product
from .pooling import pooled_product

_MOMENTUM = 0.1
_EPSILON = 1e-5
_FEATURE_LENGTH = 0.6


class PointNet(nn.Module):
    def __init__(self, widths: tuple[int, ...], pooled_widths: tuple[int, ...]):
        super().__init__()
        self.after_pool = nn.Sequential()
        for fan_in, fan_out in pairwise((widths[-1], *pooled_widths)):
            self.after_pool.extend([nn.BatchNorm1d(fan_in), nn.Linear(fan_in, fan_out), nn.GELU()])
        if pooled_widths:
            self.after_pool.append(nn.BatchNorm1d(pooled_widths[-1], affine=False))
        self.layers = nn.ModuleList(NormalisedLinear(*fans) for fans in pairwise((3, *widths)))

    def hidden_weights(self) -> list[Tensor]:
        """The (out, in) matrices that read other layers' outputs."""
        layers = [*self.layers[1:], *self.after_pool]
        return [each.weight for each in layers if isinstance(each, nn.Linear | NormalisedLinear)]

    def forward(self, clouds: Tensor) -> Tensor:
        """(B, N, 3) to (B, F). As in the authors' model, no ReLU comes before the max-pool."""
        *early, last = self.layers
        hidden = clouds.flatten(0, 1)
        for layer in early:
            hidden, weight, bias = layer(hidden)
            hidden = layer_outputs(hidden[None], weight.T[None], bias[None, None]).squeeze(0)
        hidden, weight, bias = last(hidden)
        pooled = pooled_product(hidden.unflatten(0, clouds.shape[:2]), weight) + bias
        if not self.after_pool:
            return pooled
        # Short features let the heads learn at the same rate as the prototypes.
        features = self.after_pool(pooled)
        return features * (_FEATURE_LENGTH / features.shape[1] ** 0.5)


class NormalisedLinear(nn.Module):
    running_mean: Tensor
    running_variance: Tensor

    def __init__(self, fan_in: int, fan_out: int):
        super().__init__()
        bound = fan_in**-0.5
        self.weight = nn.Parameter(torch.empty(fan_out, fan_in).uniform_(-bound, bound))
        self.gain = nn.Parameter(torch.ones(fan_out))
        self.shift = nn.Parameter(torch.zeros(fan_out))
        self.register_buffer("running_mean", torch.zeros(fan_out))
        self.register_buffer("running_variance", torch.ones(fan_out))

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The (rows, in) inputs, with the (out, in) weight and (out,) bias to apply to them."""
        mean, variance = self.running_mean, self.running_variance
        if self.training:
            inputs, input_mean, covariance = _Moments.apply(inputs)
            mean = self.weight @ input_mean
            variance = ((self.weight @ covariance) * self.weight).sum(1).clamp(min=0)
            self.running_mean.lerp_(mean.detach(), _MOMENTUM)
            self.running_variance.lerp_(variance.detach(), _MOMENTUM)
        scale = self.gain * (variance + _EPSILON).rsqrt()
        return inputs, self.weight * scale[:, None], self.shift - mean * scale


class _Moments(torch.autograd.Function):
    """Mean and covariance of (rows, C) inputs.

    The inputs pass through too, so that their two gradients meet in one product here rather than
    in a separate sum over memory.
    """

    @staticmethod
    def forward(ctx: Any, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        mean = inputs.mean(0)
        ctx.save_for_backward(inputs, mean)
        squares = transposed_product(inputs[None], inputs[None])[0]
        return inputs, mean, (squares / len(inputs)).addr_(mean, mean, alpha=-1)

    @staticmethod
    def backward(ctx: Any, v_inputs: Tensor, v_mean: Tensor, v_covariance: Tensor) -> Tensor:
        inputs, mean = ctx.saved_tensors
        symmetric = (v_covariance + v_covariance.T) / len(inputs)
        # The layer is the only reader of the inputs, so their gradient is ours to overwrite.
        add_product(v_inputs[None], inputs[None], symmetric[None], v_inputs[None])
        return v_inputs.add_(v_mean / len(inputs) - mean @ symmetric)
