import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from shapekin.parts.partners import settle


@pytest.mark.parametrize("handedness", [1, -1])
@pytest.mark.parametrize("sides", [(1, 1, 1), (1, 0.1, 0.05), (1, 1, 0)], ids=str)
def test_a_step_with_known_partners_finds_the_turn_exactly(handedness, sides):
    points = np.float32(np.random.default_rng(0).normal(size=(1, 64, 3)) * sides)
    penalties = np.float32(1e3 * (1 - np.eye(64)))[None]
    half_turns = Rotation.from_rotvec(np.pi * np.eye(3)).as_matrix()
    for wanted in handedness * np.r_[Rotation.random(8, 0).as_matrix(), half_turns]:
        target = np.ascontiguousarray(wanted @ points[0].T + 0.5, np.float32)
        turns = handedness * np.eye(3)[None]
        costs = settle(points, target, penalties, turns, 2)
        assert turns[0] == pytest.approx(wanted, abs=1e-3)
        assert costs[0, 0] < 1e-6
