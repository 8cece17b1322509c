"""After training: where each member lies, and the shape space that follows from that."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import torch
from torch import Tensor

from shapekin.linear.assignment import rank_prototypes
from shapekin.linear.fitter import Fits, Fitter
from shapekin.linear.gauge import gauge_of
from shapekin.linear.model import Placement
from shapekin.linear.space import ShapeSpace, Stance
from shapekin.wire.results import Progress

from . import distributed
from .memory import halved
from .trainer import Trainer

_BATCH = 64
_GAUGE_MEMBERS = 4096


@torch.no_grad()
def fitter_of(trainer: Trainer) -> Fitter:
    model = trainer.model.eval()
    # Batch statistics differ a little between processes.
    model.load_state_dict(distributed.from_leader(lambda: _on_cpu(model.state_dict())))
    families = model.families()

    def place(clouds: Tensor, allowed: Tensor) -> tuple[Tensor, ...]:
        placements = model(clouds)
        winners = rank_prototypes(clouds, families, placements, allowed).prototypes[:, :1]
        return tuple(values[:, 0] for values in (winners, *placements.take(winners)))

    members = np.random.default_rng(0).permutation(len(trainer.data))[:_GAUGE_MEMBERS]
    winners, *placements = _over_members(trainer, place, members, lambda done: None)
    return Fitter(model, gauge_of(families.cpu(), winners, Placement(*placements)))


def survey(
    trainer: Trainer, stance: Stance | None, progress: Callable[[Progress], None]
) -> tuple[ShapeSpace, Fits]:
    count = len(trainer.data)
    progress(Progress("Fitting members", 0, count))
    fitter = fitter_of(trainer)
    columns = _over_members(
        trainer,
        lambda clouds, allowed: fitter.fit(clouds, refined=True, allowed=allowed),
        np.arange(count),
        lambda done: progress(Progress("Fitting members", done, count)),
    )
    fits = Fits(*columns)
    prototypes, coefficients = fits.prototypes.numpy(), fits.coefficients.numpy()
    sizes = np.bincount(prototypes, minlength=len(fitter.families))
    percentiles = np.zeros((len(sizes), 3, coefficients.shape[1]), np.float32)
    for index in np.flatnonzero(sizes) if coefficients.size else ():
        percentiles[index] = np.percentile(coefficients[prototypes == index], [5, 50, 95], axis=0)
    return ShapeSpace(fitter, stance, percentiles, sizes, float(fits.errors.quantile(0.9))), fits


def _over_members(
    trainer: Trainer,
    function: Callable[[Tensor, Tensor], tuple[Tensor, ...]],
    members: np.ndarray,
    report: Callable[[int], None],
) -> list[Tensor]:
    """The joined results of `function(clouds, allowed prototypes)`, shared between processes."""

    def answer(shapes: np.ndarray) -> list[Tensor]:
        with suppress(torch.OutOfMemoryError):
            clouds, _, handicaps = (each.to(trainer.device) for each in trainer.batch(shapes))
            return [values.cpu() for values in function(clouds, handicaps.isfinite())]
        return _joined([answer(half) for half in np.split(shapes, [len(halved(shapes))])])

    # Results are copied out at once. Small tensors that stayed would each pin megabytes of heap.
    columns: list[Tensor] = []
    size = _BATCH * distributed.world_size()
    for start in range(0, len(members), size):
        block = members[start : start + size]
        batches = np.split(block, range(_BATCH, len(block), _BATCH))
        results = _joined(distributed.map_shared(answer, batches))
        columns = columns or [each.new_empty(len(members), *each.shape[1:]) for each in results]
        for column, values in zip(columns, results, strict=True):
            column[start : start + size] = values
        report(start + len(block))
    return columns


def _joined(batches: list[list[Tensor]]) -> list[Tensor]:
    return [torch.cat(column) for column in zip(*batches, strict=True)]


def _on_cpu(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: tensor.cpu() for name, tensor in tensors.items()}
