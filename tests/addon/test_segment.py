import bpy
import numpy as np
import pytest

from tests.addon import scenes


@pytest.fixture
def model(models):
    return models["chair"][0]


@pytest.fixture
def chair(taught, model):
    scenes.select(obj := scenes.add(model))
    return obj


@pytest.mark.parametrize("kind", ["HARD", "SOFT"])
def test_weights_sum_to_one(chair, model, kind):
    bpy.ops.shapekin.segment(weights=kind)
    table = np.array(list(scenes.weights(chair).values()))
    assert (table.sum(axis=0) == 1).all()
    assert kind == "SOFT" or set(table.ravel()) == {0, 1}
    assert scenes.group_accuracy(chair, model.parts) > 0.9


def test_colours_follow_the_parts_and_the_artists_choice(chair):
    bpy.ops.shapekin.segment()
    parts = bpy.context.scene.shapekin.parts
    parts["seat"].colour = (0.1, 0.2, 0.3)
    colours = chair.data.color_attributes["shapekin_colour"].data
    for polygon, part in zip(chair.data.polygons, scenes.parts(chair), strict=True):
        assert colours[polygon.loop_start].color[:3] == parts[part].colour[:]
    assert len({part.colour[:] for part in parts}) == len(parts)


def test_the_artists_data_stays_even_where_names_collide(chair):
    chair.vertex_groups.new(name="seat").add([0, 1], 0.25, "REPLACE")
    chair.data.materials.append(bpy.data.materials.new("legs"))
    chair.data.color_attributes.new("Paint", "BYTE_COLOR", "POINT")
    chair.shape_key_add(name="back")
    own = scenes.weights(chair)["seat"]
    bpy.ops.shapekin.segment()
    first = chair.vertex_groups.keys()
    bpy.ops.shapekin.segment(weights="SOFT")
    assert chair.vertex_groups.keys() == first and "seat.001" in first
    assert (scenes.weights(chair)["seat"] == own).all()
    assert chair.vertex_groups.active.name == "seat"
    colours = chair.data.color_attributes
    assert colours.active_color_name == colours.default_color_name == "Paint"
    assert chair.data.materials.keys() == ["legs"]
    assert chair.data.shape_keys.key_blocks.keys() == ["back"]


def test_clear_parts_leaves_the_mesh_as_it_was(chair):
    chair.vertex_groups.new(name="seat").add([0], 1, "REPLACE")
    before = scenes.contents()[:3]
    bpy.ops.shapekin.segment()
    bpy.ops.shapekin.clear_parts()
    assert scenes.contents()[:3] == before
    assert not chair.data.keys()


def test_a_group_never_takes_a_bones_name(chair):
    bpy.ops.object.armature_add()
    rig = bpy.context.object
    rig.data.bones[0].name = "legs"
    chair.modifiers.new("Rig", "ARMATURE").object = rig
    scenes.select(chair)
    bpy.ops.shapekin.segment()
    assert "legs" not in chair.vertex_groups and "legs.001" in chair.vertex_groups


@pytest.mark.parametrize("claim", [("name", "mine"), ("lock_weight", True)])
def test_a_renamed_or_locked_group_becomes_the_artists(chair, claim):
    bpy.ops.shapekin.segment()
    group = chair.vertex_groups["seat"]
    group.add([0], 0.125, "REPLACE")
    setattr(group, *claim)
    name = group.name
    own = scenes.weights(chair)[name]
    bpy.ops.shapekin.segment(keep_manual=False)
    assert (scenes.weights(chair)[name] == own).all()
    assert len(chair.vertex_groups) == len(set(scenes.parts(chair))) + 1


def test_segmenting_again_keeps_assigned_faces_and_painted_weights(chair, model):
    bpy.ops.shapekin.segment()
    scenes.edit_faces(chair, [0, 1])
    bpy.ops.shapekin.assign_part(part="badge")
    bpy.ops.object.mode_set(mode="OBJECT")
    painted = int(np.flatnonzero(scenes.weights(chair)["back"])[-1])
    chair.vertex_groups["back"].add([painted], 0.75, "REPLACE")
    for _ in range(2):
        bpy.ops.shapekin.segment()
        assert np.flatnonzero(np.array(scenes.parts(chair)) == "badge").tolist() == [0, 1]
        assert scenes.weights(chair)["back"][painted] == 0.75
    bpy.ops.shapekin.segment(keep_manual=False)
    assert "badge" not in {*scenes.parts(chair), *chair.vertex_groups.keys()}
    assert scenes.weights(chair)["back"][painted] == 1


def test_unapplied_negative_scale_under_a_parent(chair, model):
    chair.data.transform(np.diag([-0.1, 2, 0.5, 1]))
    chair.scale, chair.parent = (-10, 0.5, 2), scenes.add_object("Parent")
    chair.parent.location, chair.parent.scale = (500, -20, 3), (100, 100, 100)
    scenes.select(chair.parent)
    bpy.ops.shapekin.segment()
    chair.data.transform(np.diag([-10, 0.5, 2, 1]))
    assert scenes.accuracy(chair, model.parts) > 0.9


def test_half_a_chair_with_a_mirror_is_fitted_whole_and_written_to_the_half(taught, model):
    centres = np.array(model.vertices)[model.polygons].mean(axis=1)
    half = scenes.only(model, centres[:, 0] > 0, "Half")
    scenes.select(obj := scenes.add(half))
    obj.modifiers.new("Mirror", "MIRROR")
    obj.modifiers.new("Subdivision", "SUBSURF").subdivision_type = "SIMPLE"
    bpy.ops.shapekin.segment()
    assert len(obj.data.polygons) == len(half.polygons)
    assert scenes.accuracy(obj, half.parts) > 0.85


def test_one_selected_piece_brings_its_whole_asset(addon, taught, model):
    root = scenes.add_in_pieces(model)
    root.children[0].hide_viewport = True
    scenes.add_object("Lamp", bpy.data.lights.new("Lamp", "POINT"), parent=root)
    scenes.select(root.children[-1])
    bpy.ops.shapekin.segment()
    for piece in (child for child in root.children if child.type == "MESH"):
        assert scenes.accuracy(piece, [piece.name] * len(piece.data.polygons)) > 0.8
    assert len(addon.ui.results.review_order(list(bpy.context.scene.objects))) == 1


def test_a_point_cloud_gets_groups(taught, model):
    centres = np.array(model.vertices)[model.polygons].mean(axis=1).tolist()
    scenes.select(cloud := scenes.add(scenes.Model("Cloud", centres, [], [])))
    bpy.ops.shapekin.segment()
    assert len(scenes.parts(cloud)) == len(centres)
    assert (sum(scenes.weights(cloud).values()) == 1).all()


@pytest.mark.parametrize("mode", ["EDIT", "WEIGHT_PAINT"])
def test_the_artist_stays_in_their_mode(chair, model, mode):
    bpy.ops.object.mode_set(mode=mode)
    bpy.ops.shapekin.segment()
    assert chair.mode == mode
    bpy.ops.object.mode_set(mode="OBJECT")
    assert scenes.group_accuracy(chair, model.parts) > 0.9


@pytest.mark.parametrize("mode", ["OBJECT", "EDIT"])
def test_a_batch_is_one_undo_step(chair, models, mode):
    scenes.add(models["chair"][1])
    before = scenes.contents()
    bpy.ops.ed.undo_push()
    bpy.ops.object.mode_set(mode=mode)
    bpy.ops.ed.undo_push()
    bpy.ops.shapekin.segment("EXEC_DEFAULT", True, collection="Scene Collection")
    bpy.ops.ed.undo()
    assert not any(obj.vertex_groups or obj.keys() for obj in bpy.data.objects)
    bpy.ops.ed.redo()
    assert all(obj.vertex_groups and obj.keys() for obj in bpy.data.objects)
    bpy.ops.ed.undo()
    bpy.ops.object.mode_set(mode="OBJECT")
    assert scenes.contents() == before


def test_a_bad_object_is_named_and_the_rest_finish(addon, chair):
    scenes.add(scenes.Model("Broken", [(0, 0, 0), (1, 0, 0), (0, np.inf, 0)], [(0, 1, 2)], []))
    scenes.add(scenes.Model("Flat", [(0, 0, 0)] * 3, [(0, 1, 2)], []))
    assert bpy.ops.shapekin.segment(collection="Scene Collection") == {"FINISHED"}
    problems = " ".join(addon.job_operator.outcome.problems)
    assert "Broken" in problems and "Flat" in problems
    assert chair.vertex_groups and not bpy.data.objects["Broken"].vertex_groups


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"library": "Nowhere"}, "Nowhere"), ({"collection": "Nothing"}, "Nothing")],
)
def test_a_failure_leaves_the_scene_unchanged(chair, arguments, message):
    before = scenes.contents()
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.shapekin.segment(**arguments)
    assert scenes.contents() == before


def test_a_poor_fit_is_written_flagged_and_listed_first(addon, learnt, models):
    for model in (models["chair"][0], models["mug"][0], models["chair"][1]):
        scenes.add(model)
    bpy.ops.shapekin.segment(collection="Scene Collection")
    objects = list(bpy.context.scene.objects)
    first, *rest = (objects[i] for i in addon.ui.results.review_order(objects))
    assert first.name == models["mug"][0].name and first.vertex_groups
    assert [first.name in problem for problem in addon.job_operator.outcome.problems] == [True]
    assert rest[0]["shapekin_result"]["confidence"] <= rest[1]["shapekin_result"]["confidence"]
    bpy.context.window_manager.shapekin.active_result = objects.index(first)
    assert bpy.context.selected_objects == [first]
