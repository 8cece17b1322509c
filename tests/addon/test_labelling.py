"""Assigning parts, taking them from elsewhere, and what Teach then reads."""

import bpy
import numpy as np
import pytest

from tests.addon import scenes


def assign(obj, parts):
    for part in filter(None, dict.fromkeys(parts)):
        scenes.edit_faces(obj, [index for index, each in enumerate(parts) if each == part])
        bpy.ops.shapekin.assign_part(part=part)
    bpy.ops.object.mode_set(mode="OBJECT")


def move(obj, vertices, old, new):
    obj.vertex_groups[old].remove(vertices)
    (obj.vertex_groups.get(new) or obj.vertex_groups.new(name=new)).add(vertices, 1, "REPLACE")


@pytest.fixture
def strip(addon):
    obj = scenes.add_grid(columns=6)
    assign(obj, list("aaabbb"))
    return obj


@pytest.mark.parametrize("seed", range(4))
def test_any_labelling_of_a_welded_mesh_is_taught_as_it_was_assigned(lesson, seed):
    parts = np.random.default_rng(seed).choice(["a", "b", "c", ""], 20).tolist()
    assign(obj := scenes.add_grid(columns=5, rows=4), parts)
    assert scenes.parts(obj) == lesson() == parts
    assert sorted(obj.vertex_groups.keys()) == sorted(set(parts) - {""})


@pytest.mark.parametrize("kind", ["HARD", "SOFT"])
def test_a_segmented_mesh_teaches_the_same_labels(taught, models, lesson, kind):
    scenes.select(chair := scenes.add(models["chair"][5]))
    bpy.ops.shapekin.segment(weights=kind)
    assert lesson() == scenes.parts(chair)


def test_groups_are_read_where_the_artist_moved_vertices(strip, lesson):
    move(strip, scenes.vertices_of(strip, [5]), "b", "a")
    assert lesson() == list("aaabba")


def test_blenders_own_assign_counts_although_the_old_group_remains(strip, lesson):
    scenes.edit_faces(strip, [0])
    strip.vertex_groups.active = strip.vertex_groups["b"]
    bpy.ops.object.vertex_group_assign()
    assert lesson() == list("baabbb")


def test_vertices_taken_out_of_every_group_are_unknown(strip, lesson):
    strip.vertex_groups["a"].remove(scenes.vertices_of(strip, [0]))
    assert lesson() == ["", *"aabbb"]


def test_a_new_group_is_a_part_if_it_replaces_ours_and_not_if_it_is_a_mask(strip, lesson):
    strip.vertex_groups.new(name="mask").add(scenes.vertices_of(strip, [3, 4]), 1, "REPLACE")
    move(strip, scenes.vertices_of(strip, [0]), "a", "tip")
    assert lesson() == ["tip", *"aabbb"]


def test_deleting_a_group_or_subdividing_changes_no_label(strip, lesson):
    strip.vertex_groups.remove(strip.vertex_groups["a"])
    assert lesson() == list("aaabbb")
    scenes.edit_faces(strip, range(6))
    bpy.ops.mesh.subdivide()
    taught = lesson()
    bpy.ops.object.mode_set(mode="OBJECT")
    assert taught == ["a" if face.center.x < 3 else "b" for face in strip.data.polygons]


def test_plain_vertex_groups_teach_with_the_rest_unknown(lesson):
    scenes.select(obj := scenes.add_grid(columns=6))
    scenes.label(obj, ["left wing", "left wing", "tail", "", "", ""])
    assert lesson() == ["left wing", "left wing", "tail", "", "", ""]


def test_numbered_groups_of_one_mesh_stay_apart(lesson):
    scenes.select(obj := scenes.add_grid(columns=3))
    scenes.label(obj, ["Group", "Group.001", "seat.004"])
    assert lesson() == ["Group", "Group.001", "seat"]


def test_an_example_goes_on_teaching_the_artists_groups_after_it_is_segmented(
    taught, models, lesson
):
    scenes.select(chair := scenes.add(models["chair"][5]))
    scenes.label(chair, ["mine"] * len(chair.data.polygons))
    lesson()
    bpy.ops.shapekin.segment()
    assert set(lesson()) == {"mine"} and chair["shapekin_result"]["taught"]


def test_assign_is_one_undo_step_in_edit_mode(strip, lesson):
    bpy.ops.ed.undo_push()
    scenes.edit_faces(strip, [0])
    bpy.ops.ed.undo_push()
    bpy.ops.shapekin.assign_part("EXEC_DEFAULT", True, part="c")
    bpy.ops.ed.undo()
    assert bpy.context.mode == "EDIT_MESH" and lesson() == list("aaabbb")


def test_labels_reach_the_faces_that_modifiers_make(strip, lesson):
    strip.modifiers.new("Array", "ARRAY")
    assert lesson() == list("aaabbb") * 2


def test_a_shape_without_labels_is_refused(addon):
    scenes.select(scenes.add_grid("Bare"))
    with pytest.raises(RuntimeError, match=r"Bare.* no labels"):
        bpy.ops.shapekin.teach(library="Never Made")


def test_remove_and_select_part(strip):
    scenes.edit_faces(strip, [1])
    bpy.ops.shapekin.unassign_part()
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.shapekin.select_part(part="a")
    assert strip.mode == "EDIT"
    bpy.ops.object.mode_set(mode="OBJECT")
    assert [face.index for face in strip.data.polygons if face.select] == [0, 2]
    assert scenes.parts(strip) == ["a", "", *"abbb"]


def test_assigning_nothing_is_an_error(strip):
    scenes.edit_faces(strip, [])
    with pytest.raises(RuntimeError, match="No faces are selected"):
        bpy.ops.shapekin.assign_part(part="c")
    assert strip.mode == "EDIT" and "c" not in strip.vertex_groups


def test_renaming_a_part_renames_it_on_the_meshes(strip, lesson):
    parts = bpy.context.scene.shapekin.parts
    parts["a"].name = " "
    assert parts.keys() == ["a", "b"]
    parts["a"].name = name = "спинка/" + "椅" * 30
    assert lesson() == [name] * 3 + list("bbb")
    assert name.startswith(strip.vertex_groups[0].name)


def test_materials_go_through_the_rename_table(addon, lesson):
    scenes.select(obj := scenes.add_grid(columns=3))
    for index, name in enumerate(["wood.001", "oak", "glue"]):
        obj.data.materials.append(bpy.data.materials.new(name))
        obj.data.polygons[index].material_index = index
    bpy.ops.shapekin.find_names(origin="MATERIALS")
    table = bpy.context.scene.shapekin.renames
    assert table["wood"].part == "wood"
    table["oak"].part, table["glue"].part = "wood", ""
    assert lesson(origin="MATERIALS") == ["wood", "wood", ""]
    bpy.ops.shapekin.take_labels(origin="MATERIALS")
    assert scenes.parts(obj) == lesson() == ["wood", "wood", ""]


def test_face_sets_become_parts(addon):
    scenes.select(obj := scenes.add_grid(columns=3))
    obj.data.attributes.new(".sculpt_face_set", "INT", "FACE").data.foreach_set("value", [7, 2, 7])
    bpy.ops.shapekin.take_labels(origin="FACE_SETS")
    assert scenes.parts(obj) == ["Face Set 7", "Face Set 2", "Face Set 7"]


@pytest.mark.parametrize(
    ("name", "part"),
    [
        ("wheel_frontLeft.001", "wheel"),
        ("wheel_backRight", "wheel"),
        ("Leg.L", "Leg"),
        ("leg_02", "leg"),
        ("chair_back", "chair_back"),
        ("back.003", "back"),
        ("Left", "Left"),
        ("ножка_2", "ножка"),
        ("---", "---"),
    ],
)
def test_object_names_are_reduced_to_parts(addon, name, part):
    assert addon.labels.existing.guess_part(name, "NAMES") == part


@pytest.mark.parametrize("seed", range(5))
def test_rounded_weights_sum_to_one_and_keep_their_strongest_part(addon, seed):
    weights = np.random.default_rng(seed).dirichlet(np.full(6, 0.4), 500).T.astype(np.float32)
    rounded = addon.labels.weights.quantise(weights)
    assert (rounded.sum(axis=0) == 1).all() and abs(rounded - weights).max() < 6 / 256
    assert (rounded.argmax(axis=0) == weights.argmax(axis=0)).all()
