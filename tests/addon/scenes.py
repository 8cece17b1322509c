"""Building scenes, and reading results with nothing but Blender's own API."""

import importlib
import json
from dataclasses import dataclass

import bpy
import numpy as np

PACKAGE = "bl_ext.user_default.shapekin"


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    vertices: list
    polygons: list
    parts: list
    """The true part of each polygon."""


def read_models(path):
    kinds = json.loads(path.read_text())
    return {kind: [Model(**each) for each in models] for kind, models in kinds.items()}


def install(zip_path):
    bpy.ops.extensions.package_install_files(
        filepath=str(zip_path), repo="user_default", enable_on_install=True
    )
    return importlib.import_module(PACKAGE)


def add_collection(name, parent=None):
    collection = bpy.data.collections.new(name)
    (parent or bpy.context.scene.collection).children.link(collection)
    return collection


def add_object(name, data=None, collection=None, parent=None):
    obj = bpy.data.objects.new(name, data)
    obj.parent = parent
    (collection or bpy.context.scene.collection).objects.link(obj)
    return obj


def add(model, collection=None, parent=None):
    mesh = bpy.data.meshes.new(model.name)
    mesh.from_pydata(model.vertices, [], model.polygons)
    return add_object(model.name, mesh, collection, parent)


def only(model, keep, name):
    """The model's polygons of the mask `keep`, with their vertices."""
    used, polygons = np.unique(np.array(model.polygons)[keep], return_inverse=True)
    vertices, parts = np.array(model.vertices)[used], np.array(model.parts)[keep]
    return Model(name, vertices.tolist(), polygons.reshape(-1, 3).tolist(), parts.tolist())


def add_in_pieces(model, collection=None):
    """An empty with a child for each part, named after it."""
    root = add_object(model.name, None, collection)
    for part in dict.fromkeys(model.parts):
        add(only(model, np.array(model.parts) == part, part), collection, root)
    return root


def add_grid(name="Grid", columns=4, rows=1):
    """Unit quads, numbered along the rows."""
    width = columns + 1
    vertices = [(x, y, 0) for y in range(rows + 1) for x in range(width)]
    corners = (y * width + x for y in range(rows) for x in range(columns))
    return add(Model(name, vertices, [(i, i + 1, i + 1 + width, i + width) for i in corners], []))


def select(*objects):
    bpy.context.view_layer.update()
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj in objects)
    bpy.context.view_layer.objects.active = objects[0] if objects else None


def edit_faces(obj, indices):
    """Go to Edit Mode with these faces selected."""
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    select(obj)
    bpy.context.scene.tool_settings.mesh_select_mode = (False, False, True)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="DESELECT")
    bpy.ops.object.mode_set(mode="OBJECT")
    for index in indices:
        obj.data.polygons[index].select = True
    bpy.ops.object.mode_set(mode="EDIT")


def vertices_of(obj, polygons):
    return sorted({vertex for index in polygons for vertex in obj.data.polygons[index].vertices})


def label(obj, parts):
    """Make a vertex group of each part's polygons, as an artist's Assign does."""
    for part in filter(None, dict.fromkeys(parts)):
        polygons = [index for index, each in enumerate(parts) if each == part]
        obj.vertex_groups.new(name=part).add(vertices_of(obj, polygons), 1.0, "REPLACE")


def weights(obj):
    """Each group's weight at every vertex."""
    table = np.zeros((len(obj.vertex_groups), len(obj.data.vertices)))
    for vertex in obj.data.vertices:
        for member in vertex.groups:
            table[member.group, vertex.index] = member.weight
    return dict(zip(obj.vertex_groups.keys(), table, strict=True))


def parts(obj):
    """The part of each polygon by the face attribute, empty where it has none."""
    names = ["", *obj.data["shapekin_parts"]]
    return [names[each.value] for each in obj.data.attributes["shapekin_part"].data]


def accuracy(obj, truth):
    """The share of the area whose face attribute is right."""
    areas = [polygon.area for polygon in obj.data.polygons]
    return np.average(np.array(parts(obj)) == np.array(truth), weights=areas)


def group_accuracy(obj, truth):
    """The share of the area whose vertices lie mostly in the right vertex group."""
    names, table = zip(*weights(obj).items(), strict=True)
    table, polygons = np.array(table), obj.data.polygons
    found = [names[table[:, list(each.vertices)].sum(axis=1).argmax()] for each in polygons]
    return np.average(np.array(found) == np.array(truth), weights=[each.area for each in polygons])


def positions(obj):
    points = np.empty((len(obj.data.vertices), 3), np.float32)
    obj.data.vertices.foreach_get("co", points.ravel())
    return points.astype(float)


def seen(obj):
    """World positions after shape keys and modifiers."""
    evaluated = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    matrix = np.array(evaluated.matrix_world)
    return positions(evaluated) @ matrix[:3, :3].T + matrix[:3, 3]


def contents():
    """What a command might change, in a form to compare."""
    kinds = ("objects", "meshes", "materials", "collections", "scenes", "images", "shape_keys")
    names = {kind: getattr(bpy.data, kind).keys() for kind in kinds}
    objects = {
        obj.name: (sorted(obj.keys()), obj.data and obj.data.name, obj.mode)
        for obj in bpy.data.objects
    }
    meshes = {
        obj.name: (
            sorted(name for name in obj.data.attributes.keys() if "select" not in name),  # noqa: SIM118
            {name: row.tolist() for name, row in weights(obj).items()},
            positions(obj).tolist(),
        )
        for obj in bpy.data.objects
        if obj.type == "MESH"
    }
    return names, objects, meshes, bpy.context.scene.shapekin.parts.keys()
