"""Giving nearly empty clusters a new start as copies of clusters that fit badly."""

import numpy as np
import torch
from torch import Tensor

from shapekin.linear.model import LinearShapes

_STARVED_SHARE = 0.2  # of an even split; a tenth of that after each stage
_NOISE = 1e-2


def plan_reassignment(
    wins: np.ndarray,
    error_sums: np.ndarray,
    classes: np.ndarray,
    stage: int,
    random: np.random.Generator,
) -> list[tuple[int, int]]:
    """(starved, donor) pairs from each of K prototypes' last round. Both are of one class."""
    pairs = []
    for number in np.unique(classes):
        rivals = np.flatnonzero(classes == number)
        starved = wins[rivals] < wins[rivals].mean() * _STARVED_SHARE / 10**stage
        donors = rivals[~starved]
        for prototype in rivals[starved]:
            odds = error_sums[donors] / wins[donors] + 1e-12
            pairs.append((int(prototype), int(random.choice(donors, p=odds / odds.sum()))))
    return pairs


@torch.no_grad()
def copy_cluster(
    model: LinearShapes,
    optimiser: torch.optim.Optimizer,
    starved: int,
    donor: int,
    random: np.random.Generator,
) -> None:
    """Copy the donor's parameters and optimiser state, with noise to tell the two apart."""
    shared = set(model.encoder.parameters())
    for parameter in model.parameters():
        if parameter not in shared:
            moments = [value for value in optimiser.state.get(parameter, {}).values() if value.ndim]
            for tensor in (parameter, *moments):
                tensor[starved] = tensor[donor]
    shaken: list[Tensor] = [model.prototypes, *model.basis.offsets()[: model.dimensions]]
    for tensor in shaken:
        tensor[starved] += tensor.new_tensor(random.normal(0, _NOISE, tensor.shape[1:]))
