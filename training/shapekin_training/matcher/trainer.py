"""The three stages: the full branch, the partial branch, then retrieval and deformation."""

from typing import Any

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor, nn

from shapekin.matcher.networks.encoder import Encoding
from shapekin.matcher.networks.heads import Decoder
from shapekin.matcher.networks.model import Branch, ShapeMatcher, seeded
from shapekin.wire.errors import InputError

from .. import distributed
from ..dataset import CloudSet
from ..memory import fits_in_memory, halved
from ..trainee import CurvePoint, learned_state, restore_learned
from . import losses
from .settings import MatcherSettings
from .views import draw_views

_STAGE_NAMES = ("poses and regions", "partial views", "retrieval and deformation")
_STAGE_SHARES = (0.25, 0.5, 0.25)
_STAGE_RATES = (1, 1, 0.4)
_FULL, _PARTIAL, _MATCHING = range(3)
_ROUNDS = 100
_WARM_UP = 0.03
_GREATEST_GRADIENT = 5.0


class MatcherTrainer:
    """Every random draw follows from the seed and the step, so runs repeat and resume exactly."""

    def __init__(self, data: CloudSet, settings: MatcherSettings, device: torch.device):
        self.data, self.settings, self.device = data, settings, device
        if settings.batch_size < 2 * distributed.world_size():
            raise InputError("Each process needs two shapes of a batch. Raise matcher_batch_size.")
        sizes = settings.architecture()
        with seeded(settings.seed):
            self.model = ShapeMatcher(sizes)
            self._decoder = Decoder(sizes)
        self._networks = nn.ModuleList([self.model, self._decoder]).to(device)
        self._optimiser = torch.optim.Adam(
            self._networks.parameters(), betas=(0.9, 0.99), fused=True
        )

        self._places = np.array(distributed.share_of(range(settings.batch_size)))
        self._epoch_steps = max(1, len(data) // settings.batch_size)
        most = settings.epochs * self._epoch_steps
        lengths = [min(most, round(share * settings.steps)) for share in _STAGE_SHARES]
        self._starts = np.cumsum([0, *lengths]).tolist()
        self.step, self.steps = 0, self._starts[-1]
        self.curve: list[CurvePoint] = []
        self._tally = torch.zeros(2, device=device)  # summed losses, and their number

    @property
    def stage_name(self) -> str:
        return _STAGE_NAMES[self._stage]

    @property
    def _stage(self) -> int:
        return sum(self.step >= start for start in self._starts[1:-1])

    def advance(self) -> None:
        stage = self._stage
        start, end = self._starts[stage : stage + 2]
        if stage == _PARTIAL and self.step == start:
            self.model.partial.load_state_dict(self.model.full.state_dict())
        self._optimiser.param_groups[0]["lr"] = self._rate((self.step - start) / (end - start))
        self.model.cage.train()
        self.model.full.train(stage == _FULL)
        self.model.partial.train(stage == _PARTIAL)

        while not fits_in_memory(self._find_gradients):
            self._places = halved(self._places)
        learning = [each for each in self._networks.parameters() if each.grad is not None]
        distributed.sum_over_ranks([each.grad for each in learning if each.grad is not None])
        nn.utils.clip_grad_norm_(learning, _GREATEST_GRADIENT, foreach=True)
        self._optimiser.step()

        self._tally[1] += 1 / distributed.world_size()
        self.step += 1
        if self.step == end or self.step % max(10, self.steps // _ROUNDS) == 0:
            self._end_round(stage)
        if self.step == end:
            self._agree_on_statistics()

    def state(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        distributed.sum_over_ranks([self._tally])
        self._tally *= distributed.is_leader()
        tensors = {**learned_state(self._networks, self._optimiser), "tally": self._tally}
        return tensors, {"step": self.step, "curve": self.curve}

    def restore(self, tensors: dict[str, Tensor], values: dict[str, Any]) -> None:
        restore_learned(self._networks, self._optimiser, tensors)
        self._tally.copy_(tensors["tally"] * distributed.is_leader())
        self.step = values["step"]
        self.curve = [CurvePoint(*point) for point in values["curve"]]

    def _rate(self, done: float) -> float:
        if self.settings.decay == "stairs":
            return self.settings.learning_rate * 0.1 ** ((done >= 0.7) + (done >= 0.9))
        peak = self.settings.learning_rate * _STAGE_RATES[self._stage]
        return peak * min(1, 0.1 + done / _WARM_UP, (1 - done) / 0.7)

    def _find_gradients(self) -> None:
        self._optimiser.zero_grad()
        loss = self._loss(self._stage) / distributed.world_size()
        loss.backward()
        self._tally[0] += loss.detach()

    def _loss(self, stage: int) -> Tensor:
        model, read = self.model, self.settings.points
        random = np.random.default_rng([self.settings.seed, self.step, distributed.rank()])
        complete, partial = self._draw_batch(random)
        with torch.set_grad_enabled(stage == _FULL):
            whole = model.full(complete[:, :read])
        if stage == _FULL:
            poses = self._pose_loss(
                model.full, whole.encoding, complete[:, :read], complete, random
            )
            return poses + losses.segmentation_loss(whole, complete)
        with torch.set_grad_enabled(stage == _PARTIAL):
            part = model.partial(partial)
        if stage == _MATCHING:
            return losses.matching_loss(model, part, whole, partial, complete)
        poses = self._pose_loss(model.partial, part.encoding, partial, complete, random)
        return poses + losses.consistency_loss(part, whole, partial, complete)

    def _pose_loss(
        self,
        branch: Branch,
        encoding: Encoding,
        clouds: Tensor,
        complete: Tensor,
        random: np.random.Generator,
    ) -> Tensor:
        if self.settings.pose == "library":
            return losses.anchored_pose_loss(encoding, self._decoder, complete)
        noisy = clouds + clouds.new_tensor(random.normal(0, losses.NOISE, clouds.shape))
        turns = clouds.new_tensor(Rotation.random(len(clouds), random).as_matrix())
        other = complete[:, self.settings.points :]
        return losses.free_pose_loss(
            encoding, branch.encoder, self._decoder, complete, noisy, other, turns
        )

    def _draw_batch(self, random: np.random.Generator) -> list[Tensor]:
        """This process's (B, 2N, 3) complete and (B, N, 3) partial clouds."""
        settings = self.settings
        epoch, position = divmod(self.step, self._epoch_steps)
        order = np.random.default_rng([settings.seed, epoch]).permutation(len(self.data))
        views = [
            draw_views(self.data.clouds[shape], self.model.sizes, settings.stretch, random)
            for shape in order.take(position * settings.batch_size + self._places, mode="wrap")
        ]
        return [
            torch.from_numpy(np.stack(side)).to(self.device) for side in zip(*views, strict=True)
        ]

    def _end_round(self, stage: int) -> None:
        distributed.sum_over_ranks([self._tally])
        loss = float(self._tally[0] / self._tally[1])
        self._tally.zero_()
        if not np.isfinite(loss):
            raise InputError("Training diverged. Lower the setting matcher_learning_rate.")
        self.curve.append(CurvePoint(self.step, _STAGE_NAMES[stage], loss))

    def _agree_on_statistics(self) -> None:
        """Each process has normalised its own batches. What is frozen must be the same in all."""
        statistics = [each for each in self._networks.buffers() if each.is_floating_point()]
        distributed.sum_over_ranks(statistics)
        for each in statistics:
            each /= distributed.world_size()
