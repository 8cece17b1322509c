"""Meshes as artists have them."""

from dataclasses import replace

import numpy as np
import pytest

from shapekin.evaluation.disturbances import disturbed
from shapekin.generators.remeshing import remesh
from shapekin.generators.solids import assemble, ellipse, lathe, rectangle
from shapekin.geometry.sampling import sample_surface
from shapekin.geometry.welding import piece_numbers
from shapekin.wire.errors import InputError
from shapekin.wire.shape import Labels, Shape
from tests.parts.scoring import accuracy, agreement


@pytest.mark.parametrize("change", ["turned", "scaled", "unwelded", "flipped"])
def test_pose_unit_seams_and_winding_do_not_matter(chair_library, chairs, change):
    cases = [(disturbed(s, change, n), labels) for n, (s, labels) in enumerate(chairs[24:27])]
    assert accuracy(chair_library, cases) > 0.95


def test_loose_solids_teach_one_skin_and_a_cloud(chair_library, chairs):
    shape, labels = chairs[25]
    samples = sample_surface(shape, 3000)
    cloud = Shape(samples.points), Labels(labels.names, labels.indices[samples.elements])
    assert accuracy(chair_library, [remesh(shape, labels)]) > 0.9
    assert accuracy(chair_library, [cloud]) > 0.88


def test_overlapping_pieces_stay_whole(chair_library, chairs):
    shape = chairs[25][0]
    parts = chair_library.segment(shape).labels.indices[shape.triangle_polygons]
    pieces = piece_numbers(shape)
    assert len(set(zip(pieces, parts, strict=True))) == pieces.max() + 1


def test_holes_doubled_faces_and_stray_vertices_do_no_harm(chair_library, chairs):
    shape, labels = chairs[25]
    kept = np.flatnonzero(np.random.default_rng(0).random(len(shape.triangles)) > 0.03)
    kept = np.concatenate([kept, kept[::3]])
    triangles = np.vstack([shape.triangles[kept], [[0, 0, 1]]])
    damaged = Shape(np.vstack([shape.vertices, [[900, 0, 0]]]), triangles)
    truth = Labels(labels.names, np.append(labels.indices[shape.triangle_polygons[kept]], 0))
    found = chair_library.segment(damaged)
    assert agreement(damaged, found.labels, truth) > 0.95
    assert np.allclose(found.weights.sum(axis=1), 1)


@pytest.mark.parametrize(
    "shape",
    [
        Shape(np.eye(3), np.array([[0, 1, 2]])),
        Shape(np.eye(3)[:2]),
        Shape(np.linspace((0, 0, 0), (1, 0, 0), 50)),
        assemble({"box": [lathe(rectangle(1, 1, 0, 1), (1, 1), (0, 1))]}, "box")[0],
    ],
    ids=["triangle", "two points", "line", "cube"],
)
def test_the_simplest_shapes_get_an_answer_that_is_flagged(chair_library, shape):
    found = chair_library.segment(shape)
    assert len(found.labels.indices) == shape.element_count and found.labels.indices.min() >= 0
    assert found.poor_fit and 0 <= found.confidence <= 1


def test_a_mesh_without_area_is_refused(chair_library):
    with pytest.raises(InputError, match="no measurable"):
        chair_library.segment(Shape(np.zeros((3, 3)), np.array([[0, 1, 2]])))


def post(rings, radius=0.5):
    """A plain column, and the height of each polygon's middle. Nothing in its form is a border."""
    solid = lathe(
        ellipse(2 * radius, sides=16), np.linspace(1, 0.7, rings), np.linspace(0, 2, rings)
    )
    shape = assemble({"post": [solid]}, f"post {rings} {radius}")[0]
    sums = np.bincount(shape.triangle_polygons, shape.vertices[shape.triangles, 2].mean(axis=1))
    return shape, sums / np.bincount(shape.triangle_polygons)


def halves(heights, border):
    return Labels(("foot", "top"), (heights > border).astype(int))


@pytest.fixture(scope="module")
def post_library(taught):
    posts = [post(41, 0.48), post(41, 0.52)]
    return taught(
        [(s, halves(h, border)) for (s, h), border in zip(posts, (0.8, 1.2), strict=True)]
    )


@pytest.mark.parametrize("border", [0.9, 1.1])
@pytest.mark.parametrize("hint", ["materials", "sharp_edges"])
def test_a_border_goes_where_the_artist_hinted(post_library, hint, border):
    shape, heights = post(41)
    ring = np.flatnonzero(np.isclose(shape.vertices[:, 2], border))
    hints = {
        "materials": (heights > border).astype(int),
        "sharp_edges": np.c_[ring, np.roll(ring, 1)],
    }
    found = post_library.segment(replace(shape, **{hint: hints[hint]}))
    assert found.labels.to_text() == halves(heights, border).to_text()


def test_polygons_across_a_border_are_reported_with_where_it_runs(post_library):
    shape = post(2)[0]
    found = post_library.segment(replace(shape, vertices=10 * shape.vertices + 5))
    assert found.straddling.tolist() == np.unique(found.spots.polygons).tolist() == list(range(16))
    above = found.spots.parts == found.labels.names.index("top")
    heights = found.spots.points[:, 2]
    assert 5 < heights[~above].min() < 11 < heights[above].min()
    assert heights[~above].max() < 19 < heights[above].max() < 25
