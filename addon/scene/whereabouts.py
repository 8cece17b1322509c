"""Which .blend file on this computer holds which source, so that a match can fetch its asset.

The notes lie in Shapekin's folder, one for each .blend file, and never travel with a library.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from ..wire.connection import default_home
from . import sources
from .assets import Asset


def note(shapes: Mapping[str, Asset]) -> None:
    """Record where these sources' objects are. Without the note a match only lacks materials."""
    by_file: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for source, asset in shapes.items():
        if file := sources.file_of(asset.anchor.get()):
            by_file[file][source] = [handle.name for handle in asset.objects]
    for file, objects in by_file.items():
        path = _folder() / f"{hashlib.sha256(ascii(file).encode()).hexdigest()[:16]}.json"
        text = json.dumps({"file": file, "objects": _read(path)[1] | objects})
        with suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.write_text(text, encoding="ascii")


def note_this_file() -> None:
    """After saving or opening, as the file may be new, renamed or moved."""
    identities = sources.Sources()
    if identities.stored:
        note(identities.find(identities.stored, whole_file=True))


def places_of(source: str) -> Iterator[tuple[Path, list[str]]]:
    """The files that held the source, with its objects' names. The last one used comes first."""
    for path in sorted(_folder().glob("*.json"), key=lambda each: -each.stat().st_mtime):
        file, objects = _read(path)
        if source in objects and Path(file).is_file():
            yield Path(file), objects[source]


def _folder() -> Path:
    return default_home() / "blend files"


def _read(path: Path) -> tuple[str, dict[str, list[str]]]:
    try:
        saved = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return "", {}
    return saved["file"], saved["objects"]
