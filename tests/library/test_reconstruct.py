from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from shapekin import Library, Shape
from shapekin.geometry.sampling import sample_surface


@pytest.fixture(scope="module")
def library(taught_library_path):
    return Library(taught_library_path, "cpu")


def mean_gap(points, shape):
    """As a share of the shape's size."""
    gaps = KDTree(sample_surface(shape, 20_000).points).query(points)[0]
    return gaps.mean() / np.ptp(shape.vertices, axis=0).max()


def test_refinement_improves_on_the_networks(library, chairs):
    for shape, _ in chairs[24:]:
        refined, plain = library.reconstruct(shape), library.reconstruct(shape, refine=False)
        assert refined.error < plain.error
        assert mean_gap(refined.points, shape) < 0.02


def test_the_answer_is_its_prototype_at_its_coefficients_and_transform(library, chairs):
    answer = library.reconstruct(chairs[24][0], refine=False)
    prototype = library.prototypes()[answer.prototype]
    points = prototype.points + np.tensordot(answer.coefficients, prototype.basis, 1)
    placed = points @ answer.transform[:3, :3].T + answer.transform[:3, 3]
    np.testing.assert_allclose(placed, answer.points, atol=1e-4)


def test_pose_unit_and_place_hardly_matter(library, chairs):
    ratios = []
    for seed, (shape, _) in enumerate(chairs[24:]):
        vertices = Rotation.random(random_state=seed).apply(shape.vertices) * 1000 + 5e6
        moved = replace(shape, vertices=vertices)
        answer = library.reconstruct(moved)
        assert mean_gap(answer.points, moved) < 0.03
        ratios.append(answer.error / library.reconstruct(shape).error)
    assert np.median(ratios) < 1.1


def test_a_stranger_is_flagged_and_kin_are_not(library, chairs):
    ball = np.random.default_rng(0).normal(size=(3000, 3))
    assert library.reconstruct(Shape(ball / np.linalg.norm(ball, axis=1)[:, None])).poor_fit
    assert sum(library.reconstruct(shape).poor_fit for shape, _ in chairs[24:]) <= 1


@pytest.mark.parametrize("vertices", [np.eye(3), [[0, 0, 0], [1, 0, 0]]], ids=["flat", "line"])
def test_degenerate_clouds_get_a_finite_answer(library, vertices):
    assert np.isfinite(library.reconstruct(Shape(vertices)).points).all()


def test_sliders_keep_a_symmetric_shape_symmetric(library, chairs):
    shape, flip = chairs[25][0], np.array([-1, 1, 1])
    gaps, twins = KDTree(shape.vertices).query(shape.vertices * flip)
    moves = library.sliders(shape).displacements
    np.testing.assert_allclose(
        (moves[:, twins] * flip)[:, gaps < 1e-9], moves[:, gaps < 1e-9], atol=1e-5
    )
    assert np.mean(gaps < 1e-9) > 0.5


def test_sliders_move_a_mesh_without_tearing_or_folding_it(library, chairs):
    shape = chairs[25][0]
    loose = shape.vertices[shape.triangles].reshape(-1, 3)
    unwelded = Shape(loose, np.arange(len(loose)).reshape(-1, 3))
    sliders = library.sliders(unwelded)
    assert (sliders.ranges[:, 0] <= 0).all() and (sliders.ranges[:, 1] >= 0).all()
    edges = np.diff(loose.reshape(-1, 3, 3), axis=1)
    moves = sliders.displacements * np.abs(sliders.ranges).max(axis=1)[:, None, None]
    assert np.abs(moves).max() > 0.005 * np.ptp(loose)
    for move in moves:
        changes = np.diff(move.reshape(-1, 3, 3), axis=1)
        assert (np.linalg.norm(changes, axis=2) <= 0.6 * np.linalg.norm(edges, axis=2) + 1e-6).all()
        welded = np.empty_like(shape.vertices)
        welded[shape.triangles.ravel()] = move
        np.testing.assert_allclose(welded[shape.triangles.ravel()], move, atol=1e-6)


def test_sliders_tell_the_members_proportions_and_know_a_flattened_shape(library, chairs):
    shape = chairs[25][0]
    usual = library.sliders(shape)
    flat = library.sliders(Shape(shape.vertices * (1, 0.03, 1), shape.triangles))
    assert (usual.stretches[:, 0] <= 1).all() and (usual.stretches[:, 1] >= 1).all()
    assert (np.ptp(usual.stretches, axis=1) > 0.02).all()
    assert flat.fit < 0.5 < usual.fit
