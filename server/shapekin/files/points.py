"""Point lists as scanners, scripts and spreadsheets write them, and numpy's `.npy` arrays."""

import csv
import re
import statistics
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..wire.limits import MAX_VERTICES, check_limit
from .contents import Contents, FileFault, Groups, damaged
from .sizes import check_counts
from .text import decode, line_fault

_DELIMITERS = (";", "\t", "|", ",", None)
_FILLER = ' \t;|,"\x1a'
_COMMENTS = ("#", "//", "%")
_NUMBER = re.compile(r"[-+]?(?:(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?|nan|inf|infinity)", re.I)
_WHOLE_NUMBER = re.compile(r"[-+]?\d+")
_AXIS = re.compile(
    r"(?:(?:pos|position|coord|coordinate|point)[ ._]?)?([xyz])(?:[ _]?[(\[].*|[ _]c?m+)?"
)
_UNIT = re.compile(r"\s+[(\[][^)\]]*[)\]]")
_QUOTED_COMMA = re.compile(r'"(\s*[-+]?\d*),(\d+(?:[eE][-+]?\d+)?\s*)"')
# What spreadsheets and Windows programs write for a failed calculation. It is no comment.
_FAILED_VALUE = re.compile(r"#(?:N/A|(?:DIV/0|VALUE|REF|NUM)!|NAME\?|(?<=1\.#)(?:IND|INF|QNAN))")
_LABEL_COLUMNS = ("label", "part")
_LONGEST_LINE = 10_000
_SAMPLED_ROWS = 7
_LONGEST_HEADER = 200


@dataclass(frozen=True)
class _Layout:
    delimiter: str | None
    """None for any run of blanks."""
    columns: tuple[int, ...]
    """Where x, y and z are."""

    def cells(self, line: str) -> list[str]:
        line = line[:_LONGEST_LINE]
        if self.delimiter is None:
            return [cell.strip('"') for cell in line.split()]
        row = next(csv.reader([line], delimiter=self.delimiter, skipinitialspace=True), [])
        return [cell.strip() for cell in row]

    def numeric(self, line: str) -> tuple[int, ...]:
        cells = self.cells(line.partition("#")[0])
        return tuple(at for at, cell in enumerate(cells) if _NUMBER.fullmatch(cell))

    def holds_point(self, line: str) -> bool:
        return set(self.columns) <= set(self.numeric(line))


def read_npy(path: Path) -> Contents:
    try:
        array = np.lib.format.open_memmap(path, "r")
    except OSError:
        raise
    except Exception as error:  # numpy passes on whatever parsing its header raises.
        raise damaged("is not a whole .npy array of numbers") from error
    if array.ndim != 2 or array.shape[1] < 3 or array.dtype.kind not in "fiu":
        raise FileFault(f"holds a {array.shape} array. Save one row of x, y, z for each point")
    check_limit(len(array), MAX_VERTICES, "points", str(path))
    return Contents(np.array(array[:, :3], np.float64))


def looks_like_points(path: Path) -> bool:
    """Tells a point list from the licence or the inventory that lies in the same folder."""
    with path.open("rb") as file:
        lines = _lines(file.read(8192))
    rows = _rows(lines)
    layout = _find_layout(rows)
    if layout is None or 2 * sum(map(layout.holds_point, rows[-20:])) < len(rows[-20:]):
        return False
    return layout.columns[0] == 0 or bool(_titles(lines[:20], rows[-20:], layout))


def read_point_list(path: Path) -> Contents:
    check_counts(path, {b"\n": (MAX_VERTICES + _LONGEST_HEADER, "lines")})
    lines = _lines(path.read_bytes())
    rows = _rows(lines)
    if path.suffix.lower() == ".pts":
        rows = _without_counts(rows)
    check_limit(len(rows), MAX_VERTICES, "points", str(path))
    layout = _find_layout(rows)
    if layout is None:
        raise FileFault("holds no geometry. Give it a line of x, y and z for each point")
    if layout.delimiter == ",":
        _check_commas(rows)

    first = next((at for at, row in enumerate(rows) if layout.holds_point(row)), 0)
    for row in rows[:first]:
        if len(set(layout.numeric(row)) & set(layout.columns)) > 1:
            raise _bad_row(lines, row)
    rows = rows[first:]
    if titles := _titles(lines[: lines.index(rows[0])], rows, layout):
        layout = _Layout(layout.delimiter, tuple(titles.index(axis) for axis in "xyz"))
    elif _is_numbered(rows, layout):
        layout = _Layout(layout.delimiter, layout.numeric(rows[-1])[1:4])
    return Contents(_coordinates(lines, rows, layout), groups=_labels(rows, layout, titles))


def _lines(data: bytes) -> list[str]:
    text = decode(data).replace("\N{MINUS SIGN}", "-")
    return _FAILED_VALUE.sub("nan", text).splitlines()


def _rows(lines: list[str]) -> list[str]:
    return [
        line for line in lines if (bare := line.lstrip(_FILLER)) and not bare.startswith(_COMMENTS)
    ]


def _without_counts(rows: list[str]) -> list[str]:
    """Leica's `.pts` puts the number of points above each scan."""
    if not rows or not rows[0].strip().isdecimal():
        return rows
    points = [row for row in rows if not row.strip().isdecimal()]
    promised = sum(int(row.strip()[:18]) for row in rows if row.strip().isdecimal())
    if promised > len(points):
        raise damaged(f"is cut short: it has {len(points):,} of its {promised:,} points")
    return points


def _find_layout(rows: list[str]) -> _Layout | None:
    """The layout that most rows have, so that no title and no faulty row decides it."""
    sample, layouts = _sample(rows), []
    for delimiter in _DELIMITERS:
        numeric = {
            row: _Layout(delimiter, ()).numeric(row) for row in sample if (delimiter or "") in row
        }
        found = {row: columns[:3] for row, columns in numeric.items() if len(columns) >= 3}
        # Tabs that vary in number only line the columns up, and separate no empty cells.
        if found and (delimiter != "\t" or len({row.rstrip().count("\t") for row in found}) == 1):
            layouts.append(_Layout(delimiter, min(statistics.multimode(found.values()))))
    # A later cell may hold a list of its own, such as a colour.
    return min(layouts, key=lambda layout: layout.columns[0], default=None)


def _check_commas(rows: list[str]) -> None:
    """Commas that also serve as decimal marks would cut each coordinate into two whole numbers."""
    sample = [row.strip() for row in _sample(rows[1:] or rows)]
    has_three_titles = rows[0].lower().replace(" ", "") == "x,y,z"
    for row in sample:
        cells = row.rstrip(",").split(",")
        if len(cells) > 3 and all(_WHOLE_NUMBER.fullmatch(cell.strip()) for cell in cells):
            groups = row.split(", ")
            in_pairs = len(groups) >= 3 and {group.count(",") for group in groups} - {0} == {1}
            if has_three_titles or in_pairs:
                raise FileFault(
                    f"has commas both between and within its numbers, as in {row[:60]!r}. "
                    "Save it with decimal points, or with semicolons between the numbers"
                )


def _sample(rows: list[str]) -> list[str]:
    return rows[:: -max(1, len(rows) // _SAMPLED_ROWS)]


def _titles(lines: list[str], rows: list[str], layout: _Layout) -> list[str]:
    """The column names above the points, with every spelling of an axis as `x`, `y` or `z`."""
    for line in reversed(lines[-_LONGEST_HEADER:]):
        cells = layout.cells(_UNIT.sub("", line[:_LONGEST_LINE].lower().lstrip("#/% ")))
        titles = [axis[1] if (axis := _AXIS.fullmatch(cell)) else cell for cell in cells]
        # A remark such as "units of x y z" is no header: its words don't match the columns.
        if {"x", "y", "z"} <= set(titles) and any(
            _filled(row) <= _filled(titles) <= len(row) for row in map(layout.cells, _sample(rows))
        ):
            return titles
    return []


def _filled(cells: list[str]) -> int:
    """How many cells there are without the empty ones at the end."""
    return max((at + 1 for at, cell in enumerate(cells) if cell), default=0)


def _is_numbered(rows: list[str], layout: _Layout) -> bool:
    """Whether the first of four or more columns of numbers only counts the rows."""
    if len(rows) < 4 or len(layout.numeric(rows[-1])) < 4:
        return False
    column, sampled = layout.columns[0], (0, 1, 2, len(rows) // 2, len(rows) - 1)
    found = [layout.cells(rows[at])[column : column + 1] for at in sampled]
    return any(found == [[str(at + base)] for at in sampled] for base in (0, 1))


def _coordinates(lines: list[str], rows: list[str], layout: _Layout) -> np.ndarray:
    points = _parse(rows, layout)
    if points is None:
        points = _parse(_with_decimal_points(rows, layout), layout)
    if points is None:
        raise _bad_row(lines, next((r for r in rows if not layout.holds_point(r)), rows[0]))
    if not np.isfinite(points).all():
        raise _bad_row(lines, rows[np.argmin(np.isfinite(points).all(axis=1))])
    return points


def _parse(rows: list[str], layout: _Layout) -> np.ndarray | None:
    try:
        points = np.loadtxt(
            rows, delimiter=layout.delimiter, usecols=layout.columns, quotechar='"', ndmin=2
        )
    except ValueError:
        return None
    # An unclosed quote swallows the rows below it.
    return points if len(points) == len(rows) else None


def _with_decimal_points(rows: list[str], layout: _Layout) -> list[str]:
    """The rows with decimal commas replaced. Beside a decimal point, a comma could be either."""
    point, comma = (_first_with(mark, rows, layout) for mark in ".,")
    if point and comma:
        raise FileFault(
            f"has numbers such as {point!r} and {comma!r}, so its decimal mark is unclear. "
            "Save it with one decimal mark and no thousands separators"
        )
    if layout.delimiter == ",":
        return [_QUOTED_COMMA.sub(r"\1.\2", row) for row in rows]
    return [row.replace(",", ".") for row in rows]


def _first_with(mark: str, rows: list[str], layout: _Layout) -> str | None:
    cells = (cell for row in rows if mark in row for cell in enumerate(layout.cells(row)))
    return next((text for at, text in cells if at in layout.columns and mark in text), None)


def _labels(rows: list[str], layout: _Layout, titles: list[str]) -> Groups | None:
    column = next((titles.index(name) for name in _LABEL_COLUMNS if name in titles), None)
    if column is None:
        return None
    texts = ["".join(layout.cells(row)[column : column + 1]) for row in rows]
    numbers: dict[str, int] = {}
    indices = np.array([numbers.setdefault(text, len(numbers)) for text in texts])
    return Groups(list(numbers), indices, is_labelling=True)


def _bad_row(lines: list[str], row: str) -> FileFault:
    return line_fault(lines.index(row) + 1, row, "needs three finite numbers for x, y and z")
