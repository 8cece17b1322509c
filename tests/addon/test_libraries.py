"""Learn, Suggest, examples, and managing libraries."""

import bpy
import pytest

from tests.addon import scenes


def test_suggest_selects_its_objects_after_reopening_and_renaming(addon, client, learnt_file):
    bpy.ops.wm.open_mainfile(filepath=str(learnt_file))
    wanted = client.suggest("Learnt", 2)
    objects = {bpy.data.objects[addon.scene.sources.display_name(each)] for each in wanted}
    for obj in objects:
        obj.name = "Renamed"
    bpy.ops.shapekin.suggest(count=2)
    assert set(bpy.context.selected_objects) == objects


def test_suggest_in_another_file_brings_the_members_and_ignores_namesakes(learnt, models):
    namesakes = {scenes.add_grid(model.name) for model in models["chair"][:16]}
    for _ in range(2):
        bpy.ops.shapekin.suggest(count=2)
    brought = set(bpy.context.scene.objects) - namesakes
    assert set(bpy.context.selected_objects) == brought and len(brought) == 2
    assert not any(obj.data.validate() for obj in brought)


def export(model, path):
    scenes.select(obj := scenes.add(model))
    if path.suffix == ".obj":
        bpy.ops.wm.obj_export(filepath=str(path), export_selected_objects=True)
    elif path.suffix == ".glb":
        bpy.ops.export_scene.gltf(filepath=str(path), use_selection=True)
    else:
        bpy.ops.export_scene.fbx(filepath=str(path), use_selection=True)
    bpy.data.batch_remove([obj.data, obj])


def test_learning_from_a_folder_leaves_no_trace_and_names_bad_files(
    addon, client, models, tmp_path
):
    folder = tmp_path / "Stools"
    (folder / "more").mkdir(parents=True)
    paths = [folder / name for name in ("a.obj", "b.glb", "more/c.fbx")]
    for model, path in zip(models["chair"], paths, strict=False):
        export(model, path)
    (folder / "broken.glb").write_bytes(b"glTF")
    scenes.edit_faces(scenes.add_grid(), [0])
    before = scenes.contents()
    bpy.ops.shapekin.learn(folder=str(folder), matcher=True, training_steps=10)
    assert scenes.contents() == before and client.info("Stools").matcher
    [problem] = addon.job_operator.outcome.problems
    assert problem.startswith("broken.glb can't be imported") and ".py" not in problem
    assert {member.source for member in client.members("Stools")} == set(map(str, paths))
    heights = client.member_shape("Stools", str(paths[1])).vertices[:, 2]
    assert heights.max() == pytest.approx(max(z for *_, z in models["chair"][1].vertices))


def test_cancelling_learn_stops_the_training_and_makes_no_library(addon, client, models):
    learn, read = addon.operators.learn, addon.operators.gathering.read_objects
    for model in models["chair"][:3]:
        scenes.add(model)
    shapes = addon.scene.assets.in_collection(bpy.context.scene.collection, "OBJECT")
    readers = [lambda asset=asset: read(asset, asset.name) for asset in shapes]
    job = addon.jobs.Job("Learn", addon.server.connect)
    steps = learn.train(job, addon.wire.messages.OpenJob("Cancelled"), readers)
    while not any(each.state == "running" for each in client.status().jobs):
        next(steps)
    [status] = client.status().jobs
    steps.close()
    while not status.finished:
        status = client.submit(addon.wire.messages.GetJob(status.id)).result()
    assert status.state == "cancelled"
    assert "Cancelled" not in [entry.name for entry in client.libraries()]


@pytest.fixture
def example(addon, models):
    scenes.select(obj := scenes.add(models["table"][0]))
    scenes.label(obj, models["table"][0].parts)
    return obj


def test_teaching_again_replaces_the_example_and_forget_removes_it(client, example):
    bpy.ops.shapekin.teach(library="Tables")
    example.name, example.vertex_groups["top"].name = "Desk", "surface"
    bpy.ops.shapekin.teach()
    [taught] = client.info("Tables").examples
    assert set(taught.parts) == {"surface", "legs"}
    assert example["shapekin_result"]["taught"]
    bpy.ops.shapekin.forget(source=taught.source)
    assert not client.info("Tables").examples and not example["shapekin_result"]["taught"]
    bpy.ops.shapekin.delete_library()


def test_a_library_is_renamed_exported_deleted_and_imported(addon, client, example, tmp_path):
    settings = bpy.context.scene.shapekin
    bpy.ops.shapekin.teach(library="Draft")
    bpy.ops.shapekin.rename_library(new_name="Столы: a/b")
    assert settings.library == example["shapekin_result"]["library"] == "Столы: a/b"
    bpy.ops.shapekin.export_library(filepath=str(tmp_path / "Desks"))
    bpy.ops.shapekin.delete_library()
    assert not settings.library and not {"Draft", "Столы: a/b"} & addon.catalogue.entries.keys()
    for name in ("Desks", "Desks 2"):
        bpy.ops.shapekin.import_library(filepath=str(tmp_path / "Desks.shapekin"))
        assert settings.library == name and len(client.info(name).examples) == 1
    for name in ("Desks", "Desks 2"):
        bpy.ops.shapekin.delete_library(library=name)


def test_a_file_that_is_no_library_is_refused(addon, tmp_path):
    (path := tmp_path / "Notes.shapekin").write_text("not a library")
    with pytest.raises(RuntimeError, match="Notes"):
        bpy.ops.shapekin.import_library(filepath=str(path))
    bpy.ops.shapekin.list_libraries()
    assert "Notes" not in addon.catalogue.entries
