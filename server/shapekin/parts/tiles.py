"""A surface as a graph of tiles, at any level from single triangles to patches."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from ..geometry.graphs import Adjacency, group_sums, merge_links

CREASE_COST = 0.7
"""How far a right angle puts a tile from a seed, as a share of the squared radius."""


@dataclass(frozen=True, eq=False)
class Tiles:
    """N tiles, and the E borders between them."""

    centres: np.ndarray
    """(N, 3) float32."""
    normals: np.ndarray
    """(N, 3) float32, of unit length, or zero where there is no area."""
    areas: np.ndarray
    """(N,)."""
    links: np.ndarray
    """(E, 2) the tiles on the two sides of each border."""
    lengths: np.ndarray
    """(E,) each border's length, discounted where the artist hinted at a border between parts."""

    def __len__(self) -> int:
        return len(self.areas)

    def merged(self, owners: np.ndarray) -> "Tiles":
        """Coarser tiles, given the (N,) one that each of these joins."""
        count = int(owners.max()) + 1
        weights = self.areas[:, None] + np.float32(1e-20)
        areas = np.bincount(owners, weights[:, 0], count)
        centres = group_sums(owners, self.centres * weights, count) / areas[:, None]
        normals = unit(group_sums(owners, self.normals * weights, count))
        ends = owners[self.links]
        crossing = np.flatnonzero(ends[:, 0] != ends[:, 1])
        links, which = merge_links(ends[crossing], count)
        lengths = np.bincount(which, self.lengths[crossing], len(links))
        return Tiles(centres.astype(np.float32), normals.astype(np.float32), areas, links, lengths)

    def among(self, chosen: np.ndarray) -> "Tiles":
        """The tiles of an (N,) mask, and the borders between two of them."""
        inner = np.flatnonzero(chosen[self.links[:, 0]] & chosen[self.links[:, 1]])
        links = (np.cumsum(chosen, dtype=np.int32) - 1)[self.links[inner]]
        kept = np.flatnonzero(chosen)
        return Tiles(
            self.centres[kept], self.normals[kept], self.areas[kept], links, self.lengths[inner]
        )

    def bends(self) -> tuple[np.ndarray, np.ndarray]:
        """(E,) the angle across each border, positive in a valley, and (E,) the step across it."""
        first, second = self.links.T
        steps = self.centres[second] - self.centres[first]
        turns = self.normals[first] - self.normals[second]
        angles = 2 * np.arcsin((norms(turns) / 2).clip(max=1))
        return np.copysign(angles, dots(turns, steps)), norms(steps)


def dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...x,...x->...", a, b)


def norms(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(dots(vectors, vectors))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (norms(vectors)[..., None] + 1e-30)


def squared_gaps(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(..., M, N) squared distances between the rows of (..., M, D) and of (N, D), as float32."""
    left = np.ones((*a.shape[:-1], a.shape[-1] + 2), np.float32)
    right = np.ones((b.shape[1] + 2, len(b)), np.float32)
    left[..., :-2], left[..., -2] = a, dots(a, a)
    right[:-2], right[-1] = -2 * b.T, dots(b, b)
    gaps = (left.reshape(-1, len(right)) @ right).reshape(*a.shape[:-1], len(b))
    return np.abs(gaps, out=gaps)


def grow_patches(
    tiles: Tiles, adjacency: Adjacency, groups: np.ndarray, allowed: np.ndarray, radius: float
) -> np.ndarray:
    """(N,) a patch for each tile of the (N,) mask `allowed`, and -1 for the rest.

    Patches are about `radius` across, stay on their own piece, and tend to end at creases and
    where the (N,) `groups` differ. Normals must agree in sign within a group.
    """
    area_so_far = np.cumsum(tiles.areas * allowed, dtype=np.float64)
    draws = min(len(tiles), int(8 * area_so_far[-1] / radius**2))
    drawn = np.searchsorted(area_so_far, np.random.default_rng(0).random(draws) * area_so_far[-1])
    seeds = np.concatenate([drawn, np.flatnonzero(allowed)])
    starts, neighbours, _ = adjacency
    groups = groups.astype(np.int32, copy=False)
    owners = _grow(starts, neighbours, tiles.centres, tiles.normals, groups, seeds, radius)
    # A later seed may take all of an earlier one's tiles.
    used = np.bincount(owners + 1, minlength=1)[1:] > 0
    return np.append(np.cumsum(used) - 1, -1).astype(np.int32)[owners]


@njit(nogil=True, cache=True)
def _grow(
    starts: np.ndarray,
    neighbours: np.ndarray,
    centres: np.ndarray,
    normals: np.ndarray,
    groups: np.ndarray,
    seeds: np.ndarray,
    radius: float,
) -> np.ndarray:
    """Each seed that no patch has reached floods the tiles that are nearer to it than to theirs."""
    count = len(centres)
    owners, visits = np.full(count, -1, np.int32), np.full(count, -1, np.int32)
    costs, queue = np.full(count, 1.0, np.float32), np.empty(count, np.int32)
    patch = 0
    for seed in seeds:
        if owners[seed] >= 0:
            continue
        owners[seed], visits[seed], costs[seed], queue[0] = patch, patch, 0, seed
        head, tail = 0, 1
        while head < tail:
            tile = queue[head]
            head += 1
            for slot in range(starts[tile], starts[tile + 1]):
                other = neighbours[slot]
                if visits[other] == patch:
                    continue
                visits[other] = patch
                gap = cosine = 0.0
                for axis in range(3):
                    gap += (centres[other, axis] - centres[seed, axis]) ** 2
                    cosine += normals[other, axis] * normals[seed, axis]
                turn = 1 - cosine if groups[other] == groups[seed] else 1.3 - 0.3 * abs(cosine)
                cost = gap / radius**2 + CREASE_COST * min(turn, 1.3)
                if cost < costs[other]:
                    owners[other], costs[other] = patch, cost
                # Going on past tiles that it does not win lets a patch cross slivers and noise.
                if gap < radius**2 * min(1.0, costs[other] + 0.2):
                    queue[tail] = other
                    tail += 1
        patch += 1
    return owners
