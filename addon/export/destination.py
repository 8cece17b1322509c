"""The folder and the files' names. Nothing here touches bpy."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..wire.errors import InputError

_FORBIDDEN = re.compile(r'[<>:"/\\|?*\x00-\x1f]')
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)


def prepare(folder: Path) -> None:
    """Make the folder if need be, and find out now whether it takes files."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise _unwritable(folder, error) from None


def file_name(name: str, suffix: str) -> str:
    """The rules are those of Windows, as an engine's project is opened on every system."""
    if found := _FORBIDDEN.search(name):
        raise InputError(f'"{name}" can\'t name a file, as it holds {found[0]!r}. Rename it.')
    if _DEVICES.fullmatch(name) or not name.strip(". "):
        raise InputError(f'"{name}" is a name that file systems keep for themselves. Rename it.')
    return name + suffix


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A place to write. Only a whole file gets from there to `path`."""
    try:
        with tempfile.TemporaryDirectory(prefix=".shapekin-", dir=path.parent) as scratch:
            yield Path(scratch) / path.name
            (Path(scratch) / path.name).replace(path)
    except OSError as error:
        raise _unwritable(path, error) from None


def _unwritable(path: Path, error: OSError) -> InputError:
    return InputError(f"Can't write to {path}: {error.strerror}. Pick another folder.")
