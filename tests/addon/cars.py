"""A generated car, built as kits build them, and measures of what must survive an export."""

import bmesh
import bpy
import numpy as np
from mathutils import Matrix

from tests.addon import scenes

RADIUS = 0.3


def add_car(name="Car", length=2.6, labelled=True):
    """It faces -Y. Its four wheels share one mesh, and the left two are mirrored."""
    root = scenes.add_object(name)
    body = _add_solid("body", root, "Paint")
    editable = bmesh.new()
    editable.loops.layers.uv.new("UVMap")
    for centre, size in (((0, 0, 0.5), (1.1, length, 0.6)), ((0, 0.4, 1.0), (0.9, 1.1, 0.4))):
        box = Matrix.LocRotScale(centre, None, size)
        bmesh.ops.create_cube(editable, size=1, matrix=box, calc_uvs=True)
    # Split at every edge, as glTF has hard edges.
    bmesh.ops.split_edges(editable, edges=editable.edges)
    editable.to_mesh(body.data)

    editable.clear()
    editable.loops.layers.uv.new("UVMap")
    # The origin is on the wheel's inner rim, where it is no use as a pivot.
    lying = Matrix.Translation((0.1, 0, RADIUS)) @ Matrix.Rotation(np.pi / 2, 4, "Y")
    sizes = {"radius1": RADIUS, "radius2": 0.9 * RADIUS, "depth": 0.2}
    bmesh.ops.create_cone(
        editable, cap_ends=True, segments=16, matrix=lying, calc_uvs=True, **sizes
    )
    first = _add_solid("wheel_frontRight", root, "Rubber")
    editable.to_mesh(first.data)
    editable.free()
    first.data.shade_smooth()
    first.data.set_sharp_from_angle(angle=0.7)
    names = ("wheel_backRight", "wheel_frontLeft", "wheel_backLeft")
    for wheel in (first, *(scenes.add_object(each, first.data, parent=root) for each in names)):
        side, end = -1 if "Left" in wheel.name else 1, -1 if "front" in wheel.name else 1
        wheel.location, wheel.scale.x = (side * 0.5, end * 0.3 * length, 0), side
    scenes.select(root)
    if labelled:
        bpy.ops.shapekin.take_labels(origin="NAMES")
    return root


def add_chair(model, name="Chair"):
    root = scenes.add_in_pieces(model)
    root.name = name
    scenes.select(root)
    bpy.ops.shapekin.take_labels(origin="NAMES")
    return root


def extremes(blocks):
    """Sets each slider alone to each end, and then all at once to a few of their corners."""
    ends = np.array([(block.slider_min, block.slider_max) for block in blocks])
    sides = np.random.default_rng(0).integers(2, size=(3, len(blocks)))
    corners = [*ends.T, *np.take_along_axis(ends.T, sides, 0)]
    for values in [*np.diag(ends[:, 0]), *np.diag(ends[:, 1]), *corners, 0 * ends[:, 0]]:
        for block, value in zip(blocks, values, strict=True):
            block.value = value
        yield


def wheels_of(root):
    return [obj for obj in root.children_recursive if obj.name.startswith("wheel")]


def middle_of(obj):
    points = scenes.seen(obj)
    return (points.min(axis=0) + points.max(axis=0)) / 2


def out_of_round(before, after):
    """How much more the most stretched spoke has grown than the least, for (V, 3) points."""
    spokes = [np.linalg.norm(each - each.mean(axis=0), axis=1) for each in (before, after)]
    growth = (spokes[1] / spokes[0].clip(1e-9))[spokes[0] > spokes[0].max() / 2]
    return growth.max() / growth.min() - 1


def widest_seam(before, after):
    """How far apart (V, 3) points are that were at one place before."""
    _, first, places = np.unique(
        before.round(5) + 0.0, axis=0, return_index=True, return_inverse=True
    )
    moves = after - before
    return abs(moves - moves[first[places.ravel()]]).max()


def meshes_under(root):
    return [obj for obj in (root, *root.children_recursive) if obj.type == "MESH"]


def points_of(root):
    return np.concatenate([scenes.seen(obj) for obj in meshes_under(root)])


def triangles_of(root):
    """(T, 3, 8) the place, UV and normal of each corner in world space, wound to face outwards."""
    rows = []
    for obj in meshes_under(root):
        evaluated = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
        mesh, matrix = evaluated.data, np.array(evaluated.matrix_world)
        places = scenes.seen(obj)[[loop.vertex_index for loop in mesh.loops]]
        uvs = np.array([each.vector for each in mesh.uv_layers[0].uv])
        normals = np.array([each.vector for each in mesh.corner_normals])
        normals = normals @ np.linalg.inv(matrix[:3, :3])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-9)
        corners = np.array([each.loops for each in mesh.loop_triangles])
        order = 1 if np.linalg.det(matrix) > 0 else -1
        rows.append(np.hstack([places, uvs, normals])[corners[:, ::order]])
    return np.concatenate(rows)


def area_vectors(triangles):
    return np.cross(*(triangles[:, 1:, :3] - triangles[:, :1, :3]).transpose(1, 0, 2)) / 2


def area_of(triangles):
    return np.linalg.norm(area_vectors(triangles), axis=1).sum()


def volume_of(triangles):
    """Negative if the faces point inwards."""
    return (area_vectors(triangles) * (triangles[:, 0, :3] - triangles[0, 0, :3])).sum() / 3


def worst_corner(before, after, columns=8):
    """The greatest distance from a corner of either to its nearest match in the other."""
    first, second = (
        np.unique(t.reshape(-1, 8)[:, :columns].round(6), axis=0) for t in (before, after)
    )
    squares = (first**2).sum(1)[:, None] + (second**2).sum(1) - 2 * first @ second.T
    return max(squares.min(axis=0).max(), squares.min(axis=1).max(), 0) ** 0.5


def load(path):
    """The root of an imported file."""
    before = set(bpy.data.objects)
    importer = bpy.ops.import_scene.fbx if path.suffix == ".fbx" else bpy.ops.import_scene.gltf
    importer(filepath=str(path))
    [root] = [obj for obj in set(bpy.data.objects) - before if obj.parent is None]
    bpy.context.view_layer.update()
    return root


def _add_solid(name, root, material):
    obj = scenes.add_object(name, bpy.data.meshes.new(name), parent=root)
    obj.data.materials.append(bpy.data.materials.get(material) or bpy.data.materials.new(material))
    return obj
