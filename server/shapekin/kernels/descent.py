"""Exact nearest neighbours in a tree, for one block of WIDTH neighbouring queries at a time.

Scanning a leaf costs six times as much as bounding the queries' distances to it, and a branch
that was mispredicted costs half a scan. So leaves are not visited one by one, nearest first. They
are gathered, bounded for each query, and scanned in two rounds: first the leaves that are some
query's closest, then those that may still hold something nearer.
"""

from typing import Any

import numpy as np

from .compiling import helper, kernel
from .lanes import (
    WIDTH,
    bits_of,
    largest,
    load,
    lowest_bit,
    maximum,
    minimum,
    shorter,
    smallest,
    spread,
    squared_length,
    store,
    total,
    where,
)
from .tree import Tree

_GATHERED = 64  # A set of gathered leaves is the bits of one integer.
_MAX_PENDING = 8 * WIDTH  # Seven levels hold more points than int32 can number.
_NO_INDEX = np.iinfo(np.int32).max
_LANE_NUMBERS = np.arange(WIDTH, dtype=np.int32)


@kernel
def descend(
    start: int,
    stop: int,
    queries: Tree,
    points: Tree,
    sums: np.ndarray,
    distances: np.ndarray,
    indices: np.ndarray,
) -> None:
    """Search for the blocks of queries from `start` to `stop`.

    `sums` (blocks,) takes each block's total squared distance. `distances` (N,) and `indices` (N,)
    are filled in the caller's order, unless they are empty.
    """
    rows, order, boxes, first_leaf = points.rows, points.order, points.boxes, points.first_leaf
    query_rows, query_order = queries.rows, queries.order
    far, farthest = rows.dtype.type(np.inf), np.finfo(rows.dtype).max
    pending, leaves = np.empty(_MAX_PENDING, np.int64), np.empty(_GATHERED, np.int64)
    bounds = np.empty((_GATHERED, WIDTH), rows.dtype)
    floats, integers = np.empty((4, WIDTH), rows.dtype), np.empty(WIDTH, np.int32)
    cloud, scratch, indexed = (rows, order), (floats, integers), len(indices) > 0
    neighbour = 0
    for block in range(start, stop):
        at = block * WIDTH
        xyz = load(query_rows, (0, at)), load(query_rows, (1, at)), load(query_rows, (2, at))
        lows = smallest(xyz[0]), smallest(xyz[1]), smallest(xyz[2])
        highs = largest(xyz[0]), largest(xyz[1]), largest(xyz[2])
        # The previous block lies close by on the curve, so its last leaf gives a good first guess.
        seed = neighbour
        best, homes = _scan(rows, seed, xyz), spread(np.int32(seed))
        pending[0], waiting = 0, 1
        while waiting:
            reach = min(largest(best), farthest)
            leaves[0], count = neighbour, 1
            least, closest = best, spread(np.int32(0))
            while waiting and count <= _GATHERED - WIDTH:
                waiting -= 1
                node = pending[np.uint64(waiting)]
                children = bits_of(_box_gaps(boxes, node, lows, highs) <= reach)
                first = node * WIDTH + 1 - first_leaf  # As a block, if the children are leaves.
                if first < 0:
                    while children:
                        lane, children = lowest_bit(children), children & (children - 1)
                        pending[np.uint64(waiting)] = node * WIDTH + 1 + lane
                        waiting += bits_of(_query_gaps(boxes, node, lane, xyz) <= best) != 0
                    continue
                if first <= seed < first + WIDTH:
                    children &= ~(1 << (seed - first))
                while children:
                    lane, children = lowest_bit(children), children & (children - 1)
                    gaps = _query_gaps(boxes, node, lane, xyz)
                    store(bounds, (count, 0), gaps)
                    leaves[np.uint64(count)] = first + lane
                    least, closest = shorter(least, gaps), where(gaps < least, count, closest)
                    count += 1
            store(integers, 0, closest)
            neighbour, first_round = leaves[np.uint64(integers[WIDTH - 1])], 0
            for lane in range(WIDTH):
                first_round |= 1 << integers[lane]
            chosen = first_round & ~1
            for is_first_round in (True, False):
                while chosen:
                    leaf, chosen = leaves[np.uint64(lowest_bit(chosen))], chosen & (chosen - 1)
                    found = _scan(rows, leaf, xyz)
                    if indexed:
                        homes = _new_homes(cloud, xyz, best, homes, found, leaf, scratch)
                    best = shorter(best, found)
                if is_first_round:
                    for slot in range(1, count):
                        chosen |= (bits_of(load(bounds, (slot, 0)) <= best) != 0) << slot
                    chosen &= ~first_round
        padding = spread(np.int32(queries.size - at)) <= load(_LANE_NUMBERS, 0)
        sums[block] = total(where(padding, 0, best))
        if indexed:
            winners = _lowest_indices(cloud, xyz, best, homes, scratch)
            store(integers, 0, where(best == far, 0, winners))
            store(floats, (0, 0), best)
            for lane in range(WIDTH):
                i = np.uint64(query_order[np.uint64(at + lane)])
                distances[i], indices[i] = floats[0, lane], integers[lane]


@helper
def _scan(rows: np.ndarray, leaf: int, xyz: Any) -> Any:
    """Each query's squared distance to the nearest point of a leaf."""
    x, y, z = xyz
    best = spread(rows.dtype.type(np.inf))
    for lane in range(WIDTH):
        j = np.uint64(leaf * WIDTH + lane)
        best = shorter(best, squared_length(x - rows[0, j], y - rows[1, j], z - rows[2, j]))
    return best


@helper
def _box_gaps(boxes: np.ndarray, node: int, lows: Any, highs: Any) -> Any:
    """The squared distance from the box around the queries to each child of a node."""

    def along(axis: int) -> Any:
        above = load(boxes, (node, axis, 0)) - highs[axis]
        below = spread(lows[axis]) - load(boxes, (node, axis + 3, 0))
        return maximum(maximum(above, below), 0)

    return squared_length(along(0), along(1), along(2))


@helper
def _query_gaps(boxes: np.ndarray, node: int, lane: int, xyz: Any) -> Any:
    """The squared distance from each query to one child of a node."""
    parent, child = np.uint64(node), np.uint64(lane)

    def along(axis: int) -> Any:
        low, high = boxes[parent, axis, child], boxes[parent, axis + 3, child]
        return xyz[axis] - minimum(maximum(xyz[axis], low), high)

    return squared_length(along(0), along(1), along(2))


@helper
def _new_homes(
    cloud: Any, xyz: Any, best: Any, homes: Any, found: Any, leaf: int, scratch: Any
) -> Any:
    """The leaf that holds each query's nearest point, now that `leaf` was scanned too."""
    if bits_of(found == best):
        rivals = _lowest_indices(cloud, xyz, best, spread(np.int32(leaf)), scratch)
        homes = where(rivals < _lowest_indices(cloud, xyz, best, homes, scratch), leaf, homes)
    return where(found < best, leaf, homes)


@helper
def _lowest_indices(cloud: Any, xyz: Any, best: Any, homes: Any, scratch: Any) -> Any:
    """For each query, the lowest index among the points of its home that lie at exactly `best`.

    Finding indices afterwards like this is much cheaper than carrying them through every scan.
    """
    (rows, order), (floats, integers) = cloud, scratch
    for axis in range(3):
        store(floats, (axis, 0), xyz[axis])
    store(floats, (3, 0), best)
    store(integers, 0, homes)
    for lane in range(WIDTH):
        at = integers[lane] * WIDTH
        squared = squared_length(
            load(rows, (0, at)) - floats[0, lane],
            load(rows, (1, at)) - floats[1, lane],
            load(rows, (2, at)) - floats[2, lane],
        )
        matching = where(squared == floats[3, lane], load(order, at), spread(np.int32(_NO_INDEX)))
        integers[lane] = smallest(matching)
    return load(integers, 0)
