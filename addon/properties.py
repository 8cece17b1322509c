"""Settings, saved with the scene, and passing state, kept on the window manager."""

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from .jobs import finish
from .labels import mesh_parts, preview, store
from .labels.existing import ORIGINS
from .scene import assets, sharing, verdicts
from .scene.assets import Handle
from .scene.capture import Snapshot
from .scene.modes import Mode
from .wire.matches import MAX_CANDIDATES, MAX_FLEXIBILITY, MatchOptions

WEIGHTS = (
    ("HARD", "Hard", "Each vertex is in one group, with weight one"),
    ("SOFT", "Soft", "Weights blend across the borders and sum to one"),
)
METHODS = (
    ("combined", "Combined", "Use prototypes, examples and the mesh's own creases"),
    ("prototype", "Prototype", "Carry labels over from the nearest prototype alone"),
)
PRESETS = (
    ("quick", "Quick", "Learn in about half a minute"),
    ("thorough", "Thorough", "Learn for several minutes, for closer prototypes"),
)

# Settings that the panel and an operator both have.
MATCHER = {
    "name": "Train Matcher",
    "description": "Also train ShapeMatcher's networks, which help Match Scan, Stand Upright and "
    "Split into Regions. It takes some minutes more",
}
CANDIDATES = {
    "name": "Candidates",
    "description": "How many assets to offer",
    "default": MatchOptions.count,
    "min": 1,
    "max": MAX_CANDIDATES,
}
FLEXIBILITY = {
    "name": "Flexibility",
    "description": "How far the asset may deform. At 0 it is only moved, turned and scaled",
    "default": MatchOptions.flexibility,
    "min": 0,
    "max": MAX_FLEXIBILITY,
    "subtype": "FACTOR",
}
KEEP_UPRIGHT = {
    "name": "Keep Upright",
    "description": "The scan already stands with Z up, so the asset is not to be tilted",
}
REMOVE_ROOM = {
    "name": "Ignore Room",
    "description": "Leave out a floor and walls in the scan, and stand the asset on that floor",
    "default": MatchOptions.remove_room,
}
MOTIONS = (
    ("AUTO", "Automatic", "Wheels keep their form, and other parts stretch", "SOLO_ON", 0),
    ("FREE", "Stretch", "The part stretches with the shape", "FULLSCREEN_ENTER", 1),
    ("RIGID", "Rigid", "The part moves without bending or changing size", "MESH_CUBE", 2),
    ("LOCKED", "Locked", "The part stays exactly where it is", "LOCKED", 3),
)


def _objects_with_part(scene: bpy.types.Scene, name: str) -> list[bpy.types.Object]:
    """One object for each local mesh that has the part."""
    objects = (obj for obj in scene.objects if store.has_parts(obj) and not sharing.is_linked(obj))
    return list({obj.data: obj for obj in objects if name in store.names(obj.data)}.values())


def _part_renamed(part: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    if part.name == part.known_as:
        return
    settings, old, new = part.id_data.shapekin, part.known_as, part.name
    merging = any(each.known_as == new for each in settings.parts)
    if not new.strip():
        part.name = old
        return
    if merging:
        # The interface still holds this row, so it can't be removed. It is hidden once unused.
        part.name, part.by_hand = old, False
    else:
        part.known_as, part.by_hand = new, True
    settings.active_part = settings.parts.find(new)
    objects = _objects_with_part(part.id_data, old)
    merging |= any(new in store.names(obj.data) for obj in objects)
    mode = Mode.leave() if merging else None
    for obj in objects:
        if merging:
            finish(mesh_parts.merge(Snapshot.take(Handle.of(obj)), old, new))
        else:
            mesh_parts.rename(obj, old, new)
    if mode:
        mode.restore(edits_only=False)


def _part_recoloured(part: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    if objects := _objects_with_part(part.id_data, part.name):
        mode = Mode.leave()
        for obj in objects:
            preview.repaint(obj.data)
        mode.restore(edits_only=True)


def _result_chosen(state: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    for obj in context.scene.objects[state.active_result : state.active_result + 1]:
        if (verdict := verdicts.read(obj)) and obj.visible_get():
            Mode.leave()
            assets.select(assets.objects_of(assets.around([obj], verdict.grouping)))
            assets.frame_selection()


class SHAPEKIN_PG_part(bpy.types.PropertyGroup):
    name: StringProperty(
        name="Part",
        description="Rename it on this scene's meshes. Another part's name merges the two",
        update=_part_renamed,
    )
    known_as: StringProperty()
    """The name that the meshes have, while `name` is being changed."""
    by_hand: BoolProperty()
    """Added by the artist and not yet taught, so it is listed whichever library is chosen."""
    colour: FloatVectorProperty(
        name="Colour", subtype="COLOR", min=0, max=1, options=set(), update=_part_recoloured
    )
    motion: EnumProperty(name="Under Sliders", items=MOTIONS, options=set())


class SHAPEKIN_PG_rename(bpy.types.PropertyGroup):
    """A row of the rename table. Its `name` is the name that was found."""

    part: StringProperty(name="Part", description="The part it stands for. Empty leaves it out")


class SHAPEKIN_PG_scene(bpy.types.PropertyGroup):
    library: StringProperty(name="Library")
    """Empty lets Segment pick."""
    grouping: EnumProperty(name="One Shape Is", items=assets.GROUPINGS, options=set())
    weights: EnumProperty(name="Weights", items=WEIGHTS, options=set())
    method: EnumProperty(name="Method", items=METHODS, options=set())
    learn_from: EnumProperty(
        name="Learn From",
        items=(
            ("COLLECTION", "Collection", "The meshes in a collection of this scene"),
            ("FOLDER", "Folder", "The files in a folder and its subfolders, each one shape"),
        ),
        options=set(),
    )
    collection: StringProperty(name="Collection", description="Empty uses the selection")
    folder: StringProperty(name="Folder", subtype="DIR_PATH")
    preset: EnumProperty(name="Effort", items=PRESETS, options=set())
    matcher: BoolProperty(**MATCHER, options=set())
    count: IntProperty(
        name="Count", description="How many to suggest", default=3, min=1, max=100, options=set()
    )
    parts: CollectionProperty(type=SHAPEKIN_PG_part)
    active_part: IntProperty(name="Part", options=set())
    origin: EnumProperty(name="From", items=ORIGINS, default="GROUPS", options=set())
    renames: CollectionProperty(type=SHAPEKIN_PG_rename)
    active_rename: IntProperty(name="Name", options=set())
    candidates: IntProperty(**CANDIDATES, options=set())
    flexibility: FloatProperty(**FLEXIBILITY, options=set())
    keep_upright: BoolProperty(**KEEP_UPRIGHT, options=set())
    remove_room: BoolProperty(**REMOVE_ROOM, options=set())


class SHAPEKIN_PG_window_manager(bpy.types.PropertyGroup):
    active_result: IntProperty(name="Select this shape", default=-1, update=_result_chosen)
    shading: StringProperty(default="SOLID MATERIAL")
    """The viewport's shading and colour type before part colours were shown."""


CLASSES = (SHAPEKIN_PG_part, SHAPEKIN_PG_rename, SHAPEKIN_PG_scene, SHAPEKIN_PG_window_manager)


def attach() -> None:
    bpy.types.Scene.shapekin = PointerProperty(type=SHAPEKIN_PG_scene)
    bpy.types.WindowManager.shapekin = PointerProperty(type=SHAPEKIN_PG_window_manager)


def detach() -> None:
    del bpy.types.Scene.shapekin, bpy.types.WindowManager.shapekin
