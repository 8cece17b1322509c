"""A cloud sorted along a Hilbert curve, cut into blocks of WIDTH points, under a tree of boxes.

Building it takes a few nanoseconds a point, so it pays even for a cloud that is searched once.
"""

from typing import NamedTuple

import numpy as np

from .compiling import helper, kernel
from .lanes import WIDTH, bits_of, largest, load, maximum, minimum, smallest, spread, store
from .rows import padded_rows

_GRID_BITS = 4
_GRID = 1 << _GRID_BITS
_CROWDED = 2 * WIDTH


class Tree(NamedTuple):
    """Node n has the children WIDTH·n + 1 to WIDTH·n + WIDTH. The leaves are the blocks."""

    rows: np.ndarray
    """(3, blocks · WIDTH) sorted coordinates. Copies of the last point fill the last block."""
    order: np.ndarray
    """(blocks · WIDTH,) int32, the caller's index of each sorted point."""
    boxes: np.ndarray
    """(nodes, 6, WIDTH) the lowest x, y, z and the highest x, y, z of each child of a node."""
    first_leaf: int
    size: int
    finite: bool
    """False if the cloud had coordinates that are not finite. They are held as zeros."""


def _hilbert_positions() -> np.ndarray:
    """(_GRID³,) how far along the curve each cell lies, by Skilling's transform (2004)."""
    axes = np.indices((_GRID,) * 3).reshape(3, -1)
    for level in range(_GRID_BITS - 1, 0, -1):
        below = (1 << level) - 1
        for axis in axes:
            is_set = axis >> level & 1
            exchanged = (axes[0] ^ axis) & below * (1 - is_set)
            axes[0] ^= exchanged | below * is_set
            axis ^= exchanged
    gray = [axis >> level & 1 for level in reversed(range(_GRID_BITS)) for axis in axes]
    digits = np.bitwise_xor.accumulate(gray)
    return (2 ** np.arange(len(digits))[::-1] @ digits).astype(np.uint16)


_HILBERT = _hilbert_positions()


@kernel
def build_tree(cloud: np.ndarray) -> Tree:
    """Index a C-contiguous (N, 3) cloud."""
    size = len(cloud)
    rows, finite = padded_rows(cloud)
    order = np.empty(rows.shape[1], np.int32)
    for i in range(size):
        order[i] = i
    _sort(rows, order, size)
    for i in range(size, len(order)):
        order[i] = order[size - 1]
        for axis in range(3):
            rows[axis, i] = rows[axis, size - 1]
    boxes, first_leaf = _bound(rows)
    return Tree(rows, order, boxes, first_leaf, size, finite)


@helper
def _sort(rows: np.ndarray, order: np.ndarray, size: int) -> None:
    """Counting-sort by the cells of a grid, then each crowded cell again by a grid of its own.

    So outliers and clusters cost a few more passes, not the quality of the order. Equal points
    keep their order. Unsigned indices spare numba's check for negative ones.
    """
    old_rows, old_order = np.empty((3, size + WIDTH), rows.dtype), np.empty(size, np.int32)
    cells, places = np.empty(size, np.uint32), np.empty(len(_HILBERT), np.uint32)
    pending = np.empty((size // _CROWDED + 1, 2), np.uint64)
    pending[0, 0], pending[0, 1], waiting = 0, size, int(size > WIDTH)
    while waiting:
        waiting -= 1
        start, stop = pending[waiting, 0], pending[waiting, 1]
        if not _find_cells(rows, start, stop, cells):
            continue
        # The leading bits of a position are a coarser curve. A bin for each point is enough.
        shift = 0
        while len(_HILBERT) >> (shift + 1) >= stop - start:
            shift += 1
        bins = len(_HILBERT) >> shift
        for cell in range(bins):
            places[cell] = 0
        for i in range(start, stop):
            cells[i] = _HILBERT[cells[i]] >> shift
            places[cells[i]] += 1
        place = start
        for cell in range(bins):
            count, places[cell] = places[cell], place
            if count > _CROWDED:
                pending[waiting, 0], pending[waiting, 1] = place, place + count
                waiting += 1
            place += count
        for i in range(start, stop):
            old_order[i] = order[i]
        for axis in range(3):
            for i in range(start, stop):
                old_rows[axis, i] = rows[axis, i]
        for i in range(start, stop):
            place = places[cells[i]]
            places[cells[i]] += 1
            order[place] = old_order[i]
            for axis in range(3):
                rows[axis, place] = old_rows[axis, i]


@helper
def _find_cells(rows: np.ndarray, start: int, stop: int, cells: np.ndarray) -> bool:
    """Lay a cubic grid over some points. False if they coincide, or their extent overflows."""
    low_x, extent_x = _span(rows, 0, start, stop)
    low_y, extent_y = _span(rows, 1, start, stop)
    low_z, extent_z = _span(rows, 2, start, stop)
    scale = rows.dtype.type(_GRID - 0.01) / max(extent_x, extent_y, extent_z)
    if not 0 < scale < np.inf:
        return False
    for i in range(start, stop):
        x = np.int32((rows[0, i] - low_x) * scale)
        y = np.int32((rows[1, i] - low_y) * scale)
        z = np.int32((rows[2, i] - low_z) * scale)
        cells[i] = (x * _GRID + y) * _GRID + z
    return True


@helper
def _span(rows: np.ndarray, axis: int, start: int, stop: int) -> tuple[float, float]:
    """The lowest coordinate and the extent of at least WIDTH points."""
    last = np.int64(stop) - WIDTH
    lows = highs = load(rows, (axis, last))
    for i in range(np.int64(start), last, WIDTH):
        values = load(rows, (axis, i))
        lows, highs = minimum(lows, values), maximum(highs, values)
    return smallest(lows), largest(highs) - smallest(lows)


@helper
def _bound(rows: np.ndarray) -> tuple[np.ndarray, int]:
    """The boxes and the first leaf. A child that is absent has a box infinitely far away."""
    blocks = rows.shape[1] // WIDTH
    first_leaf, capacity = 1, WIDTH
    while capacity < blocks:
        first_leaf, capacity = first_leaf + capacity, capacity * WIDTH
    boxes = np.empty(((first_leaf + blocks - 2) // WIDTH + 1, 6, WIDTH), rows.dtype)
    far = rows.dtype.type(np.inf)
    for node in range(len(boxes)):
        for axis in range(3):
            store(boxes, (node, axis, 0), spread(far))
            store(boxes, (node, axis + 3, 0), spread(-far))
    for block in range(blocks):
        node, lane = divmod(first_leaf + block - 1, WIDTH)
        if block and _repeats_previous_point(rows, block * WIDTH):
            continue  # It can win no tie, and heaps of equal points would all have to be visited.
        for axis in range(3):
            values = load(rows, (axis, block * WIDTH))
            boxes[node, axis, lane], boxes[node, axis + 3, lane] = smallest(values), largest(values)
    for child in range(len(boxes) - 1, 0, -1):
        node, lane = divmod(child - 1, WIDTH)
        for axis in range(3):
            boxes[node, axis, lane] = smallest(load(boxes, (child, axis, 0)))
            boxes[node, axis + 3, lane] = largest(load(boxes, (child, axis + 3, 0)))
    return boxes, first_leaf


@helper
def _repeats_previous_point(rows: np.ndarray, start: int) -> bool:
    same = -1
    for axis in range(3):
        same &= bits_of(load(rows, (axis, start)) == rows[axis, start - 1])
    return same == (1 << WIDTH) - 1
