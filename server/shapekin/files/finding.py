"""Which files the inputs of a command stand for."""

import os
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from pathlib import Path

from ..wire.errors import InputError
from .points import looks_like_points
from .reading import GENERAL_TEXT, READERS, THROUGH_BLENDER, source_of


def find_shape_files(inputs: Iterable[str | Path], ignored: Path | None = None) -> list[Path]:
    """Each input that is no folder, and the shape files under each that is, once each.

    What can't be read is listed too, so that `read_shape` can say why, unless it shares its stem
    with a file that can. The search skips the folder `ignored`, where earlier results may lie.
    """
    found: list[Path] = []
    for path in (match for given in inputs for match in _matches(Path(given))):
        found += _in_folder(path, ignored) if path.is_dir() else [path]
    # Kits ship each model as FBX too, and `chair*` also matches chair.mtl and chair.seg.
    stems = {path.stem for path in found if path.suffix.lower() in READERS}
    once: dict[Path, Path] = {}
    for path in found:
        if path.suffix.lower() in READERS or path.stem not in stems or not path.exists():
            once.setdefault(source_of(path), path)
    return list(once.values())


def _matches(path: Path) -> list[Path]:
    """Windows shells leave wildcards to the program."""
    if "*" not in path.name or path.exists():
        return [path]
    return sorted(p for p in path.parent.glob("*") if fnmatch(p.name, path.name)) or [path]


def _in_folder(folder: Path, ignored: Path | None) -> list[Path]:
    shapes = list(filter(_is_shape_file, _walk(folder, ignored)))
    if not shapes:
        raise InputError(f"{folder} holds no shape files. They end in {', '.join(READERS)}.")
    return sorted(shapes, key=lambda path: path.parts)


def _walk(folder: Path, ignored: Path | None) -> Iterator[Path]:
    """Every file that is not hidden. Links to folders are followed, but never in a circle."""
    visited = {ignored.resolve()} - {folder.resolve()} if ignored else set()
    unreadable: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=unreadable.append, followlinks=True):
        real = Path(parent).resolve()
        folders[:] = [] if real in visited else sorted(filter(_is_visible, folders))
        if real not in visited:
            yield from (Path(parent, name) for name in names if _is_visible(name))
        visited.add(real)
    if unreadable:
        raise InputError(f"{unreadable[0].filename} can't be read: {unreadable[0].strerror}.")


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name != "__MACOSX"


def _is_shape_file(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix not in GENERAL_TEXT:
        return suffix in READERS or suffix in THROUGH_BLENDER
    try:
        return path.is_file() and looks_like_points(path)
    except OSError:
        return True
