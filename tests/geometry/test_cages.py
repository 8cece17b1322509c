import numpy as np
import pytest

from shapekin.geometry.cages import DIRECTIONS, FACES, enclosing_cage, mean_value_coordinates

CUBE = np.array(np.meshgrid(*[[-1.0, 1.0]] * 3)).reshape(3, -1).T
BLOB = np.random.default_rng(0).normal(size=(6000, 3))


@pytest.mark.parametrize("points", [CUBE, BLOB, BLOB * [1, 1, 0], BLOB * [1, 0, 0], BLOB[:9] + 4])
def test_the_cage_encloses_every_point_and_carries_affine_maps(points):
    cage = enclosing_cage(points)
    corners = cage[FACES]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    assert (points @ normals.T < (corners[:, 0] * normals).sum(axis=1)).all()

    weights, linear = mean_value_coordinates(points, cage), BLOB[:3]
    assert weights.min() > 0
    np.testing.assert_allclose(weights @ (cage @ linear + 2), points @ linear + 2, atol=1e-4)


def test_the_template_is_the_papers():
    assert (len(DIRECTIONS), len(FACES)) == (42, 80)


def test_points_on_the_cage_follow_their_own_corners_alone():
    shares = np.array([[1, 0, 0], [0.5, 0.5, 0], [0.2, 0.3, 0.5]])
    weights = mean_value_coordinates(shares @ DIRECTIONS[FACES[7]], DIRECTIONS)
    np.testing.assert_allclose(weights[:, FACES[7]], shares, atol=1e-6)


def test_points_outside_are_still_reproduced():
    points = 3 * BLOB[:50]
    weights = mean_value_coordinates(points, DIRECTIONS)
    np.testing.assert_allclose(weights @ DIRECTIONS, points, atol=1e-2)
