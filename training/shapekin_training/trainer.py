"""Training linear shape models, one step at a time."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import Tensor

from shapekin.linear.model import ALIGNMENT_STAGE, PROTOTYPES_STAGE, LinearShapes
from shapekin.wire.errors import InputError

from . import distributed
from .curriculum import Course, Curriculum
from .dataset import CloudSet
from .graphs import GraphedStep
from .memory import fits_in_memory, halved
from .objective import Batch, winning_errors
from .preconditioning import Eigenbasis
from .reassignment import copy_cluster, plan_reassignment
from .settings import Settings
from .start import choose_start
from .trainee import CurvePoint, learned_state, restore_learned

_SMALL_SET = 50


class Trainer:
    """Every random draw follows from the seed and the step, so runs repeat and resume exactly."""

    def __init__(self, data: CloudSet, settings: Settings, device: torch.device):
        self.data, self.settings, self.device = data, settings, device
        sizes = settings.architecture(len(data), len(data.class_names))
        self._start = distributed.from_leader(
            lambda: choose_start(data, sizes.prototypes, settings)
        )
        self._classes = data.classes[self._start.shapes]  # (K,)
        first = Batch(*(tensor.to(device) for tensor in self.batch(self._start.shapes)))
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(settings.seed)
            self.model = LinearShapes(sizes).to(device)
        self.model.prototypes.data.copy_(first.clouds)
        self.prototype_parts = first.parts if settings.supervision == "parts" else None  # (K, M)

        self.curriculum = Curriculum(settings, len(data), self.model.last_stage)
        if self.curriculum.batch_size < 2 * distributed.world_size():
            raise InputError("Each process needs two shapes of a batch. Raise batch_size.")
        self.course = Course()
        self.curve: list[CurvePoint] = []
        weights = self.model.encoder.hidden_weights() if settings.precondition else []
        self._bases = [Eigenbasis(weight) for weight in weights]
        updates = {basis.weight: basis.update for basis in self._bases}
        self.optimiser = torch.optim.Adam(
            [
                {
                    "params": [updates.get(parameter, parameter) for parameter in parameters],
                    "lr": torch.zeros((), device=device),
                }
                for parameters in self.model.parameters_by_stage()
            ],
            betas=(0.9, 0.999 if settings.curriculum == "plateau" else 0.99),
            fused=True,
            capturable=device.type == "cuda",
        )
        self._parameters = list(self.model.parameters())
        self._gradients: list[Tensor] = []
        self._tally = torch.zeros(2, sizes.prototypes, device=device)  # wins and summed errors
        self._places = np.array(distributed.share_of(range(self.curriculum.batch_size)))
        self._enter_stage()

    @property
    def step(self) -> int:
        return self.course.step

    @property
    def steps(self) -> int:
        return self.curriculum.steps

    @property
    def stage_name(self) -> str:
        stage = self.course.stage
        names = {PROTOTYPES_STAGE: "prototypes", ALIGNMENT_STAGE: "alignment"}
        return names.get(stage, f"basis {stage - ALIGNMENT_STAGE}")

    def batch(self, shapes: np.ndarray) -> Batch:
        handicaps = np.where(self.allowed(self.data.classes[shapes]), 1, np.inf).astype(np.float32)
        return Batch(
            *map(torch.from_numpy, (self.data.clouds[shapes], self.data.parts[shapes], handicaps))
        )

    def allowed(self, classes: np.ndarray) -> np.ndarray:
        """(B, K) the prototypes that shapes of these (B,) classes may take."""
        return classes[:, None] == self._classes

    def advance(self) -> None:
        self.curriculum.advance(self.course)
        if self.course.stage != self.model.stage:
            self._enter_stage()
        rates = self.curriculum.rates(self.course)
        for group, rate in zip(self.optimiser.param_groups, rates, strict=False):
            group["lr"].fill_(rate)
        for fixed, drawn in zip(self._batch, self._draw_batch(), strict=True):
            fixed.copy_(drawn.pin_memory() if fixed.is_cuda else drawn, non_blocking=fixed.is_cuda)
        while not fits_in_memory(self._descend):
            self._places = halved(self._places)
            self._enter_stage()
        self.course.step += 1
        if self.step % self.curriculum.round_steps == 0 or self.step == self.steps:
            self._end_round()

    def state(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        distributed.sum_over_ranks([self._tally])
        self._tally *= distributed.is_leader()
        tensors = learned_state(self.model, self.optimiser) | self._records()
        return tensors, {"course": asdict(self.course), "curve": self.curve}

    def restore(self, tensors: dict[str, Tensor], values: dict[str, Any]) -> None:
        restore_learned(self.model, self.optimiser, tensors)
        for name, record in self._records().items():
            record.copy_(tensors[name])
        self._tally *= distributed.is_leader()
        self.course = Course(**values["course"])
        self.curve = [CurvePoint(*point) for point in values["curve"]]
        self._enter_stage()

    def _records(self) -> dict[str, Tensor]:
        """What changes during a run, besides the model and the optimiser."""
        records = {"tally": self._tally}
        if self.prototype_parts is not None:
            records["parts"] = self.prototype_parts
        for index, basis in enumerate(self._bases):
            records |= {f"axes.{index}": basis.axes, f"spread.{index}": basis.spread}
        return records

    def _enter_stage(self) -> None:
        self.model.stage = self.course.stage
        self._batch = Batch(*(tensor.to(self.device) for tensor in self._draw_batch()))
        self._halves: list[Callable[[], None]] = [self._find_gradients, self._update]
        if self.device.type == "cuda":
            self._halves = [GraphedStep(half, self.device) for half in self._halves]

    def _draw_batch(self) -> Batch:
        epoch, position = divmod(self.step, self.curriculum.epoch_steps)
        order = np.random.default_rng([self.settings.seed, epoch]).permutation(len(self.data))
        size = self.curriculum.batch_size
        # Stretching makes up for the variety that a small set lacks. A large one needs little.
        stretch = self.settings.stretch * min(1, _SMALL_SET / len(self.data))
        random = np.random.default_rng([self.settings.seed, self.step, 2])
        factors = np.exp(stretch * random.standard_normal((size, 1, 3), np.float32))
        shapes = order.take(position * size + self._places, mode="wrap")
        batch = self.batch(shapes)
        starts = torch.from_numpy(self._start.clusters[shapes, None])
        foreign = (starts >= 0) & (starts != torch.arange(len(self._classes)))
        batch.handicaps[foreign] *= self.curriculum.leaving_handicap(self.course)
        clouds = batch.clouds * torch.from_numpy(factors[self._places])
        return batch._replace(clouds=clouds / clouds.abs().amax(dim=(1, 2), keepdim=True))

    def _descend(self) -> None:
        """One update from `_batch`. Nothing here reads a value back from the device."""
        find_gradients, update = self._halves
        find_gradients()
        distributed.sum_over_ranks(self._gradients)
        update()

    def _find_gradients(self) -> None:
        self.optimiser.zero_grad()
        # Adam lacks the preconditioned weights, where a step that ran out of memory leaves some.
        self.model.zero_grad()
        errors, winners = winning_errors(
            self.model, self._batch, self.prototype_parts, self.settings.choice_points
        )
        (errors.sum() / self.curriculum.batch_size).backward()
        self._gradients = [p.grad for p in self._parameters if p.grad is not None]
        won = winners[:, None] == torch.arange(self._tally.shape[1], device=self.device)
        self._tally += torch.stack([won.sum(0), (won * errors.detach()[:, None]).sum(0)])

    def _update(self) -> None:
        for basis in self._bases:
            basis.take_gradient()
        self.optimiser.step()
        for basis in self._bases:
            basis.apply_update()

    def _end_round(self) -> None:
        distributed.sum_over_ranks([self._tally])
        wins, error_sums = self._tally.cpu().double().numpy()
        self._tally.zero_()
        loss = float(error_sums.sum() / wins.sum())
        if not np.isfinite(loss):
            raise InputError("Training diverged. Lower the setting learning_rate.")
        self.curve.append(CurvePoint(self.step, self.stage_name, loss))
        self.curriculum.note_round(self.course, loss)
        for basis in self._bases:
            basis.realign(self.optimiser)
        held = self.curriculum.holds_clusters(self.course)
        # A copy made at the very end would have no time to become a prototype of its own.
        if self.step < 0.9 * self.steps and not held:
            self._reassign(wins, error_sums)

    def _reassign(self, wins: np.ndarray, error_sums: np.ndarray) -> None:
        random = np.random.default_rng([self.settings.seed, self.step, 1])
        for starved, donor in plan_reassignment(
            wins, error_sums, self._classes, self.course.stage, random
        ):
            copy_cluster(self.model, self.optimiser, starved, donor, random)
            if self.prototype_parts is not None:
                self.prototype_parts[starved] = self.prototype_parts[donor]
