"""The paths of a graphics card, taken on torch's meta device and with a mock of torch.cuda."""

import gc
from dataclasses import replace
from unittest.mock import MagicMock, call

import pytest
import torch
from torch.optim.adam import Adam
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from shapekin.linear.fitter import Fitter
from shapekin.linear.gauge import Gauge
from shapekin_training import distributed
from shapekin_training.graphs import GraphedStep
from shapekin_training.matcher.settings import PRESETS
from shapekin_training.matcher.trainer import MatcherTrainer
from shapekin_training.trainer import Trainer
from tests.clouds import cloud_set, small_settings

META, SECOND_CARD = torch.device("meta"), torch.device("cuda", 1)


class Card(TorchDispatchMode):
    """Refuses to mix devices as a card does, and counts the copies between them."""

    copies = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [each for each in tree_leaves((args, kwargs)) if torch.is_tensor(each)]
        if function is torch.ops.aten._to_copy.default:
            goal = kwargs.get("device", args[0].device)
            self.copies += goal != args[0].device
            if args[0].is_meta and goal.type == "cpu":
                return torch.rand(args[0].shape)
        elif any(each.is_meta for each in tensors):
            assert all(each.is_meta or not each.ndim for each in tensors), function
        return function(*args, **kwargs)


@pytest.fixture(scope="module")
def data():
    return cloud_set(torch.rand(8, 128, 3, generator=torch.Generator().manual_seed(0)))


@pytest.mark.parametrize(
    "variant", [{}, {"alignment": "rigid", "basis": "pointwise", "supervision": "parts"}], ids=str
)
def test_a_step_and_a_fit_stay_on_the_device(data, variant, monkeypatch):
    monkeypatch.setattr(Adam, "step", lambda self: None)  # the fused one knows no meta device
    trainer = Trainer(data, small_settings(start="kmeans++", **variant), META)
    trainer.model.stage = trainer.model.last_stage
    gauge = Gauge(torch.zeros(3, 3, 4), torch.zeros(3, 2), torch.zeros(3, 2, 2))
    with Card() as card:  # Reading a value back raises on the meta device.
        trainer._descend()
    assert not card.copies
    fitter = Fitter(trainer.model, gauge)
    with Card() as card:
        fits = fitter.fit(
            trainer._batch.clouds, refined=True, allowed=trainer._batch.handicaps.isfinite()
        )
    assert fits.errors.is_meta and not card.copies


@pytest.mark.parametrize(("stage", "pose"), [(1, "library"), (0, "free"), (2, "library")])
def test_the_matchers_losses_stay_on_the_device(data, stage, pose):
    settings = replace(PRESETS["quick"], points=32, batch_size=2, pose=pose)
    trainer = MatcherTrainer(data, settings, META)
    with Card():
        trainer._loss(stage).backward()
    assert any(each.grad is not None for each in trainer.model.parameters())


def test_a_graph_is_captured_on_its_own_card_with_no_collection(monkeypatch):
    cuda, collecting = MagicMock(), []
    monkeypatch.setattr(torch, "cuda", cuda)
    step = GraphedStep(lambda: collecting.append(gc.isenabled()), SECOND_CARD)
    for _ in range(6):
        step()
    assert cuda.Stream.call_args_list == [call(SECOND_CARD)]
    assert cuda.device.call_args_list == 6 * [call(SECOND_CARD)]
    assert collecting == [True, True, True, False] and gc.isenabled()
    assert cuda.CUDAGraph.return_value.replay.call_count == 3


def test_a_process_takes_its_card_before_it_joins_the_others(monkeypatch):
    calls = MagicMock()
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setattr(torch.cuda, "set_device", calls.take)
    monkeypatch.setattr(torch.distributed, "init_process_group", calls.join)
    monkeypatch.setattr(torch.distributed, "destroy_process_group", calls.leave)
    with distributed.process_group(SECOND_CARD):
        assert [each[:2] for each in calls.mock_calls] == [
            ("take", (SECOND_CARD,)),
            ("join", ("nccl",)),
        ]
