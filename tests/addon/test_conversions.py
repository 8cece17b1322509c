import bpy
import numpy as np
import pytest

from tests.addon import scenes


@pytest.fixture
def ball(addon):
    bpy.ops.mesh.primitive_uv_sphere_add(segments=8, ring_count=6)
    obj = bpy.context.object
    obj.data.shade_smooth()
    scenes.label(obj, ["top" if face.center.z > 0 else "bottom" for face in obj.data.polygons])
    bpy.ops.shapekin.take_labels(origin="GROUPS")
    return obj


def give_materials(obj):
    for name in ("Red", "Blue"):
        obj.data.materials.append(bpy.data.materials.new(name))
    for face in obj.data.polygons:
        face.material_index = face.index % 2


def shown(obj):
    return [obj.data.materials[face.material_index].name for face in obj.data.polygons]


def test_materials_replace_the_artists_only_when_asked_and_can_be_taken_back(ball, consent):
    give_materials(ball)
    own = shown(ball)
    bpy.ops.shapekin.make_materials()
    assert shown(ball) == own
    consent()
    bpy.ops.shapekin.make_materials()
    assert shown(ball) == scenes.parts(ball) and len(ball.data.materials) == 4
    bpy.ops.shapekin.clear_parts()
    assert shown(ball) == own and len(ball.data.materials) == 2


def test_face_sets_replace_the_artists_only_when_asked(ball, consent):
    def sets():
        return [each.value for each in ball.data.attributes[".sculpt_face_set"].data]

    bpy.ops.shapekin.make_face_sets()
    assert len(set(sets())) == len(set(zip(sets(), scenes.parts(ball), strict=True))) == 2
    ball.data.attributes[".sculpt_face_set"].data[0].value = 9
    bpy.ops.shapekin.make_face_sets()
    assert sets()[0] == 9
    consent()
    assert sets()[0] != 9


def corners(obj):
    """Material, position, UV and normal of every corner, in an order of their own."""
    mesh, names = obj.data, shown(obj)
    return [
        (names[face.index], *face.center, *mesh.uv_layers[0].uv[i].vector, *normal.vector)
        for face in mesh.polygons
        for i, normal in ((i, mesh.corner_normals[i]) for i in face.loop_indices)
    ]


def test_separate_objects_keep_uvs_materials_and_shading(ball):
    give_materials(ball)
    ball.parent = scenes.add_object("Stand")
    ball.location.x, ball.parent.location.y, ball.parent.scale = 4, 1, (2, 2, -2)
    bpy.ops.shapekin.separate_parts()
    pieces = bpy.context.selected_objects
    assert sorted(obj.name for obj in pieces) == ["Sphere bottom", "Sphere top"]
    assert ball.hide_get() and all(obj.matrix_world == ball.matrix_world for obj in pieces)
    whole = sorted(corners(ball))
    joined = sorted(row for obj in pieces for row in corners(obj))
    assert [row[:6] for row in joined] == [row[:6] for row in whole]
    assert np.allclose([row[6:] for row in joined], [row[6:] for row in whole], atol=0.01)


def test_similar_shapes_are_selected_and_sorted(addon, learnt, models):
    collection = scenes.add_collection("Chairs")
    roots = [scenes.add_in_pieces(model, collection) for model in models["chair"][:6]]
    bpy.ops.shapekin.segment(collection="Chairs")
    kin = {root: addon.operators.organise.kin(root.children[0]) for root in roots}
    scenes.select(roots[0].children[0])
    bpy.ops.shapekin.select_similar()
    similar = {root for root in roots if kin[root] == kin[roots[0]]}
    assert {obj.parent for obj in bpy.context.selected_objects} == similar
    for _ in range(2):
        bpy.ops.shapekin.sort_into_collections(collection="Chairs")
    assert set(collection.children_recursive) == set(collection.children)
    for root in roots:
        for obj in (root, *root.children):
            assert [home.name for home in obj.users_collection] == [kin[root]]
