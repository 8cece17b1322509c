"""K small networks, one for each prototype, run as batched products.

Every parameter here has the prototype as its first axis, so reassigning a cluster is a row copy.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn

from .layers import layer_outputs


class StackedMLP(nn.Module):
    def __init__(self, stack: int, widths: tuple[int, ...], *, starts_at_zero: bool = False):
        super().__init__()
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        for layer, (fan_in, fan_out) in enumerate(pairwise(widths), start=2):
            bound = 0.0 if starts_at_zero and layer == len(widths) else fan_in**-0.5
            self.weights.append(torch.empty(stack, fan_in, fan_out).uniform_(-bound, bound))
            self.biases.append(torch.empty(stack, 1, fan_out).uniform_(-bound, bound))

    def forward(self, inputs: Tensor, *, is_trunk: bool = False) -> Tensor:
        """(K, rows, in) to (K, rows, out). A ReLU follows the last layer only in a trunk."""
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True), 1):
            rectify = is_trunk or layer < len(self.weights)
            inputs = layer_outputs(inputs, weight, bias, rectify=rectify)
        return inputs


class BranchingMLP(nn.Module):
    """A trunk with a branch for each basis dimension, so the curriculum can add them singly."""

    def __init__(
        self,
        stack: int,
        trunk_widths: tuple[int, ...],
        branch_widths: tuple[int, ...],
        branches: int,
        *,
        starts_at_zero: bool = False,
    ):
        super().__init__()
        self.trunk = StackedMLP(stack, trunk_widths)
        widths = (trunk_widths[-1], *branch_widths)
        self.branches = nn.ModuleList(
            StackedMLP(stack, widths, starts_at_zero=starts_at_zero) for _ in range(branches)
        )

    def forward(self, inputs: Tensor, count: int) -> Tensor:
        """(K, rows, in) to (K, rows, count, out), through the first `count` branches."""
        hidden = self.trunk(inputs, is_trunk=True)
        branches = self._first(count)
        if len(branches[0].weights) > 1:
            return torch.stack([branch(hidden) for branch in branches], dim=2)
        weights = torch.cat([branch.weights[0] for branch in branches], dim=2)
        biases = torch.cat([branch.biases[0] for branch in branches], dim=2)
        return torch.baddbmm(biases, hidden, weights).unflatten(2, (count, -1))

    def parameters_of(self, branch: int) -> list[nn.Parameter]:
        """What starts to learn when this branch is added."""
        return [
            *(self.trunk.parameters() if branch == 0 else ()),
            *self.branches[branch].parameters(),
        ]

    def output_biases(self) -> list[Tensor]:
        return [branch.biases[-1] for branch in self._first(len(self.branches))]

    def _first(self, count: int) -> list[StackedMLP]:
        return [branch for branch in self.branches if isinstance(branch, StackedMLP)][:count]
