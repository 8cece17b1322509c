"""Which objects make one shape."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from typing import Literal

import bpy

from ..wire.errors import InputError

Grouping = Literal["HIERARCHY", "OBJECT", "COLLECTION", "SELECTION"]
GROUPINGS = (
    ("HIERARCHY", "Hierarchy", "A root object and all its children are one shape", "OUTLINER", 0),
    ("OBJECT", "Object", "Each mesh object is a shape of its own", "OBJECT_DATA", 1),
    ("COLLECTION", "Collection", "Each collection is one shape", "OUTLINER_COLLECTION", 2),
    ("SELECTION", "Selection", "All the meshes together are one shape", "RESTRICT_SELECT_OFF", 3),
)
GENERATED = "shapekin_generated"
"""A custom property of objects that only display a result. They never count as part of a shape."""


@dataclass(frozen=True)
class Handle:
    """An object or a collection, held in a way that survives undo, renaming and deletion."""

    uid: int
    name: str
    is_collection: bool = False

    @classmethod
    def of(cls, block: bpy.types.ID) -> "Handle":
        return cls(block.session_uid, block.name, isinstance(block, bpy.types.Collection))

    def get(self) -> bpy.types.ID:
        blocks = bpy.data.collections if self.is_collection else bpy.data.objects
        block = blocks.get(self.name)
        if block is None or block.session_uid != self.uid:
            block = next((other for other in blocks if other.session_uid == self.uid), None)
        if block is None:
            raise InputError(f'"{self.name}" was deleted while Shapekin was working on it.')
        return block


@dataclass(frozen=True)
class Asset:
    """The mesh objects of one shape."""

    anchor: Handle
    """The root object or the collection, which gives the shape its name and identity."""
    objects: tuple[Handle, ...]
    grouping: Grouping

    @property
    def name(self) -> str:
        return self.anchor.name


def to_text(shapes: Iterable[Asset]) -> str:
    """For an operator's argument. It holds until another file is opened."""
    return json.dumps([astuple(asset) for asset in shapes])


def from_text(text: str) -> list[Asset]:
    return [
        Asset(Handle(*anchor), tuple(Handle(*each) for each in objects), grouping)
        for anchor, objects, grouping in json.loads(text)
    ]


def selected_objects() -> list[bpy.types.Object]:
    """The selection, with the object being edited even if it is not selected."""
    objects = bpy.context.view_layer.objects
    active = objects.active
    edited = active and active.mode != "OBJECT" and not active.select_get()
    return [*objects.selected, *([active] if edited else [])]


def no_mesh_selected() -> InputError:
    if any(GENERATED in obj for obj in selected_objects()):
        return InputError("That is a prototype or a reconstruction. Select a mesh of your own.")
    if selected_objects():
        return InputError("The selection has no mesh. Convert curves, and make instances real.")
    return InputError("No mesh is selected. Select the meshes to work on.")


def named_collection(name: str) -> bpy.types.Collection:
    root = bpy.context.scene.collection
    collection = bpy.data.collections.get(name) or (root if name == root.name else None)
    if collection is None:
        raise InputError(f'There is no collection "{name}". Pick one from the Outliner.')
    return collection


def around(objects: Iterable[bpy.types.Object], grouping: Grouping) -> list[Asset]:
    """The shapes that these objects belong to: a wheel brings its whole car."""
    objects = list(objects)
    if grouping == "HIERARCHY":
        return _hierarchies(bpy.context.scene.objects, {root_of(obj) for obj in objects})
    if grouping == "COLLECTION":
        homes = {obj: _home(obj) for obj in objects}
        collections = dict.fromkeys(home for home in homes.values() if home)
        loose = [obj for obj, home in homes.items() if home is None]
        return _collections(collections) + around(loose, "HIERARCHY")
    return _flat(objects, grouping)


def in_collection(collection: bpy.types.Collection, grouping: Grouping) -> list[Asset]:
    """The shapes in a collection and those inside it. Objects outside it play no part."""
    if grouping == "HIERARCHY":
        return _hierarchies(collection.all_objects)
    if grouping != "COLLECTION":
        return _flat(collection.all_objects, grouping)
    if collection.children or collection.is_embedded_data:
        return _collections(collection.children) + _hierarchies(collection.objects)
    return _collections([collection])


def select(objects: Iterable[bpy.types.Object]) -> int:
    """Make these the selection, as far as they are visible. Returns how many are."""
    layer = bpy.context.view_layer
    for obj in list(layer.objects.selected):
        obj.select_set(False)
    visible = [obj for obj in objects if obj.visible_get() and not obj.hide_select]
    for obj in visible:
        obj.select_set(True)
    if visible:
        layer.objects.active = visible[0]
    return len(visible)


def frame_selection() -> None:
    """Bring the selection into view, if the command came from a viewport."""
    area = bpy.context.area
    if area and area.type == "VIEW_3D":
        view = next(region for region in area.regions if region.type == "WINDOW")
        with bpy.context.temp_override(region=view):
            bpy.ops.view3d.view_selected("INVOKE_DEFAULT")


def shape_name(obj: bpy.types.Object, grouping: Grouping) -> str:
    """The name of the shape that the object belongs to."""
    if grouping == "HIERARCHY":
        return _unwrapped(root := root_of(obj), root.children_recursive).name
    return ((_home(obj) if grouping == "COLLECTION" else None) or obj).name


def objects_of(shapes: Iterable[Asset]) -> list[bpy.types.Object]:
    return [handle.get() for asset in shapes for handle in asset.objects]


def root_of(obj: bpy.types.Object, within: set[bpy.types.Object] | None = None) -> bpy.types.Object:
    while obj.parent and (within is None or obj.parent in within):
        obj = obj.parent
    return obj


def _home(obj: bpy.types.Object) -> bpy.types.Collection | None:
    return next((home for home in obj.users_collection if not home.is_embedded_data), None)


def _meshes(objects: Iterable[bpy.types.Object]) -> list[bpy.types.Object]:
    """The meshes among the objects, less our own displays and the cutters of Boolean modifiers."""
    meshes = [obj for obj in objects if obj.type == "MESH" and GENERATED not in obj]
    cutters = {m.object for obj in meshes for m in obj.modifiers if m.type == "BOOLEAN"}
    return sorted((obj for obj in meshes if obj not in cutters), key=lambda obj: obj.name)


def _assets(
    groups: Iterable[tuple[bpy.types.ID, Iterable[bpy.types.Object]]], grouping: Grouping
) -> list[Asset]:
    found = [
        Asset(Handle.of(anchor), tuple(map(Handle.of, meshes)), grouping)
        for anchor, objects in groups
        if (meshes := _meshes(objects))
    ]
    return sorted(found, key=lambda asset: asset.name)


def _hierarchies(
    objects: Iterable[bpy.types.Object], roots: set[bpy.types.Object] | None = None
) -> list[Asset]:
    within = set(objects)
    families = defaultdict(list)
    for obj in within:
        families[root_of(obj, within if roots is None else None)].append(obj)
    wanted = (item for item in families.items() if roots is None or item[0] in roots)
    return _assets(((_unwrapped(root, family), family) for root, family in wanted), "HIERARCHY")


def _unwrapped(root: bpy.types.Object, family: list[bpy.types.Object]) -> bpy.types.Object:
    """Exporters wrap an asset in empties of their own. The innermost has the asset's name."""
    while root.type == "EMPTY":
        children = [obj for obj in family if obj.parent == root]
        if len(children) != 1 or children[0].type != "EMPTY":
            break
        root = children[0]
    return root


def _collections(collections: Iterable[bpy.types.Collection]) -> list[Asset]:
    return _assets(((each, each.all_objects) for each in collections), "COLLECTION")


def _flat(objects: Iterable[bpy.types.Object], grouping: Grouping) -> list[Asset]:
    meshes = _meshes(objects)
    if grouping == "SELECTION":
        return _assets([(meshes[0], meshes)] if meshes else [], grouping)
    return _assets(((obj, [obj]) for obj in meshes), grouping)
