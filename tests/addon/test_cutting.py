"""Cut at Borders."""

import bmesh
import bpy
import numpy as np
import pytest
from mathutils import Matrix

from tests.addon import cars, scenes

ops = bpy.ops.shapekin


def add_plain_chair():
    """Single faces of its posts run from the floor to the top of the back."""
    boxes = [(0, -0.02, 0.44, 0.4, 0.42, 0.48), (0, 0.2, 0.36, 0.03, 0.7, 0.9)]
    boxes += [
        (x, y, 0.04, 0.04, 0, top) for x in (-0.2, 0.2) for y, top in ((-0.2, 0.42), (0.2, 0.9))
    ]
    editable = bmesh.new()
    editable.loops.layers.uv.new("UVMap")
    for x, y, width, depth, low, high in boxes:
        box = Matrix.LocRotScale((x, y, (low + high) / 2), None, (width, depth, high - low))
        bmesh.ops.create_cube(editable, size=1, matrix=box)
    for loop in (loop for face in editable.faces for loop in face.loops):
        loop[editable.loops.layers.uv[0]].uv = loop.vert.co.xz
    obj = scenes.add_object("Plain", bpy.data.meshes.new("Plain"))
    editable.to_mesh(obj.data)
    editable.free()
    scenes.select(obj)
    return obj


def test_long_faces_are_cut_on_a_copy_that_keeps_its_surface(addon, taught):
    chair = add_plain_chair()
    chair.data.normals_split_custom_set_from_vertices([(0.6, 0, 0.8)] * len(chair.data.vertices))
    chair.location, chair.scale = (2, 0, 0), (-1, 1, 1)
    ops.segment()
    before, contents = cars.triangles_of(chair), scenes.contents()[2]["Plain"]

    ops.cut_at_borders()

    [copy] = bpy.context.selected_objects
    assert copy.name == "Plain_cut" and not chair.visible_get()
    assert scenes.contents()[2]["Plain"] == contents
    after = cars.triangles_of(copy)
    assert cars.area_of(after) == pytest.approx(cars.area_of(before), rel=1e-5)
    assert np.allclose(after[..., 3:5], (after[..., :3] - (2, 0, 0))[..., ::2] * (-1, 1), atol=1e-5)
    assert np.allclose(after[..., 5:], (-0.6, 0, 0.8), atol=0.02)
    for face, part in zip(copy.data.polygons, scenes.parts(copy), strict=True):
        heights = scenes.positions(copy)[list(face.vertices), 2]
        assert part == "legs" or heights.min() > 0.3
        assert part == "back" or heights.max() < 0.6
    assert scenes.group_accuracy(copy, scenes.parts(copy)) > 0.7
    editable = bmesh.new()
    editable.from_mesh(copy.data)
    assert all(edge.is_manifold for edge in editable.edges)
    editable.free()


def test_a_shape_without_parts_is_refused_and_hand_made_labels_are_not_cut(addon, taught):
    chair = add_plain_chair()
    with pytest.raises(RuntimeError, match="Segment it first"):
        ops.cut_at_borders()
    ops.assign_part(part="all")
    ops.cut_at_borders()
    assert list(bpy.data.objects) == [chair] and chair.visible_get()


def test_one_straight_cut_serves_ragged_labels_on_every_face(addon):
    dice = np.random.default_rng(0)
    points = dice.random((600, 3))
    polygons = (points[:, 0] * 6).astype(int)
    parts = (points[:, 2] + dice.normal(0, 0.02, 600) > 0.4).astype(int)
    parts[polygons == 5] = 0
    vertices = np.array([(0, 0, 0), (1, 1, 0.41), (1, 1, 1)])

    steps = addon.export.borders.plan(points, polygons, parts, np.ones(600), vertices, np.eye(3))

    trees = addon.jobs.finish(steps)
    assert list(trees) == [0, 1, 2, 3, 4]
    for tree in trees.values():
        assert (tree.plane[0].tolist(), tree.plane[1]) == ([0, 0, 1], 0.41)
        assert [(side.part, side.sides) for side in tree.sides] == [(0, []), (1, [])]
