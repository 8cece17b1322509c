import numpy as np
import pytest

from shapekin.evaluation.disturbances import disturbed
from shapekin.generators.solids import assemble, lathe, rectangle
from shapekin.geometry.rays import ray_lengths
from shapekin.geometry.welding import measure_triangles, piece_numbers, shared_edges, subdivide

HALVES = np.array([1, 0.5, 0.25])
BOX = lathe(rectangle(2, 1, 0, 1), (1, 1), (0, 0.5))


@pytest.fixture
def box():
    shape = assemble({"box": [BOX]}, "box")[0]
    return (shape.vertices - (0, 0, 0.25)).astype(np.float32), shape.triangles


def test_subdividing_keeps_each_triangles_area_and_opens_no_cracks(box):
    vertices, triangles, parents = subdivide(*box, longest=0.2, budget=10**6)
    _, _, areas, sides = measure_triangles(vertices, triangles)
    assert sides.max() <= 0.2
    assert np.allclose(np.bincount(parents, areas), measure_triangles(*box)[2])
    assert (shared_edges(triangles).windings == 1).sum() == 1.5 * len(triangles)
    assert len(subdivide(*box, longest=0.001, budget=2000)[1]) < 4000


def test_rays_from_inside_a_box_end_on_its_walls(box):
    random = np.random.default_rng(0)
    origins, directions = random.uniform(-0.9, 0.9, (500, 3)) * HALVES, random.normal(size=(500, 3))
    directions[:3] = np.eye(3)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    expected = ((HALVES - np.sign(directions) * origins) / (np.abs(directions) + 1e-30)).min(axis=1)
    mesh = subdivide(*box, longest=0.2, budget=10**6)[:2]
    assert np.allclose(ray_lengths(*mesh, origins, directions), expected, atol=1e-4)
    assert np.isinf(ray_lengths(*mesh, np.array([[0, 0, 0.26]]), np.array([[0, 0.6, 0.8]])))


def test_seams_do_not_divide_a_piece():
    shape, labels = assemble({"low": [BOX], "high": [BOX.moved(0.1, 0.1, 0.3)]}, "boxes")
    pieces = piece_numbers(disturbed(shape, "unwelded", 0))
    assert len(set(zip(pieces, labels.indices[shape.triangle_polygons], strict=True))) == 2
    assert pieces.max() == 1
