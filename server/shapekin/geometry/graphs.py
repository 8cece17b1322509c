"""Undirected graphs given as (E, 2) links between N nodes."""

from typing import NamedTuple

import numpy as np
from numba import njit
from scipy import sparse
from scipy.sparse.linalg import splu


class Adjacency(NamedTuple):
    """Compressed rows: node `i` has the slots `starts[i]` to `starts[i + 1]`."""

    starts: np.ndarray
    """(N + 1,)."""
    neighbours: np.ndarray
    """(2E,) the node across each slot."""
    ends: np.ndarray
    """(2E,) each slot's place in `links.ravel()`: half of it is the link."""


def adjacency_of(links: np.ndarray, count: int) -> Adjacency:
    return Adjacency(*_compress(np.ascontiguousarray(links, np.int32).ravel(), count))


@njit(nogil=True, cache=True)
def _compress(nodes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    starts = np.zeros(count + 1, np.int32)
    for node in nodes:
        starts[node] += 1
    for node in range(count):
        starts[node + 1] += starts[node]
    neighbours, ends = np.empty(len(nodes), np.int32), np.empty(len(nodes), np.int32)
    for end in range(len(nodes)):
        starts[nodes[end]] -= 1
        neighbours[starts[nodes[end]]], ends[starts[nodes[end]]] = nodes[end ^ 1], end
    return starts, neighbours, ends


def components(
    adjacency: Adjacency, steps: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The (N,) number of each node's connected component, and a (N,) sign carried through it.

    `steps` is (E,): 1 for a link that keeps the sign, -1 for one that flips it, 0 for a cut one.
    """
    if steps is None:
        steps = np.ones(len(adjacency.ends) // 2, np.int8)
    return _flood(*adjacency, steps.astype(np.int8, copy=False))


@njit(nogil=True, cache=True)
def _flood(
    starts: np.ndarray, neighbours: np.ndarray, ends: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    count = len(starts) - 1
    numbers, signs = np.zeros(count, np.int32), np.zeros(count, np.int8)
    queue = np.empty(count, np.int32)
    found = head = tail = 0
    for root in range(count):
        if signs[root]:
            continue
        numbers[root], signs[root], queue[tail] = found, 1, root
        tail += 1
        while head < tail:
            node = queue[head]
            head += 1
            for slot in range(starts[node], starts[node + 1]):
                other, step = neighbours[slot], steps[ends[slot] >> 1]
                if step and not signs[other]:
                    numbers[other], signs[other], queue[tail] = found, signs[node] * step, other
                    tail += 1
        found += 1
    return numbers, signs


def merge_links(links: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The (F, 2) distinct links, lower node first, and (E,) which of them each given link is."""
    first, second = links.T.astype(np.int64)
    keys = np.minimum(first, second) * count + np.maximum(first, second)
    distinct, which = np.unique(keys, return_inverse=True)
    return np.stack(np.divmod(distinct, count), axis=1).astype(np.int32), which


def link_matrix(links: np.ndarray, weights: np.ndarray, count: int) -> sparse.csr_matrix:
    """The symmetric (N, N) matrix with each link's weight."""
    ends = links.astype(np.int32)
    entries = (np.repeat(weights, 2), (ends.ravel(), ends[:, ::-1].ravel()))
    return sparse.csr_matrix(entries, shape=(count, count))


def group_sums(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """(count, C) the sum of the rows of (N, C) `values` in each of the (N,) `groups`."""
    return np.stack([np.bincount(groups, column, count) for column in values.T], axis=1)


def diffuse(
    links: np.ndarray, conductances: np.ndarray, masses: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """(N, C) weighted means of (N, C) `values`: one implicit step of heat flow along the links."""
    flow = link_matrix(links, -conductances.astype(np.float64), len(masses))
    system = flow + sparse.diags(masses - np.asarray(flow.sum(axis=1)).ravel())
    factors = splu(
        system.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
    )
    return factors.solve(masses[:, None] * values.astype(np.float64))


def sweep(
    adjacency: Adjacency, heights: np.ndarray, values: np.ndarray, least: float
) -> tuple[np.ndarray, np.ndarray]:
    """Sums of (N, C) `values` over the pieces that appear as the graph is uncovered from the top.

    Gives (N, C) for the piece that each node has just joined, and (N, C) for its branch: that piece
    when it first meets another. The first column is a size, and pieces up to `least` don't count.
    """
    order = np.argsort(-heights, kind="stable")
    sums = np.array(values, np.float64, order="C")
    return sums, sums[_sweep(*adjacency[:2], order, sums, least)]


@njit(nogil=True, cache=True)
def _sweep(
    starts: np.ndarray, neighbours: np.ndarray, order: np.ndarray, sums: np.ndarray, least: float
) -> np.ndarray:
    """Accumulates `sums` in place, and gives the (N,) last node of each node's branch."""
    count, columns = sums.shape
    roots, parents, forks = np.full(count, -1), np.full(count, -1), np.zeros(count, np.bool_)
    for node in order:
        roots[node] = node
        largest = second = 0.0
        for slot in range(starts[node], starts[node + 1]):
            other = neighbours[slot]
            if roots[other] < 0:
                continue
            while roots[other] != other:
                roots[other] = roots[roots[other]]
                other = roots[other]
            if other != node:
                roots[other] = parents[other] = node
                second = max(second, min(largest, sums[other, 0]))
                largest = max(largest, sums[other, 0])
                for column in range(columns):
                    sums[node, column] += sums[other, column]
        forks[node] = second > least
    ends = np.arange(count)
    for node in order[::-1]:
        parent = parents[node]
        if parent >= 0 and not (forks[parent] and sums[node, 0] > least):
            ends[node] = ends[parent]
    return ends
