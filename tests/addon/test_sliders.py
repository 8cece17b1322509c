"""Add Sliders on the artist's own meshes."""

from functools import partial

import bpy
import numpy as np
import pytest

from tests.addon import scenes

ops = bpy.ops.shapekin


@pytest.fixture
def chair(learnt, models):
    obj = scenes.add(models["chair"][16])
    scenes.select(obj)
    return obj


def slide(obj):
    """Move a slider to its far end."""
    block = obj.data.shape_keys.key_blocks["Height"]
    block.value = max(block.slider_min, block.slider_max, key=abs)
    return block


def key_points(block):
    return np.array([point.co for point in block.data])


def add_own_key(obj, name):
    if not obj.data.shape_keys:
        obj.shape_key_add(name="Rest")
    block = obj.shape_key_add(name=name, from_mix=False)
    block.data[0].co.z += 0.02
    block.value = 0.5
    return block


def test_the_mesh_is_unchanged_at_zero_and_stays_whole_elsewhere(addon, chair):
    chair.rotation_euler.z, chair.scale, chair.location = 0.5, (-2, 2.2, 2), (3, 1, 0)
    chair.parent = scenes.add_object("Root")
    chair.parent.scale = (0.5, 0.5, 0.5)
    chair.data.uv_layers.new(name="Artist's")
    before, edges = scenes.seen(chair), np.array([edge.vertices for edge in chair.data.edges]).T

    assert ops.add_sliders() == {"FINISHED"}

    assert "from Learnt" in addon.job_operator.outcome.summary
    assert np.array_equal(scenes.seen(chair), before)
    assert chair.data.uv_layers.keys() == ["Artist's"]
    blocks = chair.data.shape_keys.key_blocks[1:]
    assert {"Width", "Length", "Height", "Slider 1"} <= {block.name for block in blocks}
    for end in ("slider_min", "slider_max"):
        for block in blocks:
            block.value = getattr(block, end)
        after = scenes.seen(chair)
        old, new = (np.subtract(*points[edges]) for points in (before, after))
        assert ((old * new).sum(axis=1) >= 0).all()
        assert abs(after[before[:, 2] < 1e-6, 2]).max() < 1e-5
        assert 0.01 < abs(after - before).max() < 0.5


@pytest.mark.parametrize("hard", [False, True])
def test_a_field_that_suits_the_shape_arrives_as_the_library_gave_it(addon, hard):
    wire, sliders = addon.wire, addon.sliders
    if hard:
        bpy.ops.mesh.primitive_grid_add(rotation=(np.pi / 2, 0, 0), location=(0, 0, 1))
    else:
        bpy.ops.mesh.primitive_uv_sphere_add(location=(0, 0, 1))
    [asset] = addon.scene.assets.around([bpy.context.active_object], "OBJECT")
    captured = addon.jobs.finish(addon.scene.capture.capture(asset))
    x, y, z = captured.shape.vertices.T
    field = 0.05 * np.column_stack([x * z, y * z, z if hard else z * (1 + x * x + y * y)])
    reply = wire.results.Sliders(0, field[None], np.array([[-1, 1]]), np.eye(3), np.ones((3, 2)), 1)

    body = addon.jobs.finish(sliders.reading.read_body(captured))
    held = addon.jobs.finish(sliders.holding.hold(body, {}))
    moves = addon.jobs.finish(sliders.learnt.learnt_moves(body, held, reply))
    [slider] = addon.jobs.finish(sliders.limits.lay(body, held, moves))

    assert body.is_hard == hard
    assert np.allclose(slider.offsets, field, atol=0.004)


def test_the_artists_keys_stay_even_with_our_names(chair):
    own = add_own_key(chair, "Height")
    chair.active_shape_key_index = 1
    points, before = key_points(own), scenes.seen(chair)

    ops.add_sliders()
    assert np.allclose(scenes.seen(chair), before, atol=1e-7)
    names = chair.data.shape_keys.key_blocks.keys()
    ops.randomise_sliders(seed=1)
    ops.add_sliders()
    ops.reset_sliders()
    assert chair.active_shape_key.name == "Height"
    assert chair.data.shape_keys.key_blocks.keys() == names
    ops.remove_sliders()

    blocks = chair.data.shape_keys.key_blocks
    assert blocks.keys() == ["Rest", "Height"]
    assert blocks[1].value == 0.5
    assert np.array_equal(key_points(blocks[1]), points)


def test_adding_again_fits_the_unposed_mesh_and_keeps_pose_and_keyframes(chair):
    ops.add_sliders()
    slide(chair).keyframe_insert("value")
    posed = scenes.seen(chair)

    ops.add_sliders()

    assert np.allclose(scenes.seen(chair), posed, atol=1e-5)
    ops.reset_sliders()
    bpy.context.scene.frame_set(2)
    assert np.allclose(scenes.seen(chair), posed, atol=1e-5)


def test_a_sculpted_slider_is_replaced_only_when_asked(addon, chair):
    ops.add_sliders()
    block = slide(chair)
    plain = key_points(block)
    block.data[0].co.z += 0.5
    sculpted = key_points(block)

    ops.add_sliders()
    assert np.array_equal(key_points(block), sculpted)
    ops.add_sliders(**addon.job_operator.outcome.question.arguments)
    assert np.allclose(key_points(block), plain, atol=1e-5)


def test_randomise_stays_in_range_and_reset_undoes_it(chair):
    before = scenes.seen(chair)
    ops.add_sliders()
    blocks, drawn = chair.data.shape_keys.key_blocks[1:], []
    for seed in (1, 2, 1):
        ops.randomise_sliders(seed=seed)
        assert all(block.slider_min < block.value < block.slider_max for block in blocks)
        drawn.append([block.value for block in blocks])
    assert drawn[0] == drawn[2] != drawn[1]
    ops.reset_sliders()
    assert np.array_equal(scenes.seen(chair), before)


@pytest.mark.parametrize("own_keys", [False, True])
def test_apply_keeps_the_form_without_the_sliders(chair, own_keys):
    if own_keys:
        add_own_key(chair, "Dent")
    ops.add_sliders()
    ops.randomise_sliders(seed=0)
    posed = scenes.seen(chair)

    ops.remove_sliders(apply=True)

    assert np.allclose(scenes.seen(chair), posed, atol=1e-6)
    key = chair.data.shape_keys
    assert key.key_blocks.keys() == ["Rest", "Dent"] if own_keys else key is None


def test_one_slider_moves_every_object_of_a_shape(learnt, models):
    root = scenes.add_in_pieces(models["chair"][16])
    scenes.select(root)
    ops.add_sliders()
    before = [scenes.seen(obj) for obj in root.children]

    scenes.select(root.children[-1])
    ops.randomise_sliders(seed=0)

    posed = [scenes.seen(obj) for obj in root.children]
    assert all(abs(a - b).max() > 1e-3 for a, b in zip(before, posed, strict=True))
    ops.remove_sliders(apply=True)
    for obj, expected in zip(root.children, posed, strict=True):
        assert obj.data.shape_keys is None
        assert np.allclose(scenes.seen(obj), expected, atol=1e-6)


def test_a_duplicate_of_a_shape_in_pieces_slides_on_its_own(learnt, models):
    root = scenes.add_in_pieces(models["chair"][16])
    scenes.select(root, *root.children)
    ops.add_sliders()
    before = [scenes.seen(obj) for obj in root.children]
    bpy.ops.object.duplicate()
    copies = bpy.context.active_object.children

    ops.randomise_sliders(seed=0)

    for obj, copy, points in zip(root.children, copies, before, strict=True):
        assert np.array_equal(scenes.seen(obj), points)
        assert abs(scenes.seen(copy) - points).max() > 1e-3


def test_pieces_that_share_a_mesh_get_copies_only_when_asked(addon, learnt, models):
    root = scenes.add_in_pieces(models["chair"][16])
    first = root.children[0]
    twin = scenes.add_object("Twin", first.data, parent=root)
    twin.scale.x = -1
    scenes.select(root)
    before = scenes.contents()

    ops.add_sliders()
    assert scenes.contents() == before
    ops.add_sliders(**addon.job_operator.outcome.question.arguments)
    assert twin.data != first.data
    assert all(obj.data.shape_keys for obj in root.children)


def test_linked_duplicates_keep_sharing_their_mesh(chair):
    twin = scenes.add_object("Twin", chair.data)
    twin.location.x = 2
    scenes.select(chair, twin)
    ops.add_sliders()
    assert twin.data == chair.data
    assert 2 < len(chair.data.shape_keys.key_blocks) <= 9


def test_a_mesh_from_another_file_is_made_local_only_when_asked(addon, chair, tmp_path):
    path = str(tmp_path / "asset.blend")
    bpy.data.libraries.write(path, {chair.data})
    with bpy.data.libraries.load(path, link=True) as (source, target):
        target.meshes = source.meshes
    chair.data = target.meshes[0]

    ops.add_sliders()
    assert chair.data.library and not chair.data.shape_keys
    ops.add_sliders(**addon.job_operator.outcome.question.arguments)
    assert chair.data.shape_keys and not chair.data.library


def test_a_mirror_modifier_stays_and_its_seam_stays_shut(chair):
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.bisect(plane_co=(0, 0, 0), plane_no=(1, 0, 0), clear_inner=True)
    chair.modifiers.new("Mirror", "MIRROR")

    ops.add_sliders()

    assert chair.mode == "EDIT"
    bpy.ops.object.mode_set(mode="OBJECT")
    before = scenes.seen(chair)
    ops.randomise_sliders(seed=0)
    assert chair.modifiers.keys() == ["Mirror"]
    assert len(scenes.seen(chair)) == len(before) < 2 * len(chair.data.vertices)
    assert abs(scenes.seen(chair) - before).max() > 1e-3


def test_absolute_keys_are_refused_and_the_rest_of_the_batch_finishes(addon, chair, models):
    add_own_key(chair, "Dent").id_data.use_relative = False
    other = scenes.add(models["chair"][17])
    scenes.select(chair, other)
    ops.add_sliders()
    [problem] = addon.job_operator.outcome.problems
    assert chair.name in problem and "Relative" in problem
    assert chair.data.shape_keys.key_blocks.keys() == ["Rest", "Dent"]
    assert other.data.shape_keys


def test_a_mesh_that_is_edited_meanwhile_gets_no_sliders(chair, meanwhile):
    meanwhile(lambda: chair.data.vertices.add(1))
    with pytest.raises(RuntimeError, match="was edited"):
        ops.add_sliders()
    assert chair.data.shape_keys is None


def test_with_no_library_chosen_the_one_that_segmented_is_used(chair):
    ops.segment()
    bpy.context.scene.shapekin.library = ""
    ops.add_sliders()
    assert chair.data.shape_keys


def test_an_untrained_library_says_so_and_changes_nothing(chair, taught):
    before = scenes.contents()
    learnt_only = partial(ops.add_sliders, source="LIBRARY")
    for command in (learnt_only, ops.reconstruct, ops.show_prototypes):
        with pytest.raises(RuntimeError, match="no prototypes"):
            command(library=taught)
    assert scenes.contents() == before


def test_adding_is_one_undo_step_and_sliders_survive_saving(chair, tmp_path):
    name, path = chair.name, str(tmp_path / "posed.blend")
    bpy.ops.ed.undo_push()
    ops.add_sliders("EXEC_DEFAULT", True)
    bpy.ops.ed.undo()
    assert bpy.data.objects[name].data.shape_keys is None
    bpy.ops.ed.redo()
    before = scenes.seen(bpy.data.objects[name])
    slide(bpy.data.objects[name])
    bpy.ops.wm.save_as_mainfile(filepath=path)
    bpy.ops.wm.open_mainfile(filepath=path)
    assert not np.array_equal(scenes.seen(bpy.data.objects[name]), before)
    ops.reset_sliders()
    assert np.array_equal(scenes.seen(bpy.data.objects[name]), before)
