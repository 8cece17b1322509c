import signal
from typing import get_args

import numpy as np
import pytest
import torch

from shapekin.linear.architecture import Alignment
from shapekin.linear.model import LinearShapes
from shapekin.wire.errors import InputError
from shapekin_training.curriculum import Course, Curriculum
from shapekin_training.objective import Batch, part_chamfer, winning_errors
from shapekin_training.reassignment import copy_cluster, plan_reassignment
from shapekin_training.run import resume_from, run
from shapekin_training.settings import load_settings
from shapekin_training.start import choose_start
from shapekin_training.survey import survey
from shapekin_training.trainer import Trainer
from tests.clouds import cloud_set, generated_clouds, small_settings
from tests.plain_model import dense_chamfer

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


@pytest.fixture(scope="module")
def clouds():
    return generated_clouds(36, 128, ("chair", "mug", "airplane"))


def trained(data, device="cpu", **changes):
    trainer = Trainer(data, small_settings(**changes), torch.device(device))
    assert run(trainer, lambda progress: None)
    return trainer


def same_weights(first, second):
    pairs = zip(first.model.state_dict().values(), second.model.state_dict().values(), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "variant",
    [
        *({"alignment": alignment, "dimensions": 0} for alignment in get_args(Alignment)),
        {"basis": "pointwise"},
        {"field_waves": 0, "shared_field_widths": [16], "own_field_widths": [16]},
    ],
    ids=str,
)
def test_every_variant_learns(clouds, variant, device):
    trainer = trained(cloud_set(clouds), device, stretch=0, **variant)
    assert trainer.model.stage == trainer.model.last_stage
    assert trainer.curve[-1].loss < 0.9 * trainer.curve[0].loss


@pytest.mark.parametrize("device", DEVICES)
def test_a_seed_repeats_and_a_resumed_run_ends_where_an_unbroken_one_does(clouds, tmp_path, device):
    data, checkpoint = cloud_set(clouds), tmp_path / "checkpoint"
    unbroken = trained(data, device)
    assert not same_weights(unbroken, trained(data, device, seed=1))

    def press_ctrl_c(progress):
        if progress.done == 15:
            signal.raise_signal(signal.SIGINT)

    assert not run(Trainer(data, small_settings(), torch.device(device)), press_ctrl_c, checkpoint)
    resumed = Trainer(data, small_settings(), torch.device(device))
    resume_from(resumed, checkpoint)
    assert resumed.step == 15
    run(resumed, lambda progress: None)
    assert same_weights(resumed, unbroken)
    assert resumed.curve == unbroken.curve

    with pytest.raises(InputError, match="other settings"):
        resume_from(Trainer(data, small_settings(seed=1), torch.device(device)), checkpoint)
    with pytest.raises(InputError, match="other shapes"):
        resume_from(
            Trainer(cloud_set(clouds[1:]), small_settings(), torch.device(device)), checkpoint
        )


@pytest.mark.gpu
def test_steps_inside_a_round_never_wait_for_the_card(clouds):
    trainer = Trainer(cloud_set(clouds), small_settings(), torch.device("cuda"))
    for _ in range(21):
        trainer.advance()
    torch.cuda.set_sync_debug_mode("error")
    try:
        for _ in range(8):
            trainer.advance()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert trainer.step == 29


def test_a_card_short_of_memory_gets_smaller_batches(clouds, monkeypatch):
    embed, room = LinearShapes.embed, 5

    def cramped(model, batch):
        if len(batch) > room:
            raise torch.OutOfMemoryError
        return embed(model, batch)

    monkeypatch.setattr(LinearShapes, "embed", cramped)
    trainer = trained(cloud_set(clouds), stretch=0)
    assert trainer.curve[-1].loss < trainer.curve[0].loss
    _, in_parts = survey(trainer, None, lambda progress: None)
    room = 1
    with pytest.raises(InputError, match="too little memory"):
        trained(cloud_set(clouds))
    monkeypatch.undo()
    _, at_once = survey(trainer, None, lambda progress: None)
    torch.testing.assert_close(in_parts.errors, at_once.errors, rtol=0.02, atol=0)


def test_a_backward_pass_that_runs_out_of_memory_leaves_no_gradient_behind(clouds):
    trainer = Trainer(cloud_set(clouds), small_settings(), torch.device("cpu"))
    weight, poisoned = trainer.model.encoder.hidden_weights()[0], []

    def fail_once(weight):
        if not poisoned:
            poisoned.append(weight.grad.fill_(torch.nan))  # as a capture leaves it: never written
            raise torch.OutOfMemoryError

    weight.register_post_accumulate_grad_hook(fail_once)
    assert run(trainer, lambda progress: None)
    assert poisoned and weight.isfinite().all()


@pytest.mark.gpu
@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two cards")
def test_a_card_that_is_not_the_current_one_learns(clouds):
    trainer = trained(cloud_set(clouds), "cuda:1", stretch=0)
    assert trainer.curve[-1].loss < 0.9 * trainer.curve[0].loss


def test_tensorboard_gets_the_curve(clouds, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    trainer = Trainer(cloud_set(clouds), small_settings(steps=20), torch.device("cpu"))
    run(trainer, lambda progress: None, log_dir=tmp_path)
    logged = EventAccumulator(str(tmp_path)).Reload().Scalars("loss")
    assert [event.value for event in logged] == pytest.approx([p.loss for p in trainer.curve])


def test_the_graph_start_gives_each_kind_a_prototype(clouds):
    start = choose_start(cloud_set(clouds), 3, small_settings())
    assert sorted(start.shapes % 3) == [0, 1, 2]
    assert np.mean(start.shapes[start.clusters] % 3 == np.arange(36) % 3) > 0.9


@pytest.mark.parametrize("start", ["graph", "kmeans++"])
def test_starts_differ_even_among_copies_and_are_shared_between_classes(clouds, start):
    data = cloud_set(clouds[[0] * 30 + [1]], ["many"] * 30 + ["one"])
    shapes = choose_start(data, 5, small_settings(start=start)).shapes
    assert len(set(shapes)) == 5
    assert sorted(data.classes[shapes]) == [0, 0, 0, 0, 1]


def test_a_shape_of_a_large_set_leaves_its_first_cluster_only_late_and_for_a_clear_gain(clouds):
    curriculum = Curriculum(load_settings("thorough"), 5000, last_stage=6)
    held, loyal = (curriculum.leaving_handicap(Course(step)) for step in (0, curriculum.steps))
    model = LinearShapes(small_settings(prototypes=2).architecture(2))
    model.stage = 0

    def winner(own_shift, handicap):
        model.prototypes.data[:] = clouds[0] + torch.tensor([own_shift, 0.01])[:, None, None]
        batch = Batch(clouds[:1], None, torch.tensor([[1, handicap]]))
        return int(winning_errors(model, batch, None, 128)[1])

    assert [winner(0.0102, 1), winner(0.0102, loyal)] == [1, 0]
    assert [winner(0.1, loyal), winner(0.1, held)] == [1, 0]


def test_the_papers_curriculum_waits_for_a_plateau_and_warms_up():
    curriculum, course = Curriculum(load_settings("paper"), 640, last_stage=6), Course()
    for loss in [1.0, 0.5, *[0.49999] * 10]:
        curriculum.advance(course)
        assert course.stage == 0
        curriculum.note_round(course, loss)
    curriculum.advance(course)
    assert curriculum.rates(course) == pytest.approx([1e-3, 1e-4])
    course.step += 50 * 10
    assert curriculum.rates(course) == pytest.approx([1e-3, 1e-3])
    assert curriculum.steps == 1000 * 10


def test_a_starved_cluster_is_copied_from_its_own_class_with_its_optimiser_state(clouds):
    random = np.random.default_rng(0)
    wins, classes = np.array([100.0, 5, 50]), np.array([0, 0, 1])
    assert plan_reassignment(wins, wins, classes, 0, random) == [(1, 0)]
    assert plan_reassignment(wins, wins, classes, 1, random) == []

    trainer = trained(cloud_set(clouds), steps=10)
    model, state = trainer.model, trainer.optimiser.state
    copy_cluster(model, trainer.optimiser, 1, 0, random)
    assert (model.prototypes[1] - model.prototypes[0]).std().item() == pytest.approx(0.01, rel=0.2)
    head = model.aligner.weights[0]
    for tensor in (head, state[head]["exp_avg"], state[model.prototypes]["exp_avg_sq"]):
        assert torch.equal(tensor[1], tensor[0])
        assert not torch.equal(tensor[2], tensor[0])


def test_the_part_chamfer_matches_equal_parts_and_else_any_point(clouds):
    x, y = clouds[:2], clouds[2:4]
    halves = (torch.arange(128) % 2 * 40).expand(2, -1)
    by_half = [dense_chamfer(x[:, half::2], y[:, half::2]) for half in (0, 1)]
    torch.testing.assert_close(part_chamfer(x, halves, y, halves), sum(by_half) / 2)
    torch.testing.assert_close(part_chamfer(x, halves + 1, y, halves), dense_chamfer(x, y))
