import bpy
import numpy as np
import pytest

from tests.addon import scenes


@pytest.fixture
def read(addon):
    def read(obj):
        [asset] = addon.scene.assets.around([obj], "HIERARCHY")
        return addon.jobs.finish(addon.scene.capture.capture(asset))

    return read


def volume(shape):
    return np.linalg.det(shape.vertices[shape.triangles]).sum() / 6


def add_cube():
    bpy.ops.mesh.primitive_cube_add()
    return bpy.context.object


def test_a_shape_is_in_world_space_and_right_side_out(read):
    parent, cube = scenes.add_object("Parent"), add_cube()
    cube.parent, parent.location, cube.scale = parent, (10, 0, 0), (-1, 2, 3)
    shape = read(cube).shape
    assert shape.vertices.min(axis=0).tolist() == [9, -2, -3]
    assert volume(shape) == pytest.approx(48)
    assert shape.triangle_polygons.tolist() == np.repeat(range(6), 2).tolist()


@pytest.mark.parametrize("how", ["hidden", "disabled", "excluded"])
def test_hidden_objects_are_read_where_they_stand(read, how, tmp_path):
    collection = scenes.add_collection("Away")
    cube = scenes.add_object("Hidden", add_cube().data.copy(), collection)
    cube.location.z = 5
    bpy.context.view_layer.update()
    cube.hide_set(how == "hidden")
    cube.hide_viewport = how == "disabled"
    bpy.context.view_layer.layer_collection.children["Away"].exclude = how == "excluded"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "hidden.blend"))
    bpy.ops.wm.revert_mainfile()
    assert read(bpy.data.objects["Hidden"]).shape.vertices[:, 2].min() == 4


def test_several_objects_join_with_their_materials_and_sharp_edges(read):
    root = scenes.add_object("Root")
    wood, steel = bpy.data.materials.new("Wood"), bpy.data.materials.new("Steel")
    for name, slots in (("A", [wood, steel]), ("B", [steel])):
        grid = scenes.add_grid(name, columns=2)
        grid.parent = root
        for material in slots:
            grid.data.materials.append(material)
        grid.data.polygons[1].material_index = len(slots) - 1
    grid.data.edges[0].use_edge_sharp = True
    captured = read(root)
    first, *rest = captured.shape.materials
    assert first not in rest and len(set(rest)) == 1
    assert captured.shape.sharp_edges.tolist() == [[6 + v for v in grid.data.edges[0].vertices]]
    assert captured.pieces[1].on_elements(np.arange(4)).tolist() == [2, 3]
    assert captured.pieces[1].on_vertices(np.arange(12)).tolist() == list(range(6, 12))


@pytest.mark.parametrize(
    "kind", ["SUBSURF", "MIRROR", "ARRAY", "BEVEL", "SOLIDIFY", "REMESH", "TRIANGULATE", "WELD"]
)
def test_answers_for_a_modified_mesh_return_to_the_right_base_elements(read, kind):
    cube = add_cube()
    for vertex in cube.data.vertices:
        vertex.co.x += 3
    cube.modifiers.new("Modifier", kind)
    before = scenes.contents()
    captured = read(cube)
    assert scenes.contents() == before
    shape, [piece] = captured.shape, captured.pieces
    seen = cube.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    assert len(shape.vertices) == len(seen.vertices)

    corners = scenes.positions(cube) - (3, 0, 0)
    assert (np.sign(piece.on_vertices(shape.vertices) - (3, 0, 0)) == corners).all()
    centres = np.array([polygon.center for polygon in seen.polygons]) - (3, 0, 0)
    normals = np.array([polygon.normal for polygon in cube.data.polygons])
    assert ((piece.on_elements(centres) @ normals.T).argmax(axis=1) == range(6)).all()
    assert (piece.on_elements(piece.labels_as_seen(np.arange(6))) == range(6)).all()


def test_faces_that_a_modifier_hides_take_their_neighbours_answer(read):
    grid = scenes.add_grid(columns=4)
    scenes.label(grid, ["shown", "shown", "", ""])
    grid.modifiers.new("Mask", "MASK").vertex_group = "shown"
    assert read(grid).pieces[0].on_elements(np.arange(2)).tolist() == [0, 1, 1, 1]


def test_shape_keys_count_as_they_are_seen(read):
    cube = add_cube()
    cube.shape_key_add(name="Basis")
    key = cube.shape_key_add(name="Tall")
    key.data[1].co.z, key.value = 5, 0.5
    assert read(cube).shape.vertices[1, 2] == 3


def test_edit_mode_is_read_as_it_stands_and_not_left(read):
    cube = add_cube()
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.subdivide()
    assert read(cube).shape.element_count == 24
    assert cube.mode == "EDIT"


def test_a_mesh_without_faces_is_a_cloud_unless_it_stands_beside_a_surface(read):
    cloud = scenes.add(scenes.Model("Cloud", np.eye(3).tolist(), [], []))
    assert read(cloud).shape.is_cloud
    cloud.parent = add_cube()
    assert len(read(cloud).shape.vertices) == 8


@pytest.mark.parametrize("vertices", [[], [(0, 0, 0), (1, 0, 0), (0, float("nan"), 0)]])
def test_an_unusable_mesh_is_named(addon, read, vertices):
    with pytest.raises(addon.wire.errors.InputError, match='"Broken"'):
        read(scenes.add(scenes.Model("Broken", vertices, [], [])))


def test_displacements_return_to_the_objects_own_space(read):
    cube = add_cube()
    cube.scale, cube.rotation_euler = (-2, 1, 4), (0.3, 0.2, 1)
    [piece] = read(cube).pieces
    local = piece.local_vectors(np.eye(3))
    assert local @ np.array(cube.matrix_world)[:3, :3].T == pytest.approx(np.eye(3), abs=1e-6)
