"""What holds at the ends of the sliders: round wheels, shut seams, symmetry and the floor."""

import itertools

import bpy
import numpy as np
import pytest

from tests.addon import cars, scenes

ops = bpy.ops.shapekin


def controls(addon, root):
    return {each.name: each for each in addon.sliders.keys.controls(cars.meshes_under(root)[0])}


def set_motion(part, motion):
    bpy.context.scene.shapekin.parts[part].motion = motion


@pytest.mark.parametrize("labelled", [True, False])
def test_a_car_keeps_round_wheels_shut_seams_its_symmetry_and_the_floor(addon, labelled):
    car = cars.add_car(labelled=labelled)
    rest = cars.points_of(car)
    twins = np.linalg.norm(rest[:, None] - rest * (-1, 1, 1), axis=2).argmin(axis=1)
    car.rotation_euler.z, car.location = 0.6, (3, 0, 1)
    wheels = [scenes.seen(wheel) for wheel in cars.wheels_of(car)]
    back = np.array(car.matrix_world.inverted())

    ops.add_sliders(make_single_user=True)

    blocks, lengths = controls(addon, car), []
    assert {"Body Length" if labelled else "Length", "Wheel Size"} <= blocks.keys()
    for _ in cars.extremes(list(blocks.values())):
        points = cars.points_of(car) @ back[:3, :3].T + back[:3, 3]
        for wheel, before in zip(cars.wheels_of(car), wheels, strict=True):
            assert cars.out_of_round(before, scenes.seen(wheel)) < 1e-3
            assert scenes.seen(wheel)[:, 2].min() == pytest.approx(1, abs=1e-4)
        assert cars.widest_seam(rest, points) < 1e-5
        assert np.allclose(points[twins] * (-1, 1, 1), points, atol=1e-4)
        # The cabin stands on the body and shares no vertex with it.
        assert np.ptp(points[np.isclose(rest[:, 2], 0.8), 2]) < 1e-5
        assert (np.diff(points[np.argsort(rest[:, 1]), 1]) > -1e-5).all()
        lengths.append(np.ptp(points[:, 1]))
    assert max(lengths) > 1.3 * min(lengths)


def test_wheels_that_are_set_to_stretch_do(addon):
    car = cars.add_car()
    wheel = cars.wheels_of(car)[0]
    before = scenes.seen(wheel)
    set_motion("wheel", "FREE")
    ops.add_sliders(make_single_user=True)
    controls(addon, car)["Wheel Length"].value = 1
    assert cars.out_of_round(before, scenes.seen(wheel)) > 0.1


@pytest.mark.parametrize(
    ("source", "motion"), list(itertools.product(["LIBRARY", "PARTS"], ["RIGID", "LOCKED"]))
)
def test_a_rigid_part_only_moves_and_a_locked_one_stays(addon, learnt, models, source, motion):
    root = cars.add_chair(models["chair"][16])
    seat, rest = bpy.data.objects["seat"], cars.points_of(root)
    before, travels = scenes.seen(seat), []
    set_motion("seat", motion)

    ops.add_sliders(source=source)

    for _ in cars.extremes(list(controls(addon, root).values())):
        moves, points = scenes.seen(seat) - before, cars.points_of(root)
        assert np.ptp(moves, axis=0).max() < 1e-5
        assert abs(points[rest[:, 2] < 1e-6, 2]).max() < 1e-5
        travels.append((abs(moves).max(), abs(points - rest).max()))
    seat_travel, travel = np.max(travels, axis=0)
    assert (seat_travel < 1e-5) == (motion == "LOCKED")
    assert travel > 0.01


def test_each_part_has_a_height_of_its_own(addon, models):
    root = cars.add_chair(models["chair"][16])
    ops.add_sliders(source="PARTS")
    blocks = controls(addon, root)
    assert {"Seat Width", "Seat Length"} <= blocks.keys()
    for part, other in itertools.permutations(("back", "legs")):
        pair = bpy.data.objects[part], bpy.data.objects[other]
        ops.reset_sliders()
        before = np.array([np.ptp(scenes.seen(obj)[:, 2]) for obj in pair])
        blocks[f"{part.title()} Height"].value = 1
        growth = [np.ptp(scenes.seen(obj)[:, 2]) for obj in pair] / before
        assert growth[0] > 1.15 and growth[1] < 1.03


def test_a_library_without_prototypes_or_without_such_shapes_leaves_it_to_the_parts(
    addon, taught, learnt
):
    car = cars.add_car()
    for library in (taught, learnt):
        ops.add_sliders(library=library, make_single_user=True)
        assert "Body Length" in controls(addon, car)


def test_a_shape_that_is_all_locked_says_so(addon):
    cars.add_car()
    set_motion("body", "LOCKED")
    set_motion("wheel", "LOCKED")
    with pytest.raises(RuntimeError, match="Let one of its parts stretch"):
        ops.add_sliders(make_single_user=True)


def test_flat_shapes_and_clouds_get_sliders_too(addon):
    points = np.random.default_rng(0).random((50, 3)).tolist()
    objects = scenes.add_grid(), scenes.add(scenes.Model("Cloud", points, [], []))
    scenes.select(*objects)
    ops.add_sliders(source="PARTS")
    ops.randomise_sliders(seed=0)
    assert [list(controls(addon, obj)) for obj in objects] == [
        ["Width", "Length"],
        ["Width", "Length", "Height"],
    ]
    assert all(np.isfinite(scenes.seen(obj)).all() for obj in objects)


@pytest.mark.parametrize("labelled", [True, False])
def test_a_round_shape_stays_round(addon, labelled):
    bpy.ops.mesh.primitive_cylinder_add()
    drum = bpy.context.active_object
    if labelled:
        ops.assign_part(part="drum")
    ops.add_sliders(source="PARTS")
    ops.randomise_sliders(seed=0)
    radii = np.linalg.norm(scenes.seen(drum)[:, :2], axis=1)
    assert np.ptp(radii) < 1e-5 and abs(radii[0] - 1) > 0.01
