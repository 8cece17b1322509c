"""STL, binary and text. It lists each triangle's corners anew, so equal corners are merged."""

from pathlib import Path

import numpy as np

from ..geometry.welding import first_equal_rows
from ..wire.limits import MAX_TRIANGLES, check_limit
from .contents import Contents, Groups, cut_short, damaged
from .sizes import check_counts, read_head
from .text import Lines

_HEADER_BYTES = 84
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


def read_stl(path: Path) -> Contents:
    head = read_head(path)
    count = int.from_bytes(head[80:_HEADER_BYTES], "little")
    room, spare = divmod(path.stat().st_size - _HEADER_BYTES, _FACET.itemsize)
    # Binary files may begin with "solid" too, so the size decides first.
    if count != room and b"solid" in head[:1024].lower() and len(Lines.of(head).after(b"facet")):
        check_counts(path, {b"endfacet": (MAX_TRIANGLES, "triangles")})
        return _read_text(Lines.of(path.read_bytes()))
    if room < 0:
        raise damaged("holds no geometry")
    # Exporters that stream never go back to fill in the count, and some wrap it at 16 bits.
    if not spare and count in (0, room % 2**16):
        count = room
    if count > room:
        raise cut_short("triangles", count)
    check_limit(count, MAX_TRIANGLES, "triangles", str(path))
    points = np.fromfile(path, _FACET, count, offset=_HEADER_BYTES)["corners"]
    return Contents(*_merged(points), np.full(count, 3))


def _read_text(lines: Lines) -> Contents:
    facets, corners, solids = lines.after(b"facet"), lines.after(b"vertex"), lines.after(b"solid")
    sizes = np.diff(np.searchsorted(corners.starts, facets.starts), append=len(corners))
    facets.require(sizes >= 3, "has a facet with fewer than three vertices")
    if sizes.sum() != len(corners):
        raise damaged("has vertices outside any facet")
    if b"endsolid" not in lines.data[corners.ends[-1] :].lower().replace(b" ", b""):
        raise damaged("is cut short: it lacks the closing 'endsolid'")
    lengths = np.diff(np.searchsorted(facets.starts, solids.starts), prepend=0, append=len(facets))
    groups = Groups.of_runs(["", *solids.texts()], lengths)
    return Contents(*_merged(corners.numbers().points()), sizes, groups=groups)


def _merged(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct points in order of first use, and each point's position among them."""
    # Adding zero makes the bits of -0 equal to those of 0.
    points = np.add(points, 0.0, order="C").reshape(-1, 3)
    firsts = first_equal_rows(points.view(np.int32))
    is_first = firsts == np.arange(len(firsts), dtype=np.int32)
    return points[is_first], (np.cumsum(is_first, dtype=np.int32) - 1)[firsts]
