"""The CPU back end. Threads take whole pairs of clouds, or share a pair if there are few."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from . import pairs
from .backend import Matches
from .descent import descend
from .lanes import WIDTH
from .pool import run_chunks
from .tree import Tree, build_tree

# Trees pay only beyond these many points.
_BRUTE_FORCE_SEARCH = 320
_BRUTE_FORCE_SCORES = 640
# A thread takes tens of microseconds to wake. These many points keep it busy for much longer.
_POINTS_WORTH_THREADS = 6_000
_POINTS_WORTH_SHARING = 12_000
_SHARES = 1024


def search(queries: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    first, second = _array(queries), _array(points)
    count, size = first.shape[:2]
    distances, indices = np.empty((count, size), first.dtype), np.empty((count, size), np.int64)
    if _is_shared(count, size + second.shape[1]):
        for pair in range(count):
            trees = _build_trees(first[pair], second[pair])
            _descend_together((*trees, distances[pair], indices[pair]))
            if not (trees[0].finite and trees[1].finite):
                pairs.mark_not_finite(first[pair], trees[1].finite, distances[pair], indices[pair])
    else:
        is_small = second.shape[1] <= _BRUTE_FORCE_SEARCH
        loop = pairs.search_rows if is_small else pairs.search_trees
        _run(loop, count, first, second, distances, indices)
    return torch.from_numpy(distances), torch.from_numpy(indices)


def chamfer(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    first, second = _array(x), _array(y)
    values = np.empty(len(first), first.dtype)
    to_y, to_x = np.empty(first.shape[:2], np.int64), np.empty(second.shape[:2], np.int64)
    _compare_trees(first, second, values, to_y, to_x)
    return torch.from_numpy(values), torch.from_numpy(to_y), torch.from_numpy(to_x)


def scores(targets: Tensor, candidates: Tensor, group: int) -> Tensor:
    first, second = _array(targets), _array(candidates)
    values = np.empty(len(first) * group, first.dtype)
    if max(first.shape[1], second.shape[1]) <= _BRUTE_FORCE_SCORES:
        _run(pairs.compare_rows, len(values), first, second, values)
    else:
        no_indices = np.empty((len(first), 0), np.int64)
        _compare_trees(first, second, values, no_indices, no_indices)
    return torch.from_numpy(values)


def gradient(
    cloud: Tensor, other: Tensor, outgoing: Matches | None, incoming: Matches | None
) -> Tensor:
    first, second = _array(cloud), _array(other)
    gradients = np.zeros_like(first)
    for matches, is_outgoing in ((outgoing, True), (incoming, False)):
        if matches is not None:
            arrays = first, second, _array(matches.indices), _array(matches.weights)
            _run(pairs.add_gradients, len(first), *arrays, is_outgoing, gradients, cost=0.05)
    return torch.from_numpy(gradients)


def _array(tensor: Tensor) -> np.ndarray:
    return np.ascontiguousarray(tensor.numpy(force=True))


def _run(
    loop: Callable[..., None],
    count: int,
    first: np.ndarray,
    second: np.ndarray,
    *others: Any,
    cost: float = 1,
) -> None:
    """Run a loop over pairs. `cost` is its time for a point, relative to a search."""
    if cost * count * (first.shape[1] + second.shape[1]) < _POINTS_WORTH_THREADS:
        loop(0, count, first, second, *others)
    else:
        run_chunks(loop, count, first, second, *others)


def _is_shared(count: int, points_a_pair: int) -> bool:
    return points_a_pair >= _POINTS_WORTH_SHARING and count < 2 * torch.get_num_threads()


def _compare_trees(
    targets: np.ndarray,
    candidates: np.ndarray,
    values: np.ndarray,
    to_candidates: np.ndarray,
    to_targets: np.ndarray,
) -> None:
    if not _is_shared(len(values), targets.shape[1] + candidates.shape[1]):
        arrays = targets, candidates, values, to_candidates, to_targets
        _run(pairs.compare_trees, len(values), *arrays)
        return
    unused = np.empty(max(to_candidates.shape[1], to_targets.shape[1]), targets.dtype)
    for pair in range(len(values)):
        row = pair // (len(values) // len(targets))
        target, candidate = _build_trees(targets[row], candidates[pair % len(candidates)])
        there, back = _descend_together(
            (target, candidate, unused, to_candidates[row]),
            (candidate, target, unused, to_targets[row]),
        )
        values[pair] = there + back if target.finite and candidate.finite else np.nan


def _build_trees(*clouds: np.ndarray) -> tuple[Tree, Tree]:
    trees: dict[int, Tree] = {}

    def build(start: int, stop: int) -> None:
        trees.update({each: build_tree(clouds[each]) for each in range(start, stop)})

    run_chunks(build, len(clouds))
    return trees[0], trees[1]


def _descend_together(*searches: tuple[Tree, Tree, np.ndarray, np.ndarray]) -> list[float]:
    """The mean distance of each search. Every thread does its share of every search."""
    all_sums = [np.empty(len(queries.order) // WIDTH) for queries, *_ in searches]

    def share(start: int, stop: int) -> None:
        for (queries, points, *results), sums in zip(searches, all_sums, strict=True):
            first, last = (len(sums) * each // _SHARES for each in (start, stop))
            descend(first, last, queries, points, sums, *results)

    run_chunks(share, _SHARES)
    sizes = (queries.size for queries, *_ in searches)
    return list(map(pairs.mean_of_sums, all_sums, sizes))
