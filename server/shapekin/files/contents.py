"""What every reader returns, before it is checked and triangulated into a Shape."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..wire.shape import UNKNOWN

_COPY_NUMBER = re.compile(r"(?<=.)\.\d{3}$")


class FileFault(Exception):
    """What is wrong with a file, worded to follow its name."""


def damaged(cause: str) -> FileFault:
    return FileFault(f"{cause}. Export or download it again")


def cut_short(what: str, promised: int) -> FileFault:
    return damaged(f"is cut short: it has fewer {what} than the {promised:,} that its header says")


@dataclass(frozen=True)
class Groups:
    """A name for each element, as the file's author grouped them."""

    names: Sequence[str]
    """They may repeat, go unused, or be empty for no name."""
    indices: np.ndarray
    """(P,) positions in `names`."""
    is_labelling: bool = False
    """Whether the file itself calls them parts. Then even a single group is meant as one."""

    @classmethod
    def of_runs(cls, names: Sequence[str], lengths: Sequence[int] | np.ndarray) -> "Groups":
        return cls(names, np.repeat(np.arange(len(names), dtype=np.int32), lengths))

    def numbered(self) -> tuple[tuple[str, ...], np.ndarray]:
        """The distinct names in use, and each element's position among them or UNKNOWN."""
        numbers = {"": UNKNOWN}
        table = np.full(len(self.names), UNKNOWN, np.int32)
        for used in np.flatnonzero(np.bincount(self.indices)):
            # JSON can hold half a surrogate pair, which no file or socket takes.
            name = self.names[used].encode(errors="backslashreplace").decode()
            table[used] = numbers.setdefault(name, len(numbers) - 1)
        return tuple(numbers)[1:], table[self.indices]

    @property
    def divides(self) -> bool:
        """Whether the elements fall into more than one group."""
        return bool(np.ptp(self.numbered()[1]))


def without_copy_numbers(names: Sequence[str]) -> Sequence[str]:
    """Object names must differ in Blender, so one part's objects are `leg`, `leg.001`, ..."""
    plain = [_COPY_NUMBER.sub("", name) for name in names]
    return plain if len(set(plain) - {""}) > 1 else names


def _no_indices() -> np.ndarray:
    return np.empty(0, np.int64)


@dataclass(frozen=True)
class Contents:
    vertices: np.ndarray
    """(V, 3)."""
    corners: np.ndarray = field(default_factory=_no_indices)
    """The vertex indices of all polygons, one polygon after another."""
    sizes: np.ndarray = field(default_factory=_no_indices)
    """(P,) how many corners each polygon has. Empty for a cloud."""
    materials: np.ndarray = field(default_factory=_no_indices)
    """(P,) any integers that differ where the materials do, or empty."""
    groups: Groups | None = None


def spans(starts: np.ndarray, lengths: np.ndarray, step: int = 1) -> np.ndarray:
    """The positions of runs of `lengths` items from `starts`, one run after another."""
    ends = np.cumsum(lengths)
    positions = np.repeat(starts - (ends - lengths) * step, lengths)
    positions += np.arange(0, len(positions) * step, step)
    return positions
