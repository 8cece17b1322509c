"""Show Prototypes, Teach Prototypes and Reconstruct."""

import bpy
import numpy as np
import pytest

from tests.addon import scenes

ops = bpy.ops.shapekin
BEAD_VERTICES, BEAD_FACES = 12, 20


def bead_centres(obj):
    return scenes.seen(obj).reshape(-1, BEAD_VERTICES, 3).mean(axis=1)


def gallery():
    ops.show_prototypes()
    return sorted(bpy.context.selected_objects, key=lambda obj: obj.name)


def test_each_slider_spans_the_members_range(client, learnt):
    for obj, prototype in zip(gallery(), client.prototypes(learnt), strict=True):
        low, middle, high = prototype.percentiles
        start, scale = bead_centres(obj), obj.scale.x
        median = scale * (prototype.points + np.tensordot(middle, prototype.basis, 1))
        assert np.allclose(start - start[0], median - median[0], atol=1e-5)
        blocks = obj.data.shape_keys.key_blocks[1:]
        for block, field, *ends in zip(
            blocks, prototype.basis, low - middle, high - middle, strict=True
        ):
            for value, end in zip((block.slider_min, block.slider_max), ends, strict=True):
                block.value = value
                assert np.allclose(bead_centres(obj) - start, scale * end * field, atol=1e-5)
            block.value = 0


def test_solid_view_shows_each_point_in_its_parts_colour(client, learnt):
    for obj, prototype in zip(gallery(), client.prototypes(learnt), strict=True):
        assert scenes.parts(obj)[::BEAD_FACES] == prototype.labels.to_text()
        faces = list(obj.data.polygons)[::BEAD_FACES]
        shown = [obj.data.materials[face.material_index].diffuse_color[:3] for face in faces]
        parts = bpy.context.scene.shapekin.parts
        assert np.allclose(shown, [parts[name].colour[:] for name in prototype.labels.to_text()])


def test_the_gallery_stands_clear_of_the_scene_at_its_scale(learnt, models):
    chair = scenes.add(models["chair"][16])
    chair.scale = (100, 100, 100)
    scenes.select(chair)
    first, second = map(scenes.seen, gallery())
    assert first[:, 0].max() < second[:, 0].min()
    assert max(first[:, 1].max(), second[:, 1].max()) < scenes.seen(chair)[:, 1].min()
    assert np.ptp(first, axis=0).max() == pytest.approx(max(chair.dimensions), rel=0.3)


def test_showing_again_keeps_place_pose_and_untaught_labels(learnt):
    obj = gallery()[0]
    obj.location.z = 5
    ops.randomise_sliders(seed=0)
    scenes.edit_faces(obj, range(BEAD_FACES))
    ops.assign_part(part="knob")
    bpy.ops.object.mode_set(mode="OBJECT")
    before = scenes.seen(obj)

    assert gallery()[0] == obj
    assert len(bpy.data.objects) == 2
    assert np.array_equal(scenes.seen(obj), before)
    assert scenes.parts(obj)[0] == "knob"


def test_labelled_prototypes_teach_the_library_until_it_learns_again(
    client, learnt, models, tmp_path
):
    for model in models["chair"][:6]:
        scenes.add(model)
    ops.learn(
        library="By Prototype", collection="Scene Collection", prototypes=2, training_steps=10
    )
    prototypes = gallery()
    with pytest.raises(RuntimeError, match="no labels"):
        ops.teach_prototypes()
    for obj in prototypes:
        heights = bead_centres(obj)[:, 2]
        upper = heights > (heights.min() + heights.max()) / 2
        for part, beads in (("upper", upper), ("lower", ~upper)):
            scenes.edit_faces(obj, (np.flatnonzero(beads) * BEAD_FACES).tolist())
            ops.assign_part(part=part)
    bpy.ops.object.mode_set(mode="OBJECT")
    scenes.select(*prototypes)

    ops.teach_prototypes()

    assert len(client.info("By Prototype").examples) == 2
    chair = scenes.add(models["chair"][16])
    scenes.select(chair)
    ops.segment()
    middle = chair.dimensions.z / 2
    truth = ["upper" if face.center.z > middle else "lower" for face in chair.data.polygons]
    clear = [
        i for i, face in enumerate(chair.data.polygons) if abs(face.center.z / middle - 1) > 0.4
    ]
    assert np.mean(np.array(scenes.parts(chair))[clear] == np.array(truth)[clear]) > 0.9

    client.export_library(learnt, tmp_path / "other.shapekin")
    client.delete("By Prototype")
    client.import_library("By Prototype", tmp_path / "other.shapekin")
    scenes.select(prototypes[0])
    with pytest.raises(RuntimeError, match="has learnt again"):
        ops.teach_prototypes()
    prototypes[0].name = "Keepsake"
    fresh = gallery()
    assert set(fresh[0].users_collection[0].objects) == {*fresh, bpy.data.objects["Keepsake"]}


def test_the_reconstruction_lies_over_the_shape_with_its_sliders_as_fitted(
    addon, client, learnt, models
):
    chair = scenes.add(models["chair"][16])
    chair.location, chair.scale, chair.rotation_euler.z = (4, -2, 1), (-3, 3, 3), 0.4
    scenes.select(chair)
    [asset] = addon.scene.assets.around([chair], "HIERARCHY")
    shape = addon.jobs.finish(addon.scene.capture.capture(asset)).shape
    expected, before = client.reconstruct(learnt, shape), scenes.contents()[2][chair.name]

    ops.reconstruct()
    scenes.select(chair)
    ops.reconstruct()

    [beads] = [obj for obj in bpy.data.objects if obj != chair]
    assert scenes.contents()[2][chair.name] == before
    assert np.allclose(bead_centres(beads), expected.points, atol=1e-4)
    assert np.allclose(expected.points.mean(axis=0), shape.vertices.mean(axis=0), atol=0.8)
    assert any(block.value for block in beads.data.shape_keys.key_blocks[1:])
    ops.randomise_sliders(seed=0)
    assert not np.allclose(bead_centres(beads), expected.points, atol=1e-3)
    ops.reset_sliders()
    assert np.allclose(bead_centres(beads), expected.points, atol=1e-4)
