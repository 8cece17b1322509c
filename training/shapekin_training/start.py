"""Choosing the shapes that the prototypes start as."""

import numpy as np
import torch

from shapekin.kernels import chamfer_scores

from .dataset import CloudSet
from .settings import Settings

_MEDOID_CANDIDATES = 400
_MEDOID_VOTERS = 1500
_MEDOID_POINTS = 192
_MEDOID_RESTARTS = 4


def choose_starts(data: CloudSet, count: int, settings: Settings) -> np.ndarray:
    """(count,) shapes. Each class gets an equal share, as far as it has shapes."""
    random = np.random.default_rng(settings.seed)
    choose = _medoids if settings.start == "medoids" else _kmeans_plus_plus
    sizes = np.bincount(data.classes)
    shares = np.zeros_like(sizes)
    for _ in range(count):
        shares[np.where(shares < sizes, shares, count).argmin()] += 1
    return np.concatenate(
        [
            choose(data, random.permutation(np.flatnonzero(data.classes == number)), share, random)
            for number, share in enumerate(shares)
        ]
    )


def _distances(clouds: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(centres, clouds) Chamfer distances."""
    candidates = torch.from_numpy(centres).expand(len(clouds), -1, -1, -1)
    return chamfer_scores(torch.from_numpy(clouds), candidates).T.double().numpy()


def _draw(gaps: np.ndarray, taken: list[int], random: np.random.Generator) -> int:
    """One k-means++ draw. Chamfer distances are squared already."""
    odds = gaps + 1e-12
    odds[taken] = 0
    return int(random.choice(len(odds), p=odds / odds.sum()))


def _kmeans_plus_plus(
    data: CloudSet, shapes: np.ndarray, count: int, random: np.random.Generator
) -> np.ndarray:
    taken, gaps = [0], np.full(len(shapes), np.inf)
    blocks = np.array_split(shapes, -(-len(shapes) // 1024))
    while len(taken) < count:
        centre = data.clouds[shapes[taken[-1:]]]
        to_centre = np.concatenate([_distances(data.clouds[block], centre)[0] for block in blocks])
        gaps = np.minimum(gaps, to_centre)
        taken.append(_draw(gaps, taken, random))
    return shapes[taken]


def _medoids(
    data: CloudSet, shapes: np.ndarray, count: int, random: np.random.Generator
) -> np.ndarray:
    """k-means++ draws, improved by swaps, on shapes stretched to equal proportions.

    Alignment will absorb proportions, so the start should spend its prototypes on structure.
    """
    clouds = data.clouds[shapes[: max(_MEDOID_VOTERS, count)], :_MEDOID_POINTS]
    clouds -= clouds.mean(axis=1, keepdims=True)
    clouds /= clouds.std(axis=1, keepdims=True) + 0.05
    costs = _distances(clouds, clouds[: max(_MEDOID_CANDIDATES, count)])
    # A shape fits itself perfectly, which says nothing about how well it stands for others.
    if len(clouds) > 1:
        np.fill_diagonal(costs, np.partition(costs, 1, axis=1)[:, 1])
    tries = [_swap_until_settled(costs, count, random) for _ in range(_MEDOID_RESTARTS)]
    return shapes[min(tries, key=lambda taken: costs[taken].min(axis=0).sum())]


def _swap_until_settled(costs: np.ndarray, count: int, random: np.random.Generator) -> list[int]:
    taken = [int(random.integers(len(costs)))]
    while len(taken) < count:
        taken.append(_draw(costs[taken].min(axis=0)[: len(costs)], taken, random))
    for _ in range(10):
        before = list(taken)
        for slot in range(count):
            others = taken[:slot] + taken[slot + 1 :]
            totals = np.minimum(costs, costs[others].min(axis=0, initial=np.inf)).sum(axis=1)
            totals[others] = np.inf
            taken[slot] = int(totals.argmin())
        if taken == before:
            break
    return taken
