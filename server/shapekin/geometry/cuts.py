"""Labelling a graph by minimum cuts.

The labels minimise the sum of each node's cost for its label, plus the cost of each link whose ends
differ. The moves are alpha expansions (Boykov, Veksler and Zabih, 2001).
"""

import numpy as np
from numba import njit

from .graphs import adjacency_of

MAX_SWEEPS = 3
_SPENT = 1e-12
_ROOT, _ORPHAN = -1, -2


def cut_labels(costs: np.ndarray, links: np.ndarray, link_costs: np.ndarray) -> np.ndarray:
    """(N,) labels, from (N, L) costs and the (E,) non-negative costs of (E, 2) links."""
    labels = costs.argmin(axis=1)
    starts, neighbours, ends = adjacency_of(links, len(costs))
    slots = np.empty_like(ends)
    slots[ends] = np.arange(len(ends))
    first, second = np.ascontiguousarray(links.T, np.intp)
    candidates = np.unique(labels)
    nodes, settled = np.arange(len(costs)), 0
    for label in np.tile(candidates, MAX_SWEEPS if len(candidates) > 1 else 0):
        # The source's side takes the label. A link costs `kept` if neither end does, and
        # `first_stays` or `second_stays` if only the other end does.
        at_first, at_second = labels[first], labels[second]
        kept = link_costs * (at_first != at_second)
        first_stays = link_costs * (at_first != label)
        second_stays = link_costs * (at_second != label)
        split = (first_stays + second_stays - kept) / 2
        gains = (costs[nodes, labels] - costs[:, label]).astype(np.float64)
        gains += np.bincount(first, first_stays - split, len(costs))
        gains += np.bincount(second, second_stays - split, len(costs))
        room = split.astype(np.float64)[ends >> 1]
        taken = _source_side(starts, neighbours, slots[ends ^ 1], room, gains) & (labels != label)
        labels[taken] = label
        settled = 1 if taken.any() else settled + 1
        if settled == len(candidates):
            break
    return labels


@njit(nogil=True, cache=True)
def _source_side(
    starts: np.ndarray,
    neighbours: np.ndarray,
    opposite: np.ndarray,
    room: np.ndarray,
    excess: np.ndarray,
) -> np.ndarray:
    """(N,) the source's side of a minimum cut, by Boykov and Kolmogorov's two search trees.

    `room` is each slot's capacity and `excess` each node's from the source, less that to the sink.
    Both are used up. A node's tree is 1 (the source's), -1 (the sink's) or 0 (neither), and its
    parent is the slot that leads towards the root.
    """
    count = len(excess)
    trees, parents = np.zeros(count, np.int8), np.full(count, _ROOT, np.int32)
    depths, stamps = np.zeros(count, np.int32), np.zeros(count, np.int64)
    queue, queued = np.empty(count, np.int32), np.zeros(count, np.bool_)
    orphans = np.empty(count, np.int32)
    head = tail = clock = 0
    for node in range(count):
        if abs(excess[node]) > _SPENT:
            trees[node], queue[tail], queued[node] = 1 if excess[node] > 0 else -1, node, True
            tail += 1
    while head < tail:
        node, bridge = queue[head % count], -1
        for slot in range(starts[node], starts[node + 1] if trees[node] else 0):
            other, along = neighbours[slot], slot if trees[node] > 0 else opposite[slot]
            if room[along] <= _SPENT or trees[other] == trees[node]:
                continue
            if trees[other]:
                bridge = along
                break
            trees[other], parents[other] = trees[node], opposite[slot]
            depths[other], stamps[other] = depths[node] + 1, stamps[node]
            if not queued[other]:
                queue[tail % count], queued[other] = other, True
                tail += 1
        if bridge < 0:
            queued[node] = False
            head += 1
            continue
        clock += 1
        waiting = _augment(neighbours, opposite, room, excess, parents, bridge, orphans)
        while waiting:
            waiting -= 1
            orphan = orphans[waiting]
            tree, best = trees[orphan], count
            for slot in range(starts[orphan], starts[orphan + 1]):
                other = neighbours[slot]
                if trees[other] == tree and room[opposite[slot] if tree > 0 else slot] > _SPENT:
                    depth = _depth(neighbours, parents, depths, stamps, other, clock)
                    if depth < best:
                        best, bridge = depth, slot
            if best < count:
                parents[orphan], depths[orphan], stamps[orphan] = bridge, best + 1, clock
                continue
            trees[orphan] = 0
            for slot in range(starts[orphan], starts[orphan + 1]):
                other = neighbours[slot]
                if trees[other] != tree:
                    continue
                if parents[other] == opposite[slot]:
                    parents[other], orphans[waiting] = _ORPHAN, other
                    waiting += 1
                if room[opposite[slot] if tree > 0 else slot] > _SPENT and not queued[other]:
                    queue[tail % count], queued[other] = other, True
                    tail += 1
    return trees > 0


@njit(inline="always")
def _augment(
    neighbours: np.ndarray,
    opposite: np.ndarray,
    room: np.ndarray,
    excess: np.ndarray,
    parents: np.ndarray,
    bridge: int,
    orphans: np.ndarray,
) -> int:
    """Fill the path through the slot `bridge`, and list the nodes that this cuts from a root."""
    flow, waiting = room[bridge], 0
    for pushing in range(2):
        for tree in (1, -1):
            node = neighbours[opposite[bridge] if tree > 0 else bridge]
            while True:
                parent = parents[node]
                if parent == _ROOT:
                    excess[node] -= tree * flow * pushing
                    left = tree * excess[node]
                else:
                    along = opposite[parent] if tree > 0 else parent
                    room[along] -= flow * pushing
                    room[opposite[along]] += flow * pushing
                    left = room[along]
                if not pushing:
                    flow = min(flow, left)
                elif left <= _SPENT:
                    parents[node], orphans[waiting] = _ORPHAN, node
                    waiting += 1
                if parent == _ROOT:
                    break
                node = neighbours[parent]
    room[bridge] -= flow
    room[opposite[bridge]] += flow
    return waiting


@njit(inline="always")
def _depth(
    neighbours: np.ndarray,
    parents: np.ndarray,
    depths: np.ndarray,
    stamps: np.ndarray,
    start: int,
    clock: int,
) -> int:
    """Steps from a node to its root, or the number of nodes if it descends from an orphan."""
    node, steps = start, 0
    while stamps[node] != clock and parents[node] >= 0:
        node, steps = neighbours[parents[node]], steps + 1
    if parents[node] == _ORPHAN:
        return len(parents)
    total = steps + (0 if parents[node] == _ROOT else depths[node])
    node = start
    for step in range(steps):
        depths[node], stamps[node] = total - step, clock
        node = neighbours[parents[node]]
    return total
