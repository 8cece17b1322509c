"""Which objects count as one shape, and how a library knows them again."""

import bpy
import pytest

from tests.addon import scenes


@pytest.fixture
def garage():
    garage = scenes.add_collection("Garage")
    for name in ("Van", "Taxi"):
        home = scenes.add_collection(f"{name} Kit", garage)
        root = scenes.add_object(name, None, home)
        scenes.add_object(f"{name} Camera", bpy.data.cameras.new(name), home, root)
        for part in ("body", "wheel"):
            scenes.add_object(f"{name} {part}", bpy.data.meshes.new(part), home, root)
    return garage


def sizes(shapes):
    return {asset.name: len(asset.objects) for asset in shapes}


@pytest.mark.parametrize(
    ("grouping", "of_collection", "of_a_wheel"),
    [
        ("HIERARCHY", {"Taxi": 2, "Van": 2}, {"Van": 2}),
        ("COLLECTION", {"Taxi Kit": 2, "Van Kit": 2}, {"Van Kit": 2}),
        ("SELECTION", {"Taxi body": 4}, {"Van wheel": 1}),
        (
            "OBJECT",
            {"Taxi body": 1, "Taxi wheel": 1, "Van body": 1, "Van wheel": 1},
            {"Van wheel": 1},
        ),
    ],
)
def test_groupings(addon, garage, grouping, of_collection, of_a_wheel):
    assets = addon.scene.assets
    assert sizes(assets.in_collection(garage, grouping)) == of_collection
    assert sizes(assets.around([bpy.data.objects["Van wheel"]], grouping)) == of_a_wheel


def test_a_shape_is_named_after_what_an_exporters_empty_wraps(addon, garage):
    bpy.data.objects["Van"].parent = scenes.add_object("tmpParent", None, garage)
    assert sizes(addon.scene.assets.in_collection(garage, "HIERARCHY")) == {"Taxi": 2, "Van": 2}
    assert addon.scene.assets.shape_name(bpy.data.objects["Van wheel"], "HIERARCHY") == "Van"


def test_a_boolean_cutter_is_no_part_of_the_shape(addon, garage):
    cutter = bpy.data.objects["Van wheel"]
    bpy.data.objects["Van body"].modifiers.new("Cut", "BOOLEAN").object = cutter
    assert sizes(addon.scene.assets.in_collection(garage, "HIERARCHY"))["Van"] == 1


def test_a_source_follows_its_object_and_not_its_name_or_its_copies(addon, tmp_path):
    sources = addon.scene.sources
    chair = scenes.add_grid("Chair")
    [asset] = addon.scene.assets.around([chair], "OBJECT")
    sources.remember(asset, source := sources.Sources().of(chair))
    bpy.context.scene.collection.objects.link(chair.copy())
    assert sources.Sources().find([source])[source].name == "Chair"
    bpy.data.objects.remove(bpy.data.objects["Chair.001"])
    chair.name = "Stool"
    scenes.add_grid("Chair")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "moved.blend"))
    bpy.ops.wm.revert_mainfile()
    assert sources.Sources().find([source])[source].name == "Stool"
    assert len({sources.Sources().of(obj) for obj in bpy.data.objects}) == 2


def test_a_saved_file_is_known_again_even_if_it_was_not_saved_after_learning(addon, tmp_path):
    chair = scenes.add_grid("Chair")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "first.blend"))
    source = addon.scene.sources.Sources().of(chair)
    bpy.ops.wm.revert_mainfile()
    assert addon.scene.sources.Sources().find([source])
    bpy.ops.wm.read_homefile(use_empty=True)
    scenes.add_grid("Chair")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "second.blend"))
    assert not addon.scene.sources.Sources().find([source])
