from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from shapekin.geometry.orientation import CUBE_TURNS, Habit, outline_of
from shapekin.linear.sample import sample_of
from shapekin.parts.examples import example_arrays, example_from
from shapekin.parts.kin import Kin
from shapekin.parts.segmenter import Target


@pytest.fixture(scope="module")
def kin(chairs):
    return Kin([outline_of(sample_of(shape, 1024).cloud) for shape, _ in chairs[:24]], Habit())


@pytest.fixture(scope="module")
def examples(chairs):
    return [
        example_from(shape.source, labels.names, example_arrays(shape, labels, as_cloud=False))
        for shape, labels in chairs[:3]
    ]


@pytest.mark.parametrize("seed", range(3))
def test_the_members_tell_how_a_new_shape_was_turned(kin, examples, chairs, seed):
    shape, turn, frame = chairs[24 + seed][0], Rotation.random(None, seed), CUBE_TURNS[7]
    target = Target(replace(shape, vertices=turn.apply(shape.vertices))).description
    advice = kin.advise(target, examples, [frame] * 3)
    wanted = turn.as_matrix() @ frame.T
    assert advice.turn == pytest.approx(wanted, abs=0.2)
    assert np.array_equal(CUBE_TURNS[advice.costs(wanted @ CUBE_TURNS).argmin()], np.eye(3))


def test_they_say_nothing_if_the_examples_own_poses_contradict_them(kin, examples, chairs):
    assert kin.advise(Target(chairs[24][0]).description, examples, CUBE_TURNS[:3]) is None
