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
from .assets import Handle
from .capture import capture

_GLTF = ("import_scene", "gltf", {"import_pack_images": False, "disable_bone_shape": True})
_IMPORTERS: dict[str, tuple[str, str, dict[str, Any]]] = {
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


def find(folder: str) -> list[Path]:
    root = Path(bpy.path.abspath(folder)).resolve()
    if not folder or not root.is_dir():
        raise InputError(f'"{folder}" is not a folder. Pick the one that holds your meshes.')
    paths = sorted(path for path in root.rglob("*") if path.suffix.lower() in _IMPORTERS)
    if not paths:
        raise InputError(f"{root} has no {', '.join(_IMPORTERS)} files. Pick another folder.")
    return paths


def read(path: Path) -> Shape:
    """In one step, so that the artist never sees the imported objects and no undo step has them."""
    module, name, options = _IMPORTERS[path.suffix.lower()]
    with _scratch_scene() as scene:
        try:
            getattr(getattr(bpy.ops, module), name)(filepath=str(path), **options)
        except RuntimeError as error:
            reason = str(error).strip().splitlines()[-1].removeprefix("Error: ").rstrip(".")
            raise InputError(f"{path.name} can't be imported: {reason}. Export it again.") from None
        for asset in assets.in_collection(scene.collection, "SELECTION"):
            named = replace(asset, anchor=Handle(asset.anchor.uid, path.name))
            return finish(capture(named, str(path))).shape
    raise InputError(f"{path.name} holds no mesh. Take it out of the folder.")


def _blocks() -> set[bpy.types.ID]:
    return {block for kind in _IMPORTED_KINDS for block in getattr(bpy.data, kind)}


@contextmanager
def _scratch_scene() -> Iterator[bpy.types.Scene]:
    """Importers change the selection, the mode and the frame rate of the scene that they use."""
    before, window = _blocks(), bpy.context.window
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
        bpy.data.batch_remove(_blocks() - before)
