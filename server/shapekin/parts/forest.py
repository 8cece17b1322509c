"""Extremely randomised trees, grown for one query and never stored.

A tree is grown only along the branches that the query's rows take, so it costs a fraction of a
whole one, and a new example takes effect with nothing to retrain.
"""

import numpy as np
from numba import njit

from ..kernels.pool import run_chunks

ROW_SHARE = 0.65
"""Of the rows, that each tree is grown on."""
TRIES = 20
"""Random splits that are compared at each node."""
JUDGES = 128
"""Rows on which they are compared."""
LEAF = 3
_TOP = np.float32(65535)
_GROUPS = 8  # fixed, so that the sums don't depend on the number of threads


def classify(
    known: np.ndarray, labels: np.ndarray, queries: np.ndarray, parts: int, trees: int
) -> np.ndarray:
    """(Q, parts) chances for (F, Q) queries, from (F, K) known rows with (K,) labels."""
    size = (_GROUPS, trees // _GROUPS, int(ROW_SHARE * len(labels)) + 1)
    rows = np.random.default_rng(0).integers(0, len(labels), size, np.uint32)
    ends = known.min(axis=1), known.max(axis=1)
    known, queries = (_graded(np.ascontiguousarray(table), *ends) for table in (known, queries))
    votes = np.zeros((_GROUPS, queries.shape[1], parts), np.float32)
    run_chunks(
        _grow_groups,
        _GROUPS,
        known,
        labels.astype(np.uint32),
        queries,
        rows,
        votes,
        TRIES,
        JUDGES,
        LEAF,
    )
    return votes.sum(axis=0) / (_GROUPS * size[1])


@njit(nogil=True, cache=True, fastmath=True)
def _graded(table: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """Each of the (F, N) features in 16 bits, which halves the time of the scattered reads."""
    grades = np.empty(table.shape, np.uint16)
    for feature in range(len(table)):
        low, scale = lows[feature], np.float32(_TOP / (highs[feature] - lows[feature] + 1e-9))
        for row in range(table.shape[1]):
            grade = (table[feature, row] - low) * scale
            grades[feature, row] = np.int32(min(max(grade, np.float32(0)), _TOP))
    return grades


@njit(nogil=True, cache=True)
def _grow_groups(
    start: int,
    stop: int,
    known: np.ndarray,
    labels: np.ndarray,
    queries: np.ndarray,
    rows: np.ndarray,
    votes: np.ndarray,
    tries: int,
    judges: int,
    leaf: int,
) -> None:
    parts = votes.shape[2]
    asked = np.empty(queries.shape[1], np.uint32)  # Unsigned indices need no check for a wrap.
    stack = np.empty((rows.shape[2] + 1, 4), np.int32)
    totals, lefts = np.empty(parts, np.int32), np.empty(parts, np.int32)
    present, panel = np.empty(parts, np.int32), np.empty(judges, np.uint32)
    bounds = np.empty(parts + 1, np.int32)
    for group in range(start, stop):
        state = group + 1
        for tree in range(rows.shape[1]):
            taught = rows[group, tree]
            for query in range(len(asked)):
                asked[query] = query
            stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, len(taught), 0, len(asked)
            depth = 1
            while depth:
                depth -= 1
                low, high = stack[depth, 0], stack[depth, 1]
                first, last = stack[depth, 2], stack[depth, 3]
                if first == last:
                    continue
                # The panel is a few of the node's rows, sorted by part. One row of another part
                # than the first is always on it, if there is one.
                odd = low + 1
                while odd < high and labels[taught[odd]] == labels[taught[low]]:
                    odd += 1
                size = min(judges, high - low)
                if low + size <= odd < high:
                    taught[odd], taught[low + 1] = taught[low + 1], taught[odd]
                for part in range(parts):
                    totals[part] = 0
                for slot in range(low, low + size):
                    totals[labels[taught[slot]]] += 1
                kinds = bounds[0] = 0
                for part in range(parts):
                    if totals[part]:
                        present[kinds], lefts[part] = part, bounds[kinds]
                        bounds[kinds + 1] = bounds[kinds] + totals[part]
                        kinds += 1
                best, feature, threshold = 0.0, -1, 0
                if kinds > 1 and size > leaf:
                    for slot in range(low, low + size):
                        panel[lefts[labels[taught[slot]]]] = taught[slot]
                        lefts[labels[taught[slot]]] += 1
                    for _ in range(tries):
                        state = state * 6364136223846793005 + 1442695040888963407
                        tried = (((state >> 48) & 0xFFFF) * len(known)) >> 16
                        values = known[tried]
                        one = panel[(((state >> 38) & 0x3FF) * size) >> 10]
                        place = (((state >> 28) & 0x3FF) * (size - totals[labels[one]])) >> 10
                        if labels[panel[place]] >= labels[one]:
                            place += totals[labels[one]]
                        own, other = np.int64(values[one]), np.int64(values[panel[place]])
                        step = (((state >> 18) & 0x3FF) * abs(other - own)) >> 10
                        cut = int(min(own, other) + 1 + step)
                        below = left = right = 0
                        for kind in range(kinds):
                            count = 0
                            for slot in range(bounds[kind], bounds[kind + 1]):
                                count += values[panel[np.uint32(slot)]] < cut
                            below += count
                            left += count * count
                            right += (totals[present[kind]] - count) ** 2
                        if 0 < below < size:
                            purity = left / below + right / (size - below)
                            if purity > best:
                                best, feature, threshold = purity, tried, cut
                if feature < 0:
                    for kind in range(kinds):
                        vote = totals[present[kind]] / size
                        for slot in range(first, last):
                            votes[group, asked[slot], present[kind]] += vote
                    continue
                middle = _partition(known[feature], threshold, taught, low, high)
                halfway = _partition(queries[feature], threshold, asked, first, last)
                stack[depth, 1], stack[depth, 3] = middle, halfway
                stack[depth + 1, 0], stack[depth + 1, 1] = middle, high
                stack[depth + 1, 2], stack[depth + 1, 3] = halfway, last
                depth += 2


@njit(inline="always")
def _partition(values: np.ndarray, cut: int, rows: np.ndarray, low: int, high: int) -> int:
    """Move the rows whose values are below the cut to the front, without branching."""
    middle = np.uint64(low)
    for slot in range(np.uint64(low), np.uint64(high)):
        row = rows[slot]
        rows[slot], rows[middle] = rows[middle], row
        middle += np.uint64(values[row] < cut)
    return int(np.int64(middle))
