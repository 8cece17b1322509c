"""Adam in the eigenbasis of a layer's gradients, as in SOAP (Vyas et al. 2024), on the input side.

Max-pooled features are so alike that a few directions take all of plain Adam's steps. Along the
principal axes of the gradient, each direction gets a step size of its own.
"""

import torch
from torch import Tensor, nn

from . import distributed

_MEMORY = 0.98


class Eigenbasis:
    """Adam is given `update` in the place of an (out, in) weight."""

    def __init__(self, weight: Tensor):
        self.weight = weight
        self.update = nn.Parameter(torch.zeros_like(weight))
        self.axes = torch.eye(weight.shape[1], device=weight.device)  # (in, in) in columns
        self.spread = torch.zeros_like(self.axes)  # recent gradients' second moments

    def take_gradient(self) -> None:
        gradient, self.weight.grad = self.weight.grad, None
        if gradient is not None:
            self.spread.addmm_(gradient.T, gradient, beta=_MEMORY)
            self.update.grad = gradient @ self.axes

    @torch.no_grad()
    def apply_update(self) -> None:
        self.weight.addmm_(self.update, self.axes.T)
        self.update.zero_()

    def realign(self, optimiser: torch.optim.Optimizer) -> None:
        """Follow the gradients' present axes, and carry Adam's moments over to them."""
        if moments := optimiser.state.get(self.update):
            axes = distributed.from_leader(self._principal_axes).to(self.axes.device)
            turn = self.axes.T @ axes
            moments["exp_avg"].copy_(moments["exp_avg"] @ turn)
            moments["exp_avg_sq"].copy_(moments["exp_avg_sq"] @ turn.square())
            self.axes.copy_(axes)

    def _principal_axes(self) -> Tensor:
        # In float32 the solver can fail on the many equal eigenvalues of a small set's gradients.
        return torch.linalg.eigh(self.spread.cpu().double()).eigenvectors.float()
