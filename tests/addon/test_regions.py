"""Stand Upright and Split into Regions."""

import bpy
import numpy as np
import pytest

from tests.addon import scenes


def points_of(*objects):
    bpy.context.view_layer.update()
    return np.concatenate([scenes.seen(obj) for obj in objects])


def lengths(points):
    return np.linalg.norm(points - points[0], axis=1)


def test_a_fallen_chair_stands_up_on_the_same_floor_and_only_its_root_moves(learnt, models):
    root = scenes.add_in_pieces(models["chair"][0])
    upright = points_of(*root.children)
    root.location, root.rotation_euler = (5, 1, 2), (1.3, 0.4, 2.2)
    fallen = points_of(*root.children)
    scenes.select(root.children[0])
    bpy.ops.shapekin.canonicalize()
    stood = points_of(*root.children)
    assert stood - stood.mean(axis=0) == pytest.approx(upright - upright.mean(axis=0), abs=0.08)
    assert stood[:, 2].min() == pytest.approx(fallen[:, 2].min(), abs=1e-4)
    assert np.linalg.norm((stood - fallen).mean(axis=0)[:2]) < 0.3
    assert all(piece.matrix_basis.is_identity for piece in root.children)


def test_a_shape_under_an_unevenly_scaled_parent_is_turned_and_not_bent(learnt, models):
    room = scenes.add_object("Room")
    room.scale = (1, 1.2, 0.9)
    scenes.select(chair := scenes.add(models["chair"][1], parent=room))
    chair.rotation_euler = (1.0, 0.5, 0)
    before = points_of(chair)
    bpy.ops.shapekin.canonicalize(grouping="OBJECT")
    assert not np.allclose(points_of(chair), before, atol=0.1)
    assert lengths(points_of(chair)) == pytest.approx(lengths(before), abs=1e-4)


def test_an_animated_shape_is_named_and_not_turned(learnt, models):
    scenes.select(chair := scenes.add(models["chair"][1]))
    chair.rotation_euler.x = 1
    chair.keyframe_insert("rotation_euler")
    with pytest.raises(RuntimeError, match="animated"):
        bpy.ops.shapekin.canonicalize()
    assert chair.rotation_euler.x == 1


def test_regions_are_named_merged_and_taught(addon, learnt, models, lesson):
    scenes.select(*(chairs := [scenes.add(model) for model in models["chair"][:2]]))
    bpy.ops.shapekin.regions()
    regions = scenes.parts(chairs[0])
    first, second, *others = sorted(set(regions) & set(scenes.parts(chairs[1])))
    assert others and set(chairs[0].vertex_groups.keys()) == set(regions)
    parts = bpy.context.scene.shapekin.parts
    parts[first].name = "frame"
    parts[second].name = "frame"
    for chair in chairs:
        assert {first, second}.isdisjoint(chair.vertex_groups.keys())
        assert sum(scenes.weights(chair).values()) == pytest.approx(1)
    offered = [parts[index].name for index in addon.operators.parts.offered_parts(bpy.context)]
    assert offered.count("frame") == 1 and second not in offered
    scenes.select(chairs[0])
    assert lesson() == ["frame" if each in (first, second) else each for each in regions]
