"""The text by which a library knows an object: "Chair [blend:5f0c…]".

It is stored on the object, so it survives renaming, saving and moving the file. Until then it is
derived from the file's path and the object's name, which also serves linked objects and a file
that was not saved after learning. An object of the same name in another file gets another.
"""

import hashlib
import itertools
import re
import secrets
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import bpy

from .assets import Asset, Handle, around

KEY = "shapekin_source"
OTHERS = "shapekin_source_objects"
"""The names of the shape's other objects, where they are not simply this object's children."""
STAND_IN = "shapekin_stand_in"
"""Marks an object that has another's source, as it was built from the library's bare copy."""
_TOKEN = re.compile(r" \[blend:[0-9a-f]{16}\]")
_SESSION = secrets.token_hex(8)


class Sources:
    """The sources of this file's objects and collections, as of now."""

    def __init__(self) -> None:
        stored = [block for block in _blocks() if KEY in block]
        # Duplicating copies the property. The source stays with the original.
        stored.sort(key=lambda block: (display_name(block[KEY]) != block.name, block.session_uid))
        self.stored: dict[str, int] = {}
        """The sources that are written on a block, with its session_uid."""
        for block in stored:
            self.stored.setdefault(block[KEY], block.session_uid)

    def of(self, block: bpy.types.ID) -> str:
        if self.stored.get(block.get(KEY)) == block.session_uid:
            return block[KEY]
        candidates = (_derived(block, salt) for salt in itertools.count())
        return next(source for source in candidates if source not in self.stored)

    def find(self, sources: Iterable[str], whole_file: bool = False) -> dict[str, Asset]:
        """The shapes that have these sources, by default in this scene."""
        scene, wanted, found = bpy.context.scene, set(sources), {}
        blocks = _blocks() if whole_file else [*scene.objects, *scene.collection.children_recursive]
        children = defaultdict(list)
        for obj in bpy.data.objects:
            children[obj.parent].append(obj)
        for block in blocks:
            if (source := self.of(block)) in wanted:
                for asset in around(_objects_at(block, children), "SELECTION"):
                    found[source] = replace(asset, anchor=Handle.of(block))
        return found


def remember(asset: Asset, source: str) -> None:
    block = asset.anchor.get()
    if block.library is None:
        block[KEY] = source
        block.pop(OTHERS, None)
        if asset.grouping in ("OBJECT", "SELECTION"):
            block[OTHERS] = [each.name for each in asset.objects if each != asset.anchor]


def forget(obj: bpy.types.Object) -> None:
    """For a copy, which must not take the source over when the original is deleted."""
    for key in (KEY, OTHERS, STAND_IN):
        obj.pop(key, None)


def is_object(source: str) -> bool:
    """Whether it came from Blender, rather than from a mesh file or a generator."""
    return bool(_TOKEN.search(source))


def readable(text: str) -> str:
    """A message with plain object names in place of sources."""
    return _TOKEN.sub("", text)


def display_name(source: str) -> str:
    """An object's name, or a file's name without its folders."""
    return readable(source) if is_object(source) else re.split(r"[/\\]", source)[-1]


def file_of(block: bpy.types.ID) -> str:
    """The .blend file that holds it. Empty if that was never saved."""
    return bpy.path.abspath(block.library.filepath) if block.library else bpy.data.filepath


def _blocks() -> list[bpy.types.ID]:
    return [*bpy.data.objects, *bpy.data.collections]


def _derived(block: bpy.types.ID, salt: int) -> str:
    file = file_of(block)
    place = (file, block.id_type, block.name) if file else (_SESSION, block.session_uid)
    token = hashlib.blake2b(repr((place, salt)).encode(), digest_size=8).hexdigest()
    return f"{block.name} [blend:{token}]"


def _objects_at(
    block: bpy.types.ID, children: dict[bpy.types.Object, list[bpy.types.Object]]
) -> list[bpy.types.Object]:
    if isinstance(block, bpy.types.Collection):
        return list(block.all_objects)
    if OTHERS in block:
        return [block, *filter(None, map(bpy.data.objects.get, block[OTHERS]))]
    family = [block]
    for obj in family:
        family += children.get(obj, ())
    return family
