"""The text by which a library knows an object: "Chair [blend:5f0c…]".

It is stored on the object, so it survives renaming, saving and moving the file. Until then it is
derived from the file's path and the object's name, which also serves linked objects and a file
that was not saved after learning. An object of the same name in another file gets another.
"""

import hashlib
import itertools
import re
import secrets
from collections.abc import Iterable
from dataclasses import replace

import bpy

from .assets import Asset, Grouping, Handle, around, in_collection

KEY = "shapekin_source"
_TOKEN = re.compile(r" \[blend:[0-9a-f]{16}\]")
_SESSION = secrets.token_hex(8)


class Sources:
    """The sources of this file's objects and collections, as of now."""

    def __init__(self) -> None:
        stored = [block for block in _blocks() if KEY in block]
        # Duplicating copies the property. The source stays with the original.
        stored.sort(key=lambda block: (display_name(block[KEY]) != block.name, block.session_uid))
        self._owners: dict[str, int] = {}
        for block in stored:
            self._owners.setdefault(block[KEY], block.session_uid)

    def of(self, block: bpy.types.ID) -> str:
        if self._owners.get(block.get(KEY)) == block.session_uid:
            return block[KEY]
        candidates = (_derived(block, salt) for salt in itertools.count())
        return next(source for source in candidates if source not in self._owners)

    def find(self, sources: Iterable[str], grouping: Grouping) -> dict[str, Asset]:
        """The shapes in this scene that have these sources."""
        wanted, found = set(sources), {}
        scene = bpy.context.scene
        for block in (*scene.objects, *scene.collection.children_recursive):
            if (source := self.of(block)) in wanted and (shapes := _shapes_at(block, grouping)):
                found[source] = replace(shapes[0], anchor=Handle.of(block))
        return found


def remember(block: bpy.types.ID, source: str) -> None:
    if block.library is None:
        block[KEY] = source


def readable(text: str) -> str:
    """A message with plain object names in place of sources."""
    return _TOKEN.sub("", text)


def display_name(source: str) -> str:
    """An object's name, or a file's name without its folders."""
    return readable(source) if _TOKEN.search(source) else re.split(r"[/\\]", source)[-1]


def _blocks() -> list[bpy.types.ID]:
    return [*bpy.data.objects, *bpy.data.collections]


def _derived(block: bpy.types.ID, salt: int) -> str:
    file = bpy.path.abspath(block.library.filepath) if block.library else bpy.data.filepath
    place = (file, block.id_type, block.name) if file else (_SESSION, block.session_uid)
    token = hashlib.blake2b(repr((place, salt)).encode(), digest_size=8).hexdigest()
    return f"{block.name} [blend:{token}]"


def _shapes_at(block: bpy.types.ID, grouping: Grouping) -> list[Asset]:
    if isinstance(block, bpy.types.Collection):
        return in_collection(block, "SELECTION")
    alone = grouping == "OBJECT" and block.type == "MESH"
    return around([block] if alone else [block, *block.children_recursive], "SELECTION")
