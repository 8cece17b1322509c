"""Names and pivots of exported parts."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from shapekin.wire.pieces import nodes_of, wheel_of


def prism(sides, radius=1.0, length=0.5):
    """(T, 3, 3) loose triangles of a closed prism along X."""
    angles = np.arange(sides) * 2 * np.pi / sides
    ring = radius * np.column_stack([0 * angles, np.cos(angles), np.sin(angles)])
    end = np.array([length / 2, 0, 0])
    a, b, c, d = (np.roll(ring, step, 0) + side * end for side in (-1, 1) for step in (0, 1))
    faces = [(a, b, c), (b, d, c), (b, a, 0 * a - end), (c, d, 0 * a + end)]
    return np.concatenate([np.stack(each, axis=1) for each in faces])


def indexed(corners):
    return corners.reshape(-1, 3), np.arange(corners.size // 3).reshape(-1, 3)


@pytest.mark.parametrize("sides", [7, 8, 13, 32, 1500])
def test_a_wheels_centre_and_axle_are_found_in_any_pose(sides):
    turn = Rotation.random(random_state=sides).as_matrix()
    wheel = wheel_of(*indexed(prism(sides) @ turn.T + (3, -2, 5)))
    assert np.allclose(wheel.centre, (3, -2, 5), atol=0.02)
    assert abs(wheel.axle @ turn[:, 0]) > 0.999


def test_boxes_and_poles_are_no_wheels():
    assert wheel_of(*indexed(prism(4))) is None
    assert wheel_of(*indexed(prism(16, radius=0.1, length=2))) is None


def test_every_triangle_has_one_node_and_no_name_is_used_twice():
    tyres = [prism(16) + np.array(place) for place in ((2, 3, 0), (-2, 3, 0), (2, -3, 0))]
    hub, stray = prism(16, 0.4, 0.6) + np.array((2, 3, 0)), prism(4, 0.1, 1) + np.array((0, 3, 0))
    solids = [prism(4, 3, 3), *tyres, hub, stray, prism(4, 0.5, 2), prism(4, 0.2, 1)]
    parts = np.repeat([0, 1, 1, 1, 1, 1, 2, -1], [len(each) for each in solids])

    nodes = nodes_of(*indexed(np.concatenate(solids)), parts, ("body", "wheel", "wheel_2"))

    names = ["body", "wheel_1", "wheel_2_", "wheel_3", "wheel_2", "unlabelled"]
    assert [node.name for node in nodes] == names
    assert sorted(np.concatenate([node.triangles for node in nodes])) == list(range(len(parts)))
    assert np.allclose([node.pivot for node in nodes[1:4]], [(2, -3, 0), (-2, 3, 0), (2, 3, 0)])
