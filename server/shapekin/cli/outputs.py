"""Where results go, so that none replaces another, an input, or the user's own labels."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..files import label_paths, source_of
from ..library import Library
from ..wire.errors import InputError

_MOST_FOLDERS = 3


def output_names(inputs: Sequence[Path], suffix: str) -> list[str]:
    """`<stem><suffix>`. Equal stems are lengthened by their files' suffixes, then by folders."""
    twins = Counter(_folded(path.stem) for path in inputs)
    copies = Counter(_folded(path.name) for path in inputs)
    longer = {
        at: _longer_names(source_of(path), at + 1, twins[stem] > copies[_folded(path.name)])
        for at, path in enumerate(inputs)
        if twins[stem := _folded(path.stem)] > 1
    }
    names = [path.stem for path in inputs]
    while True:
        uses = Counter(map(_folded, names))
        clashing = [at for at in longer if uses[_folded(names[at])] > 1]
        if not clashing:
            return [name + suffix for name in names]
        for at in clashing:
            names[at] = next(longer[at])


def _longer_names(path: Path, number: int, formats_differ: bool) -> Iterator[str]:
    name = path.name if formats_differ else path.stem
    yield name
    folders = path.parts[1:-1][-_MOST_FOLDERS:]
    for start in reversed(range(len(folders))):
        yield "-".join([*folders[start:], name])
    while True:  # Only the input's position is left to tell names that differ in letter case.
        name += f"-{number}"
        yield name


def _folded(name: str) -> str:
    """Windows and macOS take names that differ only in case or in composed accents as the same."""
    return unicodedata.normalize("NFC", name).casefold()


class Protected:
    """The files that no result may replace."""

    def __init__(self, library: Library, inputs: Iterable[Path] = ()) -> None:
        examples = [Path(example.source) for example in library.info().examples]
        kinds = {
            "a member of the library": [Path(member.source) for member in library.members()],
            "an input": [source_of(path) for path in inputs],
            "an example": examples,
            "the labels of an example": [seg for path in examples for seg in label_paths(path)],
            "the library": [source_of(library.path)],
        }
        self._roles = {
            key: role
            for role, paths in kinds.items()
            for path in paths
            if path.is_absolute()
            for key in _identities(path)
        }

    def check(self, output: Path) -> None:
        for key in _identities(source_of(output)):
            if role := self._roles.get(key):
                raise InputError(f"{output} is {role}, and stays as it is. Choose another --out.")


def _identities(path: Path) -> list[Path | tuple[int, int]]:
    """The path, and if it exists the file that it leads to under any name."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return [path]
    # Some network drives number every file zero.
    return [path, (status.st_dev, status.st_ino)] if status.st_ino else [path]
