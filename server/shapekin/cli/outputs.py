"""Where results go, so that none replaces another, an input, or the user's own labels."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..files import label_paths, source_of
from ..library import Library
from ..wire.errors import InputError


def output_names(inputs: Sequence[Path], suffix: str) -> list[str]:
    """`<stem><suffix>`. Equal stems are lengthened by their files' suffixes, then by folders."""
    choices = [_ever_longer_names(source_of(path), number) for number, path in enumerate(inputs, 1)]
    twins = Counter(_folded(path.stem) for path in inputs)
    copies = Counter(_folded(path.name) for path in inputs)
    for path, names in zip(inputs, choices, strict=True):
        if twins[_folded(path.stem)] == copies[_folded(path.name)] > 1:
            names[:] = [name.removesuffix(path.suffix) for name in names]
    while True:
        uses = Counter(_folded(names[0]) for names in choices)
        clashing = [names for names in choices if uses[_folded(names[0])] > 1 and len(names) > 1]
        if not clashing:
            return [names[0] + suffix for names in choices]
        for names in clashing:
            del names[0]


def _ever_longer_names(path: Path, number: int) -> list[str]:
    """The last is unique even among names that differ only in letter case."""
    nested = ["-".join(path.parts[-depth:]) for depth in range(1, min(len(path.parts), 5))]
    return [path.stem, *nested, f"{path.name}-{number}"]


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
