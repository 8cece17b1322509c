import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from shapekin.generators import KINDS, generate
from shapekin.generators.remeshing import remesh
from shapekin.geometry.sampling import sample_surface, triangle_areas
from shapekin.wire.errors import InputError

REQUIRED_AND_OPTIONAL_PARTS = {
    "chair": ({"seat", "back", "legs"}, {"arms"}),
    "table": ({"top", "legs"}, set()),
    "seating": ({"seat", "legs"}, {"back", "arms"}),
    "mug": ({"body"}, {"handle", "stem"}),
    "airplane": ({"body", "wings", "stabilizers", "fin"}, {"engines"}),
}
LONGEST_SIDE_IN_METRES = {
    "chair": (0.5, 1.6),
    "seating": (0.25, 2.7),
    "table": (0.3, 3.3),
    "mug": (0.05, 0.3),
    "airplane": (6, 90),
}
any_shape = given(st.sampled_from(KINDS), st.integers(0, 10**6))


def edges_of(shape):
    return shape.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)


def assert_closed_and_facing_out(shape):
    edges = edges_of(shape)
    assert sorted(edges.tolist()) == sorted(edges[:, ::-1].tolist())
    assert np.linalg.det(shape.vertices[shape.triangles]).sum() > 0


def centre_of(part, shape, labels):
    chosen = labels.indices[shape.triangle_polygons] == labels.names.index(part)
    return shape.vertices[shape.triangles[chosen]].mean(axis=(0, 1))


@any_shape
@settings(max_examples=60, derandomize=True, deadline=None)
def test_every_seed_gives_a_sound_labelled_mesh_of_real_size(kind, seed):
    shape, labels = generate(kind, seed)
    required, optional = REQUIRED_AND_OPTIONAL_PARTS[kind]
    assert required <= set(labels.to_text()) == set(labels.names) <= required | optional
    assert len(labels.indices) == shape.element_count < 4000
    assert triangle_areas(shape).min() > 0
    assert shape.vertices[:, 2].min() == 0
    shortest, longest = LONGEST_SIDE_IN_METRES[kind]
    assert shortest < np.ptp(shape.vertices, axis=0).max() < longest
    assert_closed_and_facing_out(shape)


@pytest.mark.parametrize(
    ("kind", "first", "second", "axis"),
    [
        ("chair", "seat", "back", 1),
        ("chair", "legs", "seat", 2),
        ("table", "legs", "top", 2),
        ("airplane", "wings", "fin", 1),
        ("airplane", "body", "fin", 2),
    ],
)
def test_shapes_stand_upright_and_face_the_front_view(kind, first, second, axis):
    for seed in range(10):
        made = generate(kind, seed)
        assert centre_of(first, *made)[axis] < centre_of(second, *made)[axis]


@pytest.mark.parametrize("kind", KINDS)
def test_the_seed_decides_the_shape_and_seeds_vary_its_structure(kind):
    made = [generate(kind, seed) for seed in range(20)]
    assert np.array_equal(generate(kind, 3)[0].vertices, made[3][0].vertices)
    assert len({shape.source for shape, _ in made}) == 20
    assert len({shape.element_count for shape, _ in made}) >= 5
    for part in REQUIRED_AND_OPTIONAL_PARTS[kind][1]:
        assert {part in labels.names for _, labels in made} == {True, False}


def test_an_unknown_kind_lists_the_known_ones():
    with pytest.raises(InputError, match="chair, table, mug, airplane"):
        generate("sofa", 0)


@any_shape
@settings(max_examples=8, derandomize=True, deadline=None)
def test_remeshing_gives_one_skin_that_keeps_the_shape_and_its_parts(kind, seed):
    shape, labels = generate(kind, seed)
    skin, skin_labels = remesh(shape, labels)
    assert_closed_and_facing_out(skin)
    edges = edges_of(skin)
    assert connected_components(coo_array((np.ones(len(edges)), tuple(edges.T))))[0] == 1

    before, after = sample_surface(shape, 20_000), sample_surface(skin, 1000)
    distances, nearest = KDTree(before.points).query(after.points)
    assert distances.max() < 0.05 * np.ptp(shape.vertices, axis=0).max()
    assert (
        np.mean(skin_labels.indices[after.elements] == labels.indices[before.elements[nearest]])
        > 0.95
    )
