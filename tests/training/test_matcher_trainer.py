from dataclasses import replace

import numpy as np
import pytest
import torch

from shapekin.wire.errors import InputError
from shapekin_training.matcher import trainer as trainers
from shapekin_training.matcher.settings import PRESETS, load_matcher_plan
from shapekin_training.matcher.trainer import MatcherTrainer
from shapekin_training.matcher.views import seen_by_camera
from shapekin_training.run import resume_from, run, save_checkpoint
from tests.clouds import cloud_set, generated_clouds

CPU = torch.device("cpu")
SMALL = replace(PRESETS["quick"], points=32, batch_size=4, steps=8)


@pytest.fixture(scope="module")
def data():
    return cloud_set(generated_clouds(4, 256))


def weights(module):
    return torch.cat([value.flatten().float() for value in module.state_dict().values()])


@pytest.mark.parametrize("stop", [2, 3, 7])
def test_a_resumed_run_ends_exactly_as_an_unbroken_one(data, stop, tmp_path):
    whole, resumed = (MatcherTrainer(data, SMALL, CPU) for _ in range(2))
    for _ in range(stop):
        whole.advance()
    save_checkpoint(whole, tmp_path / "checkpoint")
    resume_from(resumed, tmp_path / "checkpoint")
    assert run(whole, id) and run(resumed, id)
    assert torch.equal(weights(whole.model), weights(resumed.model))
    assert whole.curve == resumed.curve


@pytest.mark.parametrize(
    "settings", [SMALL, replace(PRESETS["paper"], points=48, batch_size=2, steps=4)]
)
def test_each_stage_trains_its_own_networks_and_freezes_the_rest(data, settings):
    trainer = MatcherTrainer(data, settings, CPU)
    model = trainer.model
    networks = {"cage": model.cage}
    for side in ("full", "partial"):
        networks |= {f"{side} {name}": each for name, each in getattr(model, side).named_children()}
    changed = {}
    while trainer.step < trainer.steps:
        stage, before = trainer.stage_name, {name: weights(each) for name, each in networks.items()}
        trainer.advance()
        changed[stage] = {n for n, each in networks.items() if not weights(each).equal(before[n])}
    assert list(changed.values()) == [
        {"full encoder", "full regions"},
        {"partial encoder", "partial regions"},
        {"full tokens", "partial tokens", "cage"},
    ]


@pytest.mark.parametrize("room", [2, 1])
def test_a_batch_that_does_not_fit_is_halved(data, monkeypatch, room):
    loss = trainers.losses.segmentation_loss

    def cramped(reading, complete):
        if len(complete) > room:
            raise torch.OutOfMemoryError
        return loss(reading, complete)

    monkeypatch.setattr(trainers.losses, "segmentation_loss", cramped)
    trainer = MatcherTrainer(data, SMALL, CPU)
    if room == 2:
        assert run(trainer, id)
    else:
        with pytest.raises(InputError, match="too little memory"):
            run(trainer, id)


def test_a_camera_sees_the_near_side_of_a_ball():
    random = np.random.default_rng(0)
    ball = random.normal(size=(2000, 3))
    ball /= np.linalg.norm(ball, axis=1, keepdims=True)
    seen = ball[seen_by_camera(ball, random)]
    assert 0.25 < len(seen) / len(ball) < 0.65
    assert np.linalg.norm(seen.mean(axis=0)) > 0.35


def test_the_plan_follows_the_arguments(tmp_path):
    assert load_matcher_plan(steps=5, matcher=None) == "keep"
    assert load_matcher_plan(matcher=False, matcher_steps=50) == "drop"
    assert load_matcher_plan("paper", matcher=True) == PRESETS["paper"]
    (tmp_path / "s.toml").write_text('matcher_preset = "thorough"\nmatcher_regions = 6\nseed = 3')
    expected = replace(PRESETS["thorough"], regions=6, seed=3)
    assert load_matcher_plan(file=tmp_path / "s.toml") == expected


@pytest.mark.parametrize(
    "bad",
    [
        {"matcher": "yes"},
        {"matcher_step": 9},
        {"matcher_preset": "best"},
        {"matcher_points": 16, "matcher_neighbours": 20},
        {"matcher_head_widths": []},
    ],
)
def test_bad_settings_are_refused_by_name(bad):
    with pytest.raises(InputError, match="matcher"):
        load_matcher_plan(**bad)
