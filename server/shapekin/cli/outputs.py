"""Where results go, so that none replaces another, an input, or the user's own labels."""

import hashlib
import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..files import label_paths, source_of
from ..library import Library
from ..wire.errors import InputError

_MOST_FOLDERS = 3
_LONGEST_NAME = 255
_LEDGER = ".shapekin-results"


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
    """The files that no result may replace.

    Among the inputs, a file of a result's name may be the user's own work, such as labels that
    were never taught. So there a ledger keeps a digest of each result, and only those are replaced.
    """

    def __init__(self, library: Library, inputs: Iterable[Path] = ()) -> None:
        info, inputs = library.info(), [source_of(path) for path in inputs]
        examples = [Path(example.source) for example in info.examples]
        kinds = {
            "a member of the library": [Path(member.source) for member in library.members()],
            "an asset of the library": [Path(source) for source in info.assets],
            "an input": inputs,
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
        self._input_folders = {path.parent for path in inputs}
        self._ledgers: dict[Path, set[str]] = {}

    @contextmanager
    def writing(self, output: Path) -> Iterator[None]:
        """Around the writing of a result, which is refused if it would replace the user's work."""
        self.check(output)
        ledger = source_of(output).with_name(_LEDGER)
        among_inputs = ledger.parent in self._input_folders
        if among_inputs and output.exists() and _digest(output) not in self._written(ledger):
            raise InputError(
                f"{output} is not a result as Shapekin left it, and stays as it is. "
                "Delete it, or choose another --out."
            )
        yield
        if among_inputs:
            with ledger.open("a") as file:
                file.write(f"{_digest(output)}\n")

    def _written(self, ledger: Path) -> set[str]:
        if ledger not in self._ledgers:
            text = ledger.read_text(errors="replace") if ledger.exists() else ""
            self._ledgers[ledger] = set(text.split())
        return self._ledgers[ledger]

    def check(self, output: Path) -> None:
        if len(os.fsencode(output.name)) > _LONGEST_NAME:
            raise InputError(f"{output} is too long a name for a file. Rename the input.")
        if output.is_dir():
            raise InputError(f"{output} is a folder, and stays as it is. Choose another --out.")
        for key in _identities(source_of(output)):
            if role := self._roles.get(key):
                raise InputError(f"{output} is {role}, and stays as it is. Choose another --out.")


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _identities(path: Path) -> list[Path | tuple[int, int]]:
    """The path, and if it exists the file that it leads to under any name."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return [path]
    # Some network drives number every file zero.
    return [path, (status.st_dev, status.st_ino)] if status.st_ino else [path]
