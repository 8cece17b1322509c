"""Export Parts, judged by importing the files again."""

import bpy
import numpy as np
import pytest

from tests.addon import cars, scenes

ops = bpy.ops.shapekin
WHEELS = ["wheel_1", "wheel_2", "wheel_3", "wheel_4"]


@pytest.fixture
def car(addon):
    return cars.add_car()


def reopened(path):
    bpy.ops.wm.read_homefile(use_empty=True)
    return cars.load(path)


@pytest.mark.parametrize("suffix", ["glb", "fbx"])
def test_a_car_comes_back_with_its_parts_surface_and_wheel_pivots(car, tmp_path, suffix):
    car.location = (5, 1, 2)
    bpy.data.objects["body"].modifiers.new("Subdivide", "SUBSURF").subdivision_type = "SIMPLE"
    before, contents = cars.triangles_of(car), scenes.contents()
    before[..., :3] -= car.location
    axles = sorted(
        (cars.middle_of(wheel) - car.location).round(4).tolist() for wheel in cars.wheels_of(car)
    )

    assert ops.export_parts(directory=str(tmp_path), format=suffix.upper()) == {"FINISHED"}

    assert scenes.contents() == contents
    assert list(bpy.context.selected_objects) == [car]
    assert [path.name for path in tmp_path.iterdir()] == [f"Car.{suffix}"]
    root = reopened(tmp_path / f"Car.{suffix}")
    after = cars.triangles_of(root)
    assert root.name == "Car"
    assert [obj.name for obj in root.children] == ["body", *WHEELS]
    assert [obj.material_slots.keys() for obj in root.children] == [["Paint"], *[["Rubber"]] * 4]
    assert not any(obj.data.color_attributes for obj in root.children)
    assert cars.area_of(after) == pytest.approx(cars.area_of(before), rel=1e-5)
    assert cars.volume_of(after) == pytest.approx(cars.volume_of(before), rel=1e-5)
    assert cars.worst_corner(before, after) < 2e-3
    pivots = [np.array(obj.matrix_world.translation) for obj in cars.wheels_of(root)]
    assert np.allclose(sorted(each.round(4).tolist() for each in pivots), axles, atol=2e-4)


@pytest.mark.parametrize("suffix", ["glb", "fbx"])
def test_material_slots_are_named_after_parts_and_keep_their_look(car, tmp_path, suffix):
    paint, body = bpy.data.materials["Paint"], bpy.data.objects["body"]
    paint.name, paint.use_nodes = "wheel", True
    texture = paint.node_tree.nodes.new("ShaderNodeTexImage")
    texture.image = bpy.data.images.new("Decal", 4, 4)
    texture.image.filepath_raw = str(tmp_path / "decal.png")
    texture.image.save()
    shader = paint.node_tree.nodes["Principled BSDF"]
    paint.node_tree.links.new(texture.outputs["Color"], shader.inputs["Base Color"])
    body.data.materials.append(bpy.data.materials.new("Glass"))
    body.data.polygons[7].material_index = 1
    area, contents = cars.area_of(cars.triangles_of(car)), scenes.contents()

    ops.export_parts(directory=str(tmp_path / "new"), format=suffix.upper(), parts_as="MATERIALS")

    assert scenes.contents() == contents
    (tmp_path / "decal.png").unlink()
    obj = reopened(tmp_path / "new" / f"Car.{suffix}")
    assert sorted(obj.material_slots.keys()) == ["body_Glass", "body_wheel", "wheel"]
    nodes = bpy.data.materials["body_wheel"].node_tree.nodes
    assert [node.image.size[:] for node in nodes if node.type == "TEX_IMAGE"] == [(4, 4)]
    assert cars.area_of(cars.triangles_of(obj)) == pytest.approx(area, rel=1e-5)


def test_hidden_objects_edit_mode_and_unlabelled_faces_all_arrive(car, tmp_path):
    area = cars.area_of(cars.triangles_of(car))
    bpy.data.objects["wheel_backLeft"].hide_viewport = True
    scenes.add_grid("Plate", 1).parent = car
    scenes.edit_faces(bpy.data.objects["body"], [0])

    ops.export_parts(directory=str(tmp_path))

    assert bpy.context.mode == "EDIT_MESH"
    root = reopened(tmp_path / "Car.glb")
    assert [obj.name for obj in root.children] == ["body", "unlabelled", *WHEELS]
    areas = [face.area for obj in root.children for face in obj.data.polygons]
    assert sum(areas) == pytest.approx(area + 1, rel=1e-5)


def test_a_door_keeps_its_hinge_and_legs_part_only_on_request(addon, tmp_path):
    root = scenes.add_object("Hut")
    for name, location, scale in (("wall", (0, 0, 2), 2), ("door", (1, -0.1, 1), 0.5)):
        obj = scenes.add_grid(name, 1)
        obj.parent, obj.location, obj.scale = root, location, (scale,) * 3
    legs = scenes.add_grid("leg", 1)
    legs.parent, legs.scale = root, (0.1, 0.3, 1)
    legs.modifiers.new("Array", "ARRAY").relative_offset_displace = (10, 0, 0)
    scenes.select(root)
    ops.take_labels(origin="NAMES")

    ops.export_parts(directory=str(tmp_path / "whole"))
    ops.export_parts(directory=str(tmp_path / "loose"), parts_as="PIECES")

    door, *others = reopened(tmp_path / "whole/Hut.glb").children
    assert [obj.name for obj in others] == ["leg", "wall"]
    assert np.allclose(door.location, (1, -0.1, 1))
    names = [obj.name for obj in reopened(tmp_path / "loose/Hut.glb").children]
    assert names == ["door", "leg_1", "leg_2", "wall"]


def test_shapes_face_one_way_by_their_names_or_their_likeness(addon, models, tmp_path):
    roots = [cars.add_chair(models["chair"][0]), cars.add_car("Named"), cars.add_car("Plain", 3)]
    for wheel in cars.wheels_of(roots[2]):
        wheel.name = "tyre"
    before = [cars.points_of(root) for root in roots]
    for root, angle in zip(roots, (2.0, -0.7, 3.3), strict=True):
        root.rotation_euler.z = angle
    scenes.select(*roots)

    ops.export_parts(directory=str(tmp_path), forward="X")

    for name, points in zip(("Chair", "Named", "Plain"), before, strict=True):
        turned = np.column_stack([-points[:, 1], points[:, 0], points[:, 2]])
        found = cars.points_of(reopened(tmp_path / f"{name}.glb"))
        assert np.linalg.norm(turned[::7, None] - found, axis=2).min(axis=1).max() < 1e-3


def test_bad_shapes_are_named_and_the_rest_finish(addon, tmp_path):
    names = ("Good", "good", "../up", "a:b", "NUL")
    roots = [*map(cars.add_car, names), cars.add_car("Bare", labelled=False)]
    scenes.select(*roots)

    ops.export_parts(directory=str(tmp_path / "out"))

    assert [path.name for path in tmp_path.rglob("*")] == ["out", "Good.glb"]
    problems = addon.job_operator.outcome.problems
    for name, remedy in [*((name, "Rename") for name in names[1:]), ("Bare", "Segment it")]:
        assert any(f'"{name}"' in each and remedy in each for each in problems)


def test_a_file_is_replaced_only_when_asked(car, consent, tmp_path):
    scenes.select(car, cars.add_car("Van"))
    (tmp_path / "Car.glb").write_text("mine")
    ops.export_parts(directory=str(tmp_path))
    assert (tmp_path / "Car.glb").read_text() == "mine"
    assert (tmp_path / "Van.glb").exists()
    consent()
    assert (tmp_path / "Car.glb").read_bytes().startswith(b"glTF")


def test_a_folder_that_takes_no_files_is_refused(car, tmp_path):
    (tmp_path / "file").touch()
    before = scenes.contents()
    for directory, words in ((tmp_path / "file/out", "another folder"), ("", "No folder")):
        with pytest.raises(RuntimeError, match=words):
            ops.export_parts(directory=str(directory))
    assert scenes.contents() == before
