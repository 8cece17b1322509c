"""Make Variations."""

import itertools

import bpy
import numpy as np

from tests.addon import cars, scenes

ops = bpy.ops.shapekin


def vary(root, **arguments):
    scenes.select(root)
    ops.make_variations(**arguments)
    return sorted(bpy.context.selected_objects, key=lambda obj: obj.name)


def form_of(root):
    return cars.points_of(root) - root.matrix_world.translation


def test_copies_differ_stand_apart_and_keep_all_but_shape_keys(addon):
    car = cars.add_car()
    body = bpy.data.objects["body"]
    body.modifiers.new("Weld", "WELD").merge_threshold = 0
    before, triangles = scenes.contents()[2], cars.triangles_of(car)

    roots = vary(car, count=8)

    assert [root.name for root in roots] == [f"Car_v0{number}" for number in range(1, 9)]
    assert before.items() <= scenes.contents()[2].items()
    assert not bpy.data.shape_keys and all(mesh.users for mesh in bpy.data.meshes)
    for first, second in itertools.combinations([car, *roots], 2):
        assert abs(form_of(first) - form_of(second)).max() > 0.08
        a, b = cars.points_of(first), cars.points_of(second)
        assert (a.min(axis=0) > b.max(axis=0)).any() or (b.min(axis=0) > a.max(axis=0)).any()
    for root in roots:
        assert np.allclose(cars.triangles_of(root)[..., 3:], triangles[..., 3:], atol=2e-3)
        assert root.children[0].modifiers.keys() == ["Weld"]
        assert scenes.parts(root.children[0]) == scenes.parts(body)
        assert root.children[0].vertex_groups.keys() == ["body"]
        [mesh] = {wheel.data for wheel in cars.wheels_of(root)}
        # Each origin is still at the foot of its wheel's inner rim.
        assert np.allclose(np.min([v.co for v in mesh.vertices], axis=0)[[0, 2]], 0, atol=1e-4)


def test_the_seed_decides_and_a_larger_count_only_adds(addon):
    car = cars.add_car()
    few, more, other = (vary(car, count=n, seed=seed) for n, seed in ((2, 1), (3, 1), (1, 2)))
    assert [root.name for root in other] == ["Car_v06"]
    assert np.allclose(form_of(few[1]), form_of(more[1]), atol=1e-5)
    assert not np.allclose(form_of(few[0]), form_of(other[0]), atol=1e-2)


def test_the_artists_ranges_mutes_and_own_keys_count(addon):
    car = cars.add_car()
    body = bpy.data.objects["body"]
    body.shape_key_add(name="Basis")
    raised = body.shape_key_add(name="Raised")
    raised.value = 0.5
    for point in raised.data:
        point.co.z += 0.2 * (point.co.z > 1.1)
    ops.add_sliders(make_single_user=True)
    for block in body.data.shape_keys.key_blocks[2:]:
        block.mute = block.name != "Body Length"
    length = body.data.shape_keys.key_blocks["Body Length"]
    length.slider_min, length.slider_max, length.value = 0, 0.5, 0.5
    longest = np.ptp(cars.points_of(car), axis=0)

    sizes = np.array([np.ptp(cars.points_of(root), axis=0) for root in vary(car, count=4)])

    assert np.allclose(sizes[:, [0, 2]], (1.4, 1.3), atol=1e-4)
    assert (sizes[:, 1] > 2.6).all() and (sizes[:, 1] <= longest[1]).all()
    assert length.value == 0.5


def test_a_socket_goes_with_the_surface_and_a_modifier_with_its_copied_object(addon):
    car = cars.add_car()
    scenes.add_object("Socket", parent=car).location = (0.55, -1.3, 0.8)
    mirror = bpy.data.objects["body"].modifiers.new("Mirror", "MIRROR")
    mirror.mirror_object = scenes.add_object("Middle", parent=car)

    [root] = vary(car, count=1)

    copies = {obj.name.split(".")[0]: obj for obj in root.children}
    assert copies["body"].modifiers[0].mirror_object == copies["Middle"]
    gaps = scenes.seen(copies["body"]) - copies["Socket"].matrix_world.translation
    assert np.linalg.norm(gaps, axis=1).min() < 1e-4


def test_a_library_varies_a_chair_in_one_undo_step(addon, learnt, models):
    chair = scenes.add(models["chair"][16])
    before = scenes.contents()
    scenes.select(chair)
    bpy.ops.ed.undo_push()
    ops.make_variations("EXEC_DEFAULT", True, count=3, source="LIBRARY")
    sizes = np.array([obj.dimensions for obj in bpy.context.selected_objects]) / chair.dimensions
    assert len(sizes) == 3 and abs(sizes - 1).max() < 0.5 and np.ptp(sizes) > 0.05
    bpy.ops.ed.undo()
    assert scenes.contents() == before
