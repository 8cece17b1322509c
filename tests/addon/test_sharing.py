"""Linked duplicates, and data linked from another file."""

from types import SimpleNamespace

import bpy
import numpy as np
import pytest

from tests.addon import scenes


def test_linked_duplicates_that_agree_keep_sharing(addon, taught, models):
    chair = scenes.add(models["chair"][0])
    twin = scenes.add_object("Twin", chair.data)
    twin.location.x = 3
    bpy.ops.shapekin.segment(collection="Scene Collection")
    assert twin.data == chair.data and addon.job_operator.outcome.question is None
    assert sorted(twin.vertex_groups.keys()) == sorted(set(scenes.parts(chair)))
    assert "shapekin_result" in twin


def test_a_shared_mesh_gets_the_labels_of_most_of_its_objects(addon):
    snapshot = addon.scene.capture.Snapshot.take(addon.scene.assets.Handle.of(scenes.add_grid()))
    rows = [[0, 0, 0, 0], [1, 1, 1, 0], *[[1, 1, 1, 1]] * 3]
    labels = [addon.wire.shape.Labels(("body", "wheel"), np.array(row)) for row in rows]
    meshes = [(snapshot, SimpleNamespace(labels=each)) for each in labels]
    assert addon.operators.segment._most_typical_first(meshes)[0] is meshes[2]


def test_where_they_differ_the_artist_is_asked_and_equals_still_share(addon, consent):
    car, mesh = scenes.add_object("Car"), scenes.add_grid("front.001").data
    bpy.data.objects["front.001"].parent = car
    for name in ("front.002", "rear.001", "rear.002"):
        scenes.add_object(name, mesh, parent=car)
    scenes.select(car)
    bpy.ops.shapekin.take_labels(origin="NAMES")
    assert len(bpy.data.meshes) == 1
    assert "rear.001" in addon.job_operator.outcome.question.text
    scenes.select()
    consent()
    assert [set(scenes.parts(wheel)) for wheel in car.children] == [{"front"}] * 2 + [{"rear"}] * 2
    assert [wheel.vertex_groups.keys() for wheel in car.children][1:3] == [["front"], ["rear"]]
    assert len(bpy.data.meshes) == 2


@pytest.fixture
def link(taught, models, tmp_path):
    path = str(tmp_path / "assets.blend")
    collection = scenes.add_collection("Assets")
    chair = scenes.add(models["chair"][0], collection)
    bpy.data.libraries.write(path, {collection})
    bpy.data.batch_remove([chair.data, chair, collection])

    def link(kind):
        with bpy.data.libraries.load(path, link=True) as (offered, taken):
            setattr(taken, kind, getattr(offered, kind))
        return getattr(taken, kind)[0]

    return link


@pytest.mark.parametrize("kind", ["meshes", "objects"])
def test_linked_data_is_made_local_only_when_asked(link, consent, models, kind):
    if kind == "meshes":
        scenes.add_object("Chair", link(kind))
    else:
        bpy.context.scene.collection.objects.link(link(kind))
    bpy.ops.shapekin.segment(collection="Scene Collection")
    [chair] = bpy.context.scene.objects
    assert chair.data.library and not chair.vertex_groups
    consent()
    [chair] = bpy.context.scene.objects
    assert chair.library is None and chair.data.library is None
    assert scenes.accuracy(chair, models["chair"][0].parts) > 0.9


def test_a_linked_collection_is_named_with_the_remedy(link):
    bpy.context.scene.collection.children.link(link("collections"))
    with pytest.raises(RuntimeError, match=r"chair_000.*Make Local"):
        bpy.ops.shapekin.segment(collection="Assets")
