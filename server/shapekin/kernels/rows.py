"""Brute force on clouds held as three rows of coordinates. It wins for a few hundred points."""

import numpy as np

from .compiling import helper, kernel
from .lanes import (
    WIDTH,
    load,
    shorter,
    smallest,
    spread,
    squared_length,
    store,
    where,
)


@kernel
def nearest_in_rows(
    queries: np.ndarray, points: np.ndarray, distances: np.ndarray, indices: np.ndarray
) -> None:
    """Fill `distances` (N,) and `indices` (N,) for `queries` (3, N) among `points` (3, M).

    Other numba code may call it. Coordinates must be finite and of one dtype, and rows may be
    padded. Distances are squared, and ties go to the lowest index.
    """
    size = len(distances)
    block, found = np.zeros((4, WIDTH), queries.dtype), np.empty(WIDTH, np.int32)
    for start in range(0, size, WIDTH):
        count = min(WIDTH, size - start)
        for axis in range(3):
            for lane in range(count):
                block[axis, lane] = queries[axis, np.uint64(start + lane)]
        x, y, z = load(block, (0, 0)), load(block, (1, 0)), load(block, (2, 0))
        best, winners = spread(queries.dtype.type(np.inf)), spread(np.int32(0))
        for j in range(points.shape[1]):
            squared = squared_length(x - points[0, j], y - points[1, j], z - points[2, j])
            winners = where(squared < best, j, winners)
            best = shorter(best, squared)
        store(block, (3, 0), best)
        store(found, 0, winners)
        for lane in range(count):
            i = np.uint64(start + lane)
            distances[i], indices[i] = block[3, lane], found[lane]


@helper
def padded_rows(cloud: np.ndarray) -> tuple[np.ndarray, bool]:
    """A C-contiguous (N, 3) cloud as rows, and whether it is finite.

    Copies of the last point make the length a multiple of WIDTH. What is not finite becomes zero.
    """
    size = len(cloud)
    rows = np.empty((3, -(-size // WIDTH) * WIDTH), cloud.dtype)
    finite = True
    for i in range(size):
        for axis in range(3):
            value = cloud.flat[3 * i + axis]
            is_finite = value - value == 0
            finite &= is_finite
            rows[axis, i] = value if is_finite else cloud.dtype.type(0)
    for i in range(size, rows.shape[1]):
        for axis in range(3):
            rows[axis, i] = rows[axis, size - 1]
    return rows, finite


@helper
def chamfer_of_rows(first: np.ndarray, first_size: int, second: np.ndarray, size: int) -> float:
    """The Chamfer distance of two `padded_rows`. Each squared distance serves both directions."""
    far = first.dtype.type(np.inf)
    first_best = np.empty(first.shape[1], first.dtype)
    for i in range(0, len(first_best), WIDTH):
        store(first_best, i, spread(far))
    first_sum = second_sum = 0.0
    for half in range((size + 1) // 2):  # Two points a pass are what AVX2's registers hold.
        a, b = 2 * half, 2 * half + 1
        ax, ay, az = second[0, a], second[1, a], second[2, a]
        bx, by, bz = second[0, b], second[1, b], second[2, b]
        a_best = b_best = spread(far)
        for i in range(0, len(first_best), WIDTH):
            x, y, z = load(first, (0, i)), load(first, (1, i)), load(first, (2, i))
            to_a = squared_length(x - ax, y - ay, z - az)
            to_b = squared_length(x - bx, y - by, z - bz)
            a_best, b_best = shorter(a_best, to_a), shorter(b_best, to_b)
            store(first_best, i, shorter(load(first_best, i), shorter(to_a, to_b)))
        second_sum += smallest(a_best)
        if b < size:
            second_sum += smallest(b_best)
    for i in range(first_size):
        first_sum += first_best[i]
    return first_sum / first_size + second_sum / size
