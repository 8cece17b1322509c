"""Shapes from a folder, read by Blender's own importers so that they lie as imported ones do."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from ..jobs import finish
from ..wire.errors import InputError
from ..wire.shape import Shape
from . import assets
from .assets import Asset, Handle
from .capture import capture

_GLTF = ("import_scene", "gltf", {"import_pack_images": False, "disable_bone_shape": True})
IMPORTERS: dict[str, tuple[str, str, dict[str, Any]]] = {
    ".fbx": ("import_scene", "fbx", {"use_anim": False, "use_image_search": False}),
    ".glb": _GLTF,
    ".gltf": _GLTF,
    ".obj": ("wm", "obj_import", {}),
    ".ply": ("wm", "ply_import", {}),
    ".stl": ("wm", "stl_import", {}),
}
_IMPORTED_KINDS = (
    *("actions", "armatures", "cameras", "collections", "curves", "images", "lights"),
    *("materials", "meshes", "node_groups", "objects", "scenes"),
)


def folder_path(folder: str) -> Path:
    return Path(bpy.path.abspath(folder)).resolve()


def find(folder: str) -> list[Path]:
    root = folder_path(folder)
    if not folder or not root.is_dir():
        raise InputError(f'"{folder}" is not a folder. Pick the one that holds your meshes.')
    # Archives made on a Mac leave a hidden "._chair.obj" beside each file.
    paths = sorted(path for path in root.rglob("[!.]*") if path.suffix.lower() in IMPORTERS)
    if not paths:
        raise InputError(f"{root} has no {', '.join(IMPORTERS)} files. Pick another folder.")
    return paths


def read(path: Path) -> Shape:
    """In one step, so that the artist never sees the imported objects and no undo step has them."""
    with scratch_scene():
        return finish(capture(import_file(path), str(path))).shape


def import_file(path: Path) -> Asset:
    """The file's meshes as one shape. Call it inside `scratch_scene`."""
    module, name, options = IMPORTERS[path.suffix.lower()]
    try:
        getattr(getattr(bpy.ops, module), name)(filepath=str(path), **options)
    except RuntimeError as error:
        # An importer that is written in Python meets a damaged file with a traceback.
        told = str(error).strip().splitlines()[-1].removeprefix("Error: ").rstrip(".")
        reason = "it is damaged" if "Traceback" in str(error) else told
        raise InputError(f"{path.name} can't be imported: {reason}. Export it again.") from None
    for asset in assets.in_collection(bpy.context.scene.collection, "SELECTION"):
        return replace(asset, anchor=Handle(asset.anchor.uid, path.name))
    raise InputError(f"{path.name} holds no mesh. Take it out of the folder.")


@contextmanager
def scratch_scene(kept: list[bpy.types.ID] | None = None) -> Iterator[bpy.types.Scene]:
    """A scene to work in unseen. All that is made meanwhile goes, but for `kept` and its needs.

    Importers change the selection, the mode and the frame rate of the scene that they use.
    """
    # Blender 4.2 can hand out `context.window` as a part of a scene that is long gone, and writing
    # to it then corrupts memory. The window manager's own entry is sound.
    windows = bpy.context.window_manager.windows
    before, window = _blocks(), next((each for each in windows if each == bpy.context.window), None)
    shown, layer = bpy.context.scene, bpy.context.view_layer
    scene = bpy.data.scenes.new("Shapekin")
    try:
        if window:
            window.scene = scene
        with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]):
            yield scene
    finally:
        if window:
            window.scene, window.view_layer = shown, layer
        made = _blocks() - before
        bpy.data.batch_remove(made - _needs_of(kept, made) if kept else made)


def _blocks() -> set[bpy.types.ID]:
    return {block for kind in _IMPORTED_KINDS for block in getattr(bpy.data, kind)}


def _needs_of(blocks: list[bpy.types.ID], among: set[bpy.types.ID]) -> set[bpy.types.ID]:
    users, needed = bpy.data.user_map(subset=among), set(blocks)
    while more := {block for block in among - needed if users[block] & needed}:
        needed |= more
    return needed
