"""Choosing the shapes that the prototypes start as."""

import warnings
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.linalg import eigsh

from shapekin.kernels import chamfer_scores, nearest

from .dataset import CloudSet
from .settings import Settings

_GRAPH_SHAPES = 6000
_GRAPH_POINTS = 256
_PROBES = torch.cartesian_prod(*[torch.linspace(-1.6, 1.6, 8)] * 3)  # in standard deviations
_LEAST_CLUSTER = 0.2  # of an even split
_BLOCK = 1024


class Start(NamedTuple):
    shapes: np.ndarray
    """(K,) the shape that each prototype starts as."""
    clusters: np.ndarray
    """(S,) the prototype that each shape starts with, or -1 if it is free to choose."""


def choose_start(data: CloudSet, count: int, settings: Settings) -> Start:
    """Each class gets an equal share of the prototypes, as far as it has shapes."""
    random = np.random.default_rng(settings.seed)
    sizes = np.bincount(data.classes)
    shares = np.zeros_like(sizes)
    for _ in range(count):
        shares[np.where(shares < sizes, shares, count).argmin()] += 1
    starts: list[int] = []
    clusters = np.full(len(data), -1)
    for number, share in enumerate(shares):
        shapes = random.permutation(np.flatnonzero(data.classes == number))
        taken = [0]
        if settings.start == "graph":
            descriptors = _describe(data.clouds[shapes[:_GRAPH_SHAPES], :_GRAPH_POINTS])
            taken = []
            groups = _graph_clusters(descriptors, share, random)
            for members in groups:
                if len(groups) == share:  # or some prototypes would be left with nothing
                    clusters[shapes[members]] = len(starts) + len(taken)
                offsets = descriptors[members] - descriptors[members].mean(axis=0)
                taken.append(members[np.square(offsets).sum(axis=1).argmin()])
        starts.extend(shapes[_kmeans_plus_plus(data, shapes, taken, share, random)])
    return Start(np.array(starts), clusters)


def _kmeans_plus_plus(
    data: CloudSet, shapes: np.ndarray, taken: list[int], count: int, random: np.random.Generator
) -> list[int]:
    """Add to the taken shapes by the odds of their Chamfer distances, which are squared already."""
    gaps, measured = np.full(len(shapes), np.inf), 0
    while len(taken) < count:
        centres = torch.from_numpy(data.clouds[shapes[taken[measured:]]])
        for start in range(0, len(shapes), _BLOCK):
            clouds = torch.from_numpy(data.clouds[shapes[start : start + _BLOCK]])
            scores = chamfer_scores(clouds, centres.expand(len(clouds), -1, -1, -1))
            block = gaps[start : start + _BLOCK]
            np.minimum(block, scores.amin(dim=1).numpy(), out=block)
        measured = len(taken)
        odds = gaps + 1e-12
        odds[taken] = 0
        taken = [*taken, random.choice(len(odds), p=odds / odds.sum())]
    return taken


def _describe(clouds: np.ndarray) -> np.ndarray:
    """(S, probes) distances from a fixed grid to shapes that were stretched to equal proportions.

    Alignment will absorb proportions, so the start should spend its prototypes on structure.
    """
    clouds = clouds - clouds.mean(axis=1, keepdims=True)
    clouds /= clouds.std(axis=1, keepdims=True) + 0.05
    probes = _PROBES.expand(len(clouds), -1, -1)
    return nearest(probes, torch.from_numpy(clouds)).distances.sqrt().numpy()


def _graph_clusters(
    descriptors: np.ndarray, count: int, random: np.random.Generator
) -> list[np.ndarray]:
    """Up to `count` groups of shapes, by spectral clustering of their nearest-neighbour graph.

    A linear model spans a continuous family, so the cuts should run where shapes are few.
    """
    from sklearn.cluster import KMeans  # Only training should wait a second for this.

    shapes = len(descriptors)
    if count == 1 or shapes < 3 * count:
        return [np.arange(shapes)]
    vectors, seed = _slowest_modes(descriptors, 2 * count, random), random.integers(2**32)
    # A few near copies make an island of their own. More modes are taken until those are spare.
    for modes in range(count, 2 * count + 1):
        places = vectors[:, :modes] / (np.linalg.norm(vectors[:, :modes], axis=1)[:, None] + 1e-12)
        with warnings.catch_warnings(action="ignore"):  # of copies, which leave clusters empty
            numbers = KMeans(modes, n_init=20, random_state=seed).fit_predict(places)
        groups = sorted((np.flatnonzero(numbers == n) for n in range(modes)), key=len)[-count:]
        if len(groups[0]) >= _LEAST_CLUSTER * shapes / count:
            break
    return [group for group in groups if len(group)]


def _slowest_modes(descriptors: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """(S, count) leading eigenvectors of a random walk between similar shapes."""
    shapes, rows = len(descriptors), torch.from_numpy(descriptors)
    linked = max(3, round(np.log(shapes)))  # about the fewest that keep such a graph connected
    blocks = (torch.cdist(block, rows).topk(linked, largest=False) for block in rows.split(_BLOCK))
    neighbours = torch.cat([block.indices for block in blocks]).numpy().ravel()
    entries = (np.ones(len(neighbours)), (np.arange(shapes).repeat(linked), neighbours))
    links = sparse.csr_matrix(entries, shape=(shapes, shapes))
    links = links + links.T + 1e-3 * sparse.eye(shapes)
    balance = sparse.diags(np.asarray(links.sum(axis=1)).ravel() ** -0.5)
    walk = balance @ links @ balance
    if shapes <= _BLOCK:
        return np.linalg.eigh(walk.toarray())[1][:, : -count - 1 : -1]
    return eigsh(walk, count, which="LA", v0=random.random(shapes), tol=1e-6)[1][:, ::-1]
