"""What the artist does while a command waits never puts labels on the wrong vertices."""

import bmesh
import bpy
import pytest

from tests.addon import scenes


@pytest.fixture
def pair(taught, models):
    objects = [scenes.add(model) for model in models["chair"][:2]]
    scenes.select(*objects)
    return [obj.name for obj in objects]


def reorder(obj):
    """The same counts and the same look, with other numbers."""
    mesh = bmesh.new()
    mesh.from_mesh(obj.data)
    mesh.verts.sort(key=lambda vertex: -vertex.index)
    mesh.to_mesh(obj.data)
    mesh.free()


def subdivide_in_edit_mode(obj):
    scenes.edit_faces(obj, [0])
    bpy.ops.mesh.subdivide()


def swap_for_a_namesake(obj):
    name, mesh = obj.name, obj.data.copy()
    bpy.data.objects.remove(obj)
    scenes.add_object(name, mesh)


@pytest.mark.parametrize("change", [reorder, subdivide_in_edit_mode, swap_for_a_namesake])
def test_a_changed_object_is_named_and_left_alone(addon, pair, meanwhile, change):
    meanwhile(lambda: change(bpy.data.objects[pair[0]]))
    bpy.ops.shapekin.segment()
    assert [bool(bpy.data.objects[name].vertex_groups) for name in pair] == [False, True]
    assert pair[0] in addon.job_operator.outcome.problems[0]


def test_moving_and_renaming_do_no_harm(pair, meanwhile, models):
    obj = bpy.data.objects[pair[0]]

    def act():
        obj.location.x, obj.name = 9, "Moved"
        scenes.select()

    meanwhile(act)
    bpy.ops.shapekin.segment()
    assert scenes.accuracy(obj, models["chair"][0].parts) > 0.9


def test_an_undo_spoils_only_the_mesh_that_it_changes(pair, meanwhile):
    bpy.ops.ed.undo_push()
    reorder(bpy.data.objects[pair[0]])
    bpy.ops.ed.undo_push()
    meanwhile(bpy.ops.ed.undo)
    bpy.ops.shapekin.segment()
    assert [bool(bpy.data.objects[name].vertex_groups) for name in pair] == [False, True]


def test_answers_never_reach_a_file_opened_meanwhile(addon, pair, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "chairs.blend"))
    [asset, _] = addon.scene.assets.in_collection(bpy.context.scene.collection, "OBJECT")
    [piece] = addon.jobs.finish(addon.scene.capture.capture(asset)).pieces
    bpy.ops.wm.revert_mainfile()
    with pytest.raises(addon.wire.errors.InputError, match=pair[0]):
        piece.current()
