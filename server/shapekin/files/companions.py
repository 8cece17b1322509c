"""The files that lie beside a library while work on it is unfinished."""

from pathlib import Path
from typing import NamedTuple


class Checkpoints(NamedTuple):
    linear: Path
    matcher: Path


def checkpoints_of(library: Path) -> Checkpoints:
    return Checkpoints(Path(f"{library}.checkpoint"), Path(f"{library}.matcher-checkpoint"))


def journal_of(library: Path) -> Path:
    """SQLite's record of a write under way. It is replayed onto any file of the library's name."""
    return Path(f"{library}-journal")
