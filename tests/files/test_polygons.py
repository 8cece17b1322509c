import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from shapekin import Shape
from shapekin.files.polygons import outlines, triangulate
from tests.files.samples import polygon_areas

OUTLINES = {
    "dart": [(0, 0), (2, 1), (4, 0), (2, 3)],
    "corner on a cut": [(2, 0), (2, 1), (1, 1), (1, 2), (0, 2), (0, 0)],
    "corners along a side": [(0, 0), (1, 0), (2, 0), (3, 0), (3, 1), (0, 1)],
    "doubled corner": [(0, 0), (2, 0), (2, 0), (1, 1), (2, 2), (0, 2)],
    "comb": [
        (0, 0),
        (5, 0),
        (5, 3),
        (4, 3),
        (4, 1),
        (3, 1),
        (3, 3),
        (2, 3),
        (2, 1),
        (1, 1),
        (0, 3),
    ],
    "bridged hole": [
        (0, 0),
        (4, 0),
        (4, 4),
        (0, 4),
        (0, 0),
        (1, 1),
        (1, 3),
        (3, 3),
        (3, 1),
        (1, 1),
    ],
    "two holes": [
        *[(0, 0), (1, 1), (1, 2), (2, 2), (2, 1), (1, 1), (0, 0), (6, 0), (6, 3)],
        *[(5, 2), (5, 1), (3, 1), (3, 2), (5, 2), (6, 3), (0, 3)],
    ],
}


def check_polygon(outline, seed):
    """In any plane, the triangles cover the polygon once, and join into it again."""
    x, y = np.array(outline, float).T
    area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
    vertices = np.stack([x, y, 0 * x], axis=1)
    if seed:
        vertices = Rotation.random(random_state=seed).apply(vertices) + 100
    corners = np.arange(len(x))
    shape = Shape(vertices, *triangulate(vertices, corners, np.array([len(x)])))
    assert polygon_areas(shape) == pytest.approx([area])
    ring, _ = outlines(shape)
    assert np.roll(ring, -ring.argmin()).tolist() == corners.tolist()


@pytest.mark.parametrize("name", OUTLINES)
def test_awkward_polygons_from_every_corner_and_side(name):
    outline = OUTLINES[name]
    for start in range(len(outline)):
        for seed in range(6):
            check_polygon((outline[start:] + outline[:start])[:: (-1) ** start], seed)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.floats(0.1, 10), min_size=4, max_size=40), st.integers(0, 1000))
def test_stars(radii, seed):
    angles = np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
    check_polygon(np.stack([radii * np.cos(angles), radii * np.sin(angles)], axis=1), seed)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(1, 4), st.integers(1, 4)), min_size=2, max_size=12),
    st.integers(0, 9),
)
def test_skylines_on_a_grid(columns, seed):
    """Many corners lie exactly on possible cuts."""
    bottom = [(x + dx, -down) for x, (down, _) in enumerate(columns) for dx in (0, 1)]
    top = [(x + dx, up) for x, (_, up) in enumerate(columns) for dx in (0, 1)]
    check_polygon(bottom + top[::-1], seed)


def test_a_polygon_that_crosses_itself_still_gets_its_triangles():
    vertices = np.random.default_rng(0).random((30, 3))
    triangles, _ = triangulate(vertices, np.arange(30), np.array([30]))
    assert len(triangles) == 28
    assert np.unique(triangles).tolist() == list(range(30))


def test_outlines_from_triangles_in_any_order():
    shape = Shape(
        np.eye(6, 3), np.array([(0, 1, 2), (4, 5, 0), (2, 3, 4), (0, 2, 4)]), np.zeros(4, int)
    )
    assert outlines(shape)[0].tolist() == [0, 1, 2, 3, 4, 5]
    assert outlines(Shape(shape.vertices, np.arange(6).reshape(2, 3), np.zeros(2, int))) is None
