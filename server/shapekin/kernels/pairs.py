"""The numba loops that the CPU back end hands to the pool. Each takes a range of work first."""

import numpy as np

from .compiling import helper, kernel
from .descent import descend
from .lanes import WIDTH
from .rows import chamfer_of_rows, nearest_in_rows, padded_rows
from .tree import Tree, build_tree


@kernel
def search_trees(
    start: int,
    stop: int,
    queries: np.ndarray,  # (B, N, 3)
    points: np.ndarray,  # (B, M, 3)
    distances: np.ndarray,  # (B, N), filled
    indices: np.ndarray,  # (B, N), filled
) -> None:
    for pair in range(start, stop):
        first, second = build_tree(queries[pair]), build_tree(points[pair])
        _mean_distance(first, second, distances[pair], indices[pair])
        if not (first.finite and second.finite):
            mark_not_finite(queries[pair], second.finite, distances[pair], indices[pair])


@kernel
def search_rows(
    start: int,
    stop: int,
    queries: np.ndarray,
    points: np.ndarray,
    distances: np.ndarray,
    indices: np.ndarray,
) -> None:
    """`search_trees` among few points."""
    for pair in range(start, stop):
        first, first_finite = padded_rows(queries[pair])
        second, second_finite = padded_rows(points[pair])
        nearest_in_rows(first, second, distances[pair], indices[pair])
        if not (first_finite and second_finite):
            mark_not_finite(queries[pair], second_finite, distances[pair], indices[pair])


@kernel
def compare_trees(
    start: int,
    stop: int,
    targets: np.ndarray,  # (B, N, 3)
    candidates: np.ndarray,  # (B·K, M, 3), or (K, M, 3) if all targets share them
    values: np.ndarray,  # (B·K,), filled
    to_candidates: np.ndarray,  # (B, N), filled if K is 1; or (B, 0)
    to_targets: np.ndarray,  # (B, M), likewise
) -> None:
    group = len(values) // len(targets)
    unused = np.empty(max(to_candidates.shape[1], to_targets.shape[1]), targets.dtype)
    for row in range(start // group, (stop - 1) // group + 1):
        target = build_tree(targets[row])
        for pair in range(max(start, row * group), min(stop, (row + 1) * group)):
            candidate = build_tree(candidates[pair % len(candidates)])
            there = _mean_distance(target, candidate, unused, to_candidates[row])
            back = _mean_distance(candidate, target, unused, to_targets[row])
            values[pair] = there + back if target.finite and candidate.finite else np.nan


@kernel
def compare_rows(
    start: int, stop: int, targets: np.ndarray, candidates: np.ndarray, values: np.ndarray
) -> None:
    """`compare_trees` for small clouds, without indices."""
    for pair in range(start, stop):
        target, target_finite = padded_rows(targets[pair // (len(values) // len(targets))])
        candidate, candidate_finite = padded_rows(candidates[pair % len(candidates)])
        value = chamfer_of_rows(target, targets.shape[1], candidate, candidates.shape[1])
        values[pair] = value if target_finite and candidate_finite else np.nan


@helper
def _mean_distance(
    queries: Tree, points: Tree, distances: np.ndarray, indices: np.ndarray
) -> float:
    sums = np.empty(len(queries.order) // WIDTH, np.float64)
    descend(np.int64(0), len(sums), queries, points, sums, distances, indices)
    return mean_of_sums(sums, queries.size)


@kernel
def mean_of_sums(sums: np.ndarray, size: int) -> float:
    """Added in one fixed order, so that the number of threads never changes a result."""
    added = 0.0
    for each in sums:
        added += each
    return added / size


@kernel
def mark_not_finite(
    queries: np.ndarray, points_are_finite: bool, distances: np.ndarray, indices: np.ndarray
) -> None:
    for i in range(len(queries)):
        x, y, z = queries[i, 0], queries[i, 1], queries[i, 2]
        if not (points_are_finite and np.isfinite(x) and np.isfinite(y) and np.isfinite(z)):
            distances[i], indices[i] = np.nan, 0


@kernel
def add_gradients(
    start: int,
    stop: int,
    cloud: np.ndarray,  # (B, N, 3)
    other: np.ndarray,  # (B, M, 3)
    indices: np.ndarray,  # (B, N) into `other` if outgoing, else (B, M) into `cloud`
    weights: np.ndarray,  # like `indices`
    outgoing: bool,
    gradients: np.ndarray,  # (B, N, 3), added to
) -> None:
    for pair in range(start, stop):
        sums = np.zeros(cloud.shape[1:], np.float64)  # A million points may pull on one.
        for query in range(indices.shape[1]):
            match, weight = indices[pair, query], weights[pair, query]
            i = np.uint64(query if outgoing else match)
            j = np.uint64(match if outgoing else query)
            for axis in range(3):
                sums[i, axis] += weight * (cloud[pair, i, axis] - other[pair, j, axis])
        for at in range(sums.size):
            gradients.flat[pair * sums.size + at] += 2 * sums.flat[at]
