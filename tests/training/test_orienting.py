import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from shapekin.geometry.orientation import Habit
from shapekin_training.orienting import orient
from tests.clouds import cloud_set, generated_clouds

COUNT = 30
RANDOM = np.random.default_rng(0)
POSES = {
    "aligned": (Rotation.identity(COUNT), Habit()),
    "strays": (Rotation.from_rotvec((np.arange(COUNT) < 2)[:, None] * [[1.0, 2, 0]]), Habit()),
    "headings": (
        Rotation.from_rotvec(RANDOM.uniform(0, 7, (COUNT, 1)) * [0, 0, 1]),
        Habit(False, 2),
    ),
    "any": (Rotation.random(COUNT, random_state=0), Habit(False)),
}


def test_an_aligned_collection_of_several_kinds_is_left_as_it_is():
    data = cloud_set(generated_clouds(24, 512))
    assert orient(data, 0, lambda progress: None).habit.aligned
    assert np.allclose(data.rotations, np.eye(3))


@pytest.mark.parametrize("poses", POSES)
def test_a_collection_ends_up_standing_one_way(poses):
    rotations, habit = POSES[poses]
    upright = generated_clouds(COUNT, 512, ("chair",))
    data = cloud_set(upright @ torch.from_numpy(rotations.as_matrix()).float().mT)
    assert orient(data, 0, lambda progress: None).habit == habit

    pairs = zip(data.clouds, upright.numpy(), strict=True)
    turns = Rotation.concatenate([Rotation.align_vectors(*pair)[0] for pair in pairs])
    assert np.mean((turns * turns.mean().inv()).magnitude() < np.radians(20)) >= 0.9
    if habit.aligned:
        assert np.median(turns.magnitude()) < 1e-3
    if habit.up_axis:
        assert turns.mean().apply([0, 0, 1])[2] > 0.99
