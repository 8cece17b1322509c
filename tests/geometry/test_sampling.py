import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from shapekin import Shape
from shapekin.geometry.frames import frame_of
from shapekin.geometry.sampling import sample_surface, spread_order
from shapekin.wire.errors import InputError

CORNERS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [-3, 0, 0]])


def test_samples_follow_the_area_and_lie_on_their_triangles():
    samples = sample_surface(Shape(CORNERS, [[0, 1, 1], [0, 1, 2], [0, 2, 3]]), 4000)
    assert np.bincount(samples.elements).tolist() == [0, 1000, 3000]
    centre = samples.points[samples.triangles == 2].mean(axis=0)
    np.testing.assert_allclose(centre, [-1, 1 / 3, 0], atol=0.04)


def test_a_cloud_gives_every_point_before_it_repeats_one():
    assert np.bincount(sample_surface(Shape(CORNERS), 8).elements).tolist() == [2, 2, 2, 2]


def test_a_mesh_without_area_is_refused():
    with pytest.raises(InputError, match="wire has no measurable area"):
        sample_surface(Shape(CORNERS, [[0, 1, 3]], source="wire"), 8)


def test_the_spread_order_is_a_permutation_whose_start_is_even():
    points = np.random.default_rng(0).random((250, 3)).repeat(2, axis=0)
    order = spread_order(points)
    assert sorted(order) == list(range(500))
    assert pdist(points[order[:20]]).min() > 0.3


@pytest.mark.parametrize("seed", range(5))
def test_a_frame_fills_the_cube_and_leads_back(seed):
    points = np.random.default_rng(seed).normal(1e6, 10.0**-seed, (50, 3))
    frame = frame_of(points, Rotation.random(random_state=seed).as_matrix())
    inside = frame.inward(points)
    assert np.abs(inside).max() == pytest.approx(1)
    np.testing.assert_allclose(frame.outward(inside), points, rtol=1e-15)
    matrix = frame.outward_matrix()
    np.testing.assert_allclose(inside @ matrix[:3, :3].T + matrix[:3, 3], points, rtol=1e-15)
