from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from shapekin.generators import generate
from shapekin.geometry.resting import floor_side, settled
from shapekin.wire.shape import Shape

DOWN = np.array([0.0, 0, -1])
NUDGE = Rotation.from_rotvec([2, -3, 2], degrees=True).as_matrix()


def test_the_floor_is_where_most_shapes_can_rest(chairs):
    y_up = Rotation.from_euler("x", -90, degrees=True).as_matrix()
    shapes = [shape for shape, _ in chairs[:6]]
    assert floor_side((shape, np.eye(3)) for shape in shapes).tolist() == [0, 0, -1]
    assert floor_side((shape, y_up) for shape in shapes).tolist() == [0, -1, 0]
    ball = np.random.default_rng(0).normal(size=(2000, 3))
    assert floor_side([(Shape(ball / np.linalg.norm(ball, axis=1)[:, None]), np.eye(3))]) is None


@pytest.mark.parametrize("seed", range(4))
def test_a_chair_that_is_some_degrees_off_is_set_down_exactly(chairs, seed):
    shape, turn = chairs[seed][0], Rotation.random(random_state=seed).as_matrix()
    tumbled = replace(shape, vertices=shape.vertices @ turn.T + 50)
    np.testing.assert_allclose(settled(tumbled, NUDGE @ turn.T, DOWN) @ turn, np.eye(3), atol=5e-3)


def test_without_a_floor_flat_faces_are_levelled():
    table = generate("table", 0)[0]
    assert settled(table, NUDGE, None)[2, 2] > 1 - 1e-6


@pytest.mark.parametrize("floor", [DOWN, None])
@pytest.mark.parametrize("triangles", [[], [[0, 1, 2]]])
def test_a_flat_shape_gets_a_rotation(floor, triangles):
    shape = Shape(np.array([[0.0, 0, 0], [1, 0, 0], [0, 1, 0]]), np.array(triangles, int))
    assert np.linalg.det(settled(shape, NUDGE, floor)) == pytest.approx(1)
