"""Lines and numbers of text files, found by compiled loops that release the GIL."""

import json
import unicodedata
from dataclasses import dataclass

import numba
import numpy as np

from .contents import FileFault

_LINE_FEED, _RETURN, _SPACE, _HASH, _PLUS, _COMMA, _MINUS, _POINT, _SLASH, _ZERO, _E = (
    b"\n\r #+,-./0e"
)
_LOWER_CASE = 0x20
_POWERS_OF_TEN = np.array([float(f"1e{power}") for power in range(309)])
_LARGEST_INDEX = 2**40


def decode(data: bytes, errors: str = "backslashreplace") -> str:
    """Composed Unicode, so that names that look the same are the same.

    By default stray bytes, as in an old file's comments, do no harm.
    """
    return unicodedata.normalize("NFC", data.decode(json.detect_encoding(data), errors))


def line_fault(number: int, line: str, problem: str) -> FileFault:
    shown = line if len(line) <= 60 else line[:60] + "..."
    return FileFault(f"{problem} on line {number:,}: {shown!r}. Correct it, or export it again")


@dataclass(frozen=True)
class Lines:
    """Some lines of a text, without blank ones and `#` comments."""

    data: bytes
    starts: np.ndarray
    """(N,) where the first word of each begins."""
    ends: np.ndarray

    @classmethod
    def of(cls, data: bytes) -> "Lines":
        text = decode(data).encode() + b"\n"
        return cls(text, *_find_lines(np.frombuffer(text, np.uint8)))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, which: slice | np.ndarray) -> "Lines":
        return Lines(self.data, self.starts[which], self.ends[which])

    def after(self, keyword: bytes) -> "Lines":
        """The rest of the lines whose first word is `keyword`, in either letter case."""
        data = np.frombuffer(self.data, np.uint8)
        found = self[_begin_with(data, self.starts, np.frombuffer(keyword, np.uint8))]
        return Lines(self.data, found.starts + len(keyword), found.ends)

    def text(self, row: int) -> str:
        return self.data[self.starts[row] : self.ends[row]].decode().strip()

    def texts(self) -> list[str]:
        return [self.text(row) for row in range(len(self))]

    def numbers(self) -> "Numbers":
        data = np.frombuffer(self.data, np.uint8)
        values, bounds = _read_numbers(data, self.starts, self.ends)
        return Numbers(self, values, bounds[:-1], np.diff(bounds))

    def require(self, sound: np.ndarray, problem: str) -> None:
        """Refuse the file, quoting the first line that is not `sound`."""
        if not sound.all():
            lines = self.data[: self.ends[np.argmin(sound)]].splitlines()
            raise line_fault(len(lines), lines[-1].decode().strip(), problem)


@dataclass(frozen=True)
class Numbers:
    """The words of some lines as numbers. A word that is no number is NaN."""

    lines: Lines
    values: np.ndarray
    starts: np.ndarray
    """(N,) where each line's values begin."""
    counts: np.ndarray

    def points(self) -> np.ndarray:
        """(N, 3) the first three numbers of each line."""
        self.lines.require(self.counts >= 3, "has a vertex with fewer than three coordinates")
        if len(self.values) == 3 * len(self.counts):
            points = self.values.reshape(-1, 3)
        else:
            points = self.values[self.starts[:, None] + np.arange(3)]
        if not np.isfinite(points).all():
            finite = np.isfinite(points).all(axis=1)
            self.lines.require(finite, "has a coordinate that is not a finite number")
        return points

    def integers(self, positions: np.ndarray | slice) -> np.ndarray:
        values = self.values[positions]
        whole = (np.abs(values) < _LARGEST_INDEX) & (values == np.rint(values))
        if not whole.all():
            first = np.arange(len(self.values))[positions][np.argmin(whole)]
            self.lines.require(self.starts + self.counts <= first, "needs whole numbers")
        return values.astype(np.int64)


@numba.njit(nogil=True, cache=True)
def _find_lines(data: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`data` ends in a line feed, which stops every loop in this file."""
    most = 0
    for at in range(1, len(data)):
        most += (data[at] <= _RETURN) & (data[at - 1] > _RETURN)
    starts, ends = np.empty(most, np.int64), np.empty(most, np.int64)
    count = at = 0
    while at < len(data):
        if data[at] > _SPACE:
            start = at
            while data[at] != _LINE_FEED and data[at] != _RETURN:
                at += 1
            if data[start] != _HASH:
                starts[count], ends[count] = start, at
                count += 1
        at += 1
    return starts[:count], ends[:count]


@numba.njit(nogil=True, cache=True)
def _begin_with(data: np.ndarray, starts: np.ndarray, keyword: np.ndarray) -> np.ndarray:
    found = np.empty(len(starts), np.bool_)
    for row in range(len(starts)):
        at, same = starts[row], 0
        while same < len(keyword) and data[at + same] | _LOWER_CASE == keyword[same]:
            same += 1
        found[row] = same == len(keyword) and data[at + same] <= _SPACE
    return found


@numba.njit(nogil=True, cache=True)
def _read_numbers(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    values = np.empty(4 * len(starts) + 4)
    bounds = np.zeros(len(starts) + 1, np.int64)
    count = 0
    for row in range(len(starts)):
        at, end = starts[row], ends[row]
        if count + end - at > len(values):
            larger = np.empty(2 * (count + end - at))
            for index in range(count):
                larger[index] = values[index]
            values = larger
        while at < end and data[at] != _HASH:
            if data[at] > _SPACE:
                values[count], at = _read_number(data, at)
                count += 1
                while data[at] > _SPACE and data[at] != _HASH:
                    at += 1
            else:
                at += 1
        bounds[row + 1] = count
    return values[:count], bounds


@numba.njit(nogil=True, cache=True, inline="always")
def _read_number(data: np.ndarray, at: int) -> tuple[float, int]:
    """Correctly rounded up to 15 digits, and within two units in the last place beyond.

    Exporters under some locales write a decimal comma. A slash ends the number, as in `f 1/2/3`.
    """
    sign = -1.0 if data[at] == _MINUS else 1.0
    at += data[at] == _MINUS or data[at] == _PLUS
    mantissa = power = digits = fraction = 0
    while True:
        digit = int(data[at]) - _ZERO
        if 0 <= digit <= 9:
            digits += 1
            if mantissa < 10**17:
                mantissa = 10 * mantissa + digit
                power -= fraction
            else:
                power += 1 - fraction
        elif not fraction and (data[at] == _POINT or data[at] == _COMMA):
            fraction = 1
        else:
            break
        at += 1
    if digits and data[at] | _LOWER_CASE == _E:
        direction = -1 if data[at + 1] == _MINUS else 1
        at += 2 if data[at + 1] == _MINUS or data[at + 1] == _PLUS else 1
        exponent = digits = 0
        while _ZERO <= data[at] <= _ZERO + 9:
            exponent = min(10 * exponent + int(data[at]) - _ZERO, 9999)
            digits += 1
            at += 1
        power += direction * exponent
    commented = data[at] == _HASH and data[at - 1] != _POINT  # Windows writes NaN as 1.#IND.
    ended = data[at] <= _SPACE or data[at] == _SLASH or commented
    if not digits or not ended or power >= len(_POWERS_OF_TEN):
        return np.nan, at
    if power >= 0:
        return sign * mantissa * _POWERS_OF_TEN[power], at
    if -power >= len(_POWERS_OF_TEN):
        return 0.0, at
    return sign * mantissa / _POWERS_OF_TEN[-power], at
