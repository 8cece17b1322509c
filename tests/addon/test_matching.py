"""Match Scan: the real asset, wherever it is, fitted to a scan in any pose."""

import bpy
import numpy as np
import pytest
from mathutils import Euler, Matrix
from mathutils.kdtree import KDTree

from tests.addon import scenes

POSE = Matrix.LocRotScale((3, -2, 1), Euler((0.4, -0.3, 2.0)), (1.7, 1.7, 1.7))


def surface_points(model, count=3000, seed=0):
    dice = np.random.default_rng(seed)
    corners = np.array(model.vertices)[np.array(model.polygons)]
    areas = np.linalg.norm(np.cross(*(corners[:, 1:] - corners[:, :1]).swapaxes(0, 1)), axis=1)
    chosen = corners[dice.choice(len(areas), count, p=areas / areas.sum())]
    return np.einsum("nc,ncx->nx", dice.dirichlet([1, 1, 1], count), chosen)


def add_scan(model, stretch=1.0, pose=POSE):
    points = surface_points(model) * (stretch, 1, 1)
    scenes.select(scan := scenes.add(scenes.Model("Scan", points.tolist(), [], [])))
    scan.matrix_world = pose
    return scan


def dress(obj):
    """UVs and a material, which a library does not hold."""
    obj.data.materials.append(bpy.data.materials.get("Oak") or bpy.data.materials.new("Oak"))
    layer = obj.data.uv_layers.new(name="Atlas")
    layer.uv.foreach_set("vector", np.linspace(0, 1, 2 * len(obj.data.loops), dtype=np.float32))
    return obj


def is_dressed(obj):
    return bool(obj.data.uv_layers) and [s.name[:3] for s in obj.material_slots] == ["Oak"]


def result():
    root = bpy.context.view_layer.objects.active
    return root, [obj for obj in (root, *root.children) if obj.type == "MESH"]


def misfit(scan, meshes):
    """The mean distance from the meshes' vertices to the scan, as a share of its size."""
    bpy.context.view_layer.update()
    points, tree = scenes.seen(scan), KDTree(len(scan.data.vertices))
    for index, point in enumerate(points):
        tree.insert(point, index)
    tree.balance()
    gaps = [tree.find(vertex)[2] for obj in meshes for vertex in scenes.seen(obj)]
    return np.mean(gaps) / np.linalg.norm(np.ptp(points, axis=0))


@pytest.fixture
def stock(addon, request):
    """`stock(*objects)` adds them to a new library, which is chosen in the panel."""

    def add(*objects, **arguments):
        scenes.select(*objects)
        bpy.ops.shapekin.add_assets(library=request.node.name, **arguments)
        return request.node.name

    yield add
    bpy.ops.shapekin.delete_library(library=request.node.name)


@pytest.fixture
def furniture(stock, models):
    kinds = [models[kind][0] for kind in ("chair", "table", "mug")]
    stock(*(objects := [dress(scenes.add(model)) for model in kinds]))
    return objects


def test_the_asset_arrives_with_its_own_data_and_the_fit_as_a_shape_key(furniture, models):
    chair, before = furniture[0], scenes.positions(furniture[0])
    chair.vertex_groups.new(name="mine").add([0], 0.5, "REPLACE")
    chair.shape_key_add(name="Basis"), chair.shape_key_add(name="Fit")
    chair.location, chair.rotation_euler, chair.scale = (9, 9, 0), (0, 0, 1), (-2, 2, 3)
    scan = add_scan(models["chair"][0], stretch=1.25)
    assert bpy.ops.shapekin.match() == {"FINISHED"}
    root, [copy] = result()
    assert root.name == f"{chair.name} Match" and is_dressed(copy)
    assert copy.vertex_groups.keys() == ["mine"] and "shapekin_source" not in copy
    assert np.array_equal(scenes.positions(copy), before) and copy.data != chair.data
    assert len(chair.data.shape_keys.key_blocks) == 2
    fitted = misfit(scan, [copy])
    copy.data.shape_keys.key_blocks["Fit.001"].value = 0
    assert fitted < 0.015 and fitted < misfit(scan, [copy])


def test_candidates_are_flipped_through_after_reopening(furniture, models, tmp_path):
    add_scan(models["table"][0])
    bpy.ops.shapekin.match()
    first, count = scenes.seen(result()[0]), len(bpy.data.objects)
    scores = [each["score"] for each in result()[0]["shapekin_match"]["candidates"]]
    assert len(scores) == 3 and scores == sorted(scores, reverse=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "room.blend"))
    bpy.ops.wm.revert_mainfile()
    assert scenes.seen(result()[0]) == pytest.approx(first, abs=1e-4)
    result()[0].location.x += 5
    bpy.ops.shapekin.choose_match(rank=2)
    assert not result()[0].name.startswith("table") and is_dressed(result()[0])
    bpy.ops.shapekin.choose_match(rank=1)
    assert scenes.seen(result()[0]) == pytest.approx(first + np.array([5, 0, 0]), abs=1e-4)
    assert len(bpy.data.objects) == len(bpy.data.meshes) == count
    with pytest.raises(RuntimeError, match="from 1 to 3"):
        bpy.ops.shapekin.choose_match(rank=4)


def test_matching_again_replaces_the_copy_unless_it_was_edited(addon, furniture, models):
    scan = add_scan(models["chair"][0], stretch=1.25)
    bpy.ops.shapekin.match()
    bpy.ops.shapekin.match(flexibility=0)
    [copy] = bpy.data.collections["Matches"].objects
    basis, fit = (np.array([p.co for p in key.data]) for key in copy.data.shape_keys.key_blocks)
    assert fit == pytest.approx(basis, abs=1e-5)
    copy.data.uv_layers[0].uv[0].vector = (0.5, 0.5)
    scenes.select(scan)
    bpy.ops.shapekin.match()
    assert len(bpy.data.collections["Matches"].objects) == 2 and "shapekin_match" not in copy
    assert "so it stays" in addon.job_operator.outcome.problems[0]


def test_a_match_is_one_undo_step(furniture, models):
    add_scan(models["mug"][0])
    bpy.ops.ed.undo_push()
    before = scenes.contents()
    bpy.ops.shapekin.match("EXEC_DEFAULT", True)
    assert scenes.contents() != before
    bpy.ops.ed.undo()
    assert scenes.contents() == before


def test_an_asset_in_pieces_comes_from_another_blend_file(stock, models, tmp_path):
    root = scenes.add_in_pieces(models["chair"][1])
    root.rotation_euler.z, root.location = 0.7, (4, 0, 0)
    for piece in root.children:
        dress(piece)
    library, name, count = stock(root), root.name, len(root.children)
    root.name = "Renamed"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "assets.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    scan = add_scan(models["chair"][1], stretch=1.2)
    for _ in range(2):
        bpy.ops.shapekin.match(library=library)
    root, pieces = result()
    assert root.name == f"{name} Match" and len(pieces) == count and all(map(is_dressed, pieces))
    assert misfit(scan, pieces) < 0.015
    assert len(bpy.data.objects) == count + 2 and bpy.data.materials.keys() == ["Oak"]
    fits = [piece.data.shape_keys.key_blocks["Fit"] for piece in pieces]
    next(fit for fit in fits if not fit.id_data.animation_data).value = 0.25
    graph = bpy.context.evaluated_depsgraph_get()
    values = [fit.id_data.evaluated_get(graph).key_blocks["Fit"].value for fit in fits]
    assert values == pytest.approx([0.25] * count)


def test_a_file_that_the_command_line_read_is_imported_and_gets_its_parts(
    addon, client, models, tmp_path
):
    model, path = models["chair"][2], tmp_path / "chair.glb"
    scenes.select(dress(scenes.add(model)))
    bpy.ops.export_scene.gltf(filepath=str(path))
    bpy.ops.wm.read_homefile(use_empty=True)
    wire = addon.wire.shape
    y_up = np.array(model.vertices)[:, [0, 2, 1]] * (1, 1, -1)
    shape = wire.Shape(y_up, np.array(model.polygons), source=str(path))
    client.teach("From files", shape, wire.Labels.from_text(model.parts))
    scan = add_scan(model)
    bpy.ops.shapekin.match(library="From files")
    root, [copy] = result()
    assert root.name == "chair Match" and is_dressed(copy) and misfit(scan, [copy]) < 0.015
    assert set(copy.vertex_groups.keys()) == set(model.parts)
    assert scenes.accuracy(copy, model.parts) > 0.95
    assert len(bpy.data.objects) == 2
    bpy.ops.shapekin.delete_library(library="From files")


@pytest.mark.parametrize("fate", ["was not found", "has changed"])
def test_without_its_original_the_librarys_copy_arrives_with_a_note(addon, stock, models, fate):
    stock(chair := dress(scenes.add(models["chair"][0])))
    if fate == "has changed":
        chair.data = dress(scenes.add(models["table"][0])).data
    else:
        bpy.data.objects.remove(chair)
    scan = add_scan(models["chair"][0])
    bpy.ops.shapekin.match()
    assert not result()[0].data.uv_layers and misfit(scan, result()[1]) < 0.015
    assert fate in addon.job_operator.outcome.problems[0]


def test_a_mirror_is_applied_to_the_copy_and_a_bevel_is_not(stock, models):
    model = models["chair"][0]
    right = np.array(model.vertices)[np.array(model.polygons)][..., 0].mean(axis=1) > 0
    half, table = (
        dress(scenes.add(scenes.only(model, right, "Half"))),
        scenes.add(models["table"][0]),
    )
    half.modifiers.new("Mirror", "MIRROR")
    table.modifiers.new("Bevel", "BEVEL").width = 0.002
    stock(half, table)
    half.hide_viewport = True
    scan = add_scan(model)
    bpy.ops.shapekin.match()
    copy = result()[0]
    assert not copy.modifiers and len(copy.data.polygons) == 2 * len(half.data.polygons)
    assert is_dressed(copy) and misfit(scan, [copy]) < 0.015 and half.modifiers
    bpy.ops.shapekin.choose_match(rank=2)
    assert result()[0].modifiers.keys() == ["Bevel"]


def test_regions_of_one_mesh_are_matched_one_by_one(furniture, models):
    chair, table = models["chair"][0], models["table"][0]
    vertices = [*chair.vertices, *(np.array(table.vertices) + np.array([4, 0, 0])).tolist()]
    polygons = [*chair.polygons, *(np.array(table.polygons) + len(chair.vertices)).tolist()]
    room = scenes.add(scenes.Model("Room", vertices, polygons, []))
    scenes.edit_faces(room, [])
    with pytest.raises(RuntimeError, match="No faces are selected"):
        bpy.ops.shapekin.match()
    for faces in (range(len(chair.polygons)), range(len(chair.polygons), len(polygons))):
        scenes.edit_faces(room, faces)
        bpy.ops.shapekin.match(keep_upright=True)
    found = bpy.data.collections["Matches"].objects
    assert sorted(found.keys()) == [f"{chair.name} Match", f"{table.name} Match"]
    for obj in found:
        assert obj.matrix_world.to_3x3().normalized()[2][2] == pytest.approx(1, abs=1e-3)
    assert scenes.seen(found[f"{table.name} Match"])[:, 0].min() > 2
    scenes.select(found[f"{chair.name} Match"])
    with pytest.raises(RuntimeError, match="has changed"):
        bpy.ops.shapekin.match()


def test_a_scan_unlike_every_asset_is_reported(addon, stock, models):
    stock(scenes.add(models["table"][0]))
    points = np.random.default_rng(0).normal(size=(3000, 3))
    scenes.select(scenes.add(scenes.Model("Bush", points.tolist(), [], [])))
    assert bpy.ops.shapekin.match() == {"FINISHED"}
    assert '"Bush" is unlike every asset' in addon.job_operator.outcome.problems[0]


@pytest.mark.skipif(bpy.app.version < (4, 5), reason="makes no Point Cloud objects")
def test_a_point_cloud_object_is_a_scan_and_automatic_searches_the_libraries(furniture, models):
    scan = add_scan(models["mug"][0])
    bpy.ops.object.convert(target="POINTCLOUD", keep_original=True)
    [cloud] = (obj for obj in bpy.data.objects if obj.type == "POINTCLOUD")
    scenes.select(cloud)
    bpy.context.scene.shapekin.library = ""
    bpy.ops.shapekin.match()
    assert result()[0].name.startswith("mug") and misfit(scan, result()[1]) < 0.015


def test_an_added_asset_is_replaced_and_removed(client, stock, models):
    library = stock(table := scenes.add(models["table"][0]))
    table.name = "Desk"
    stock(table)
    [source] = client.info(library).assets
    bpy.ops.shapekin.remove_asset(source=source)
    assert not client.info(library).assets


@pytest.mark.parametrize("flat", [False, True])
def test_any_move_of_an_asset_is_undone(addon, flat):
    frames, Shape = addon.matching.frames, addon.wire.shape.Shape
    for seed in range(20):
        dice = np.random.default_rng(seed)
        points = dice.normal(size=(30, 3)) * (1, 1, not flat)
        linear = dice.normal(size=(3, 3)) + 3 * np.eye(3)
        now = points @ linear + 100 * dice.normal(size=3)
        frame = frames.by_vertices(Shape(now), Shape(points))
        assert frames.moved(frame, now) == pytest.approx(points, abs=1e-4)
        assert abs(np.linalg.det(frame)) > 1e-4
        assert frames.by_vertices(Shape(dice.permutation(now)), Shape(points)) is None
