import itertools

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from shapekin.geometry.cuts import cut_labels
from shapekin.geometry.graphs import adjacency_of, components, diffuse, link_matrix, sweep


def random_links(random, nodes, count):
    links = random.integers(0, nodes, (count, 2))
    return links[links[:, 0] != links[:, 1]]


def energies(labellings, costs, links, link_costs):
    cut = labellings[:, links[:, 0]] != labellings[:, links[:, 1]]
    return costs[np.arange(len(costs)), labellings].sum(axis=1) + cut @ link_costs


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("labels", [2, 3])
def test_no_expansion_of_a_label_improves_a_cut(labels, seed):
    """With two labels, that makes it the best of all."""
    random = np.random.default_rng(seed)
    links = random_links(random, 10, 22)
    problem = random.random((10, labels)), links, 0.4 * random.random(len(links))
    found = cut_labels(*problem)
    subsets = np.array(list(itertools.product([False, True], repeat=10)))
    for label in np.unique(problem[0].argmin(axis=1)):
        moves = np.where(subsets, label, found)
        assert energies(found[None], *problem)[0] <= energies(moves, *problem).min() + 1e-9


@pytest.mark.parametrize("seed", range(5))
def test_components_agree_with_scipy(seed):
    links = random_links(np.random.default_rng(seed), 60, 45)
    expected = connected_components(link_matrix(links, np.ones(len(links)), 60))[1]
    assert np.array_equal(components(adjacency_of(links, 60))[0], expected)


def test_diffusion_keeps_the_total_and_stays_on_its_piece():
    links, masses = np.array([[0, 1], [1, 2], [3, 4]]), np.array([1, 2, 3, 1, 1.0])
    spread = diffuse(links, np.ones(3), masses, np.eye(5)[:, :1])[:, 0]
    assert spread @ masses == pytest.approx(1)
    assert spread[0] > spread[1] > spread[2] > spread[3] == spread[4] == 0


def test_a_sweep_finds_two_fingers_and_ignores_a_bump():
    #  fingers 0-1-2 and 3-4 meet at 5, which leads down to 6. The bump 7 sits on 1.
    links = np.array([[0, 1], [1, 2], [2, 5], [3, 4], [4, 5], [5, 6], [7, 1]])
    heights = np.array([9, 7, 5, 8, 6, 2, 1, 7.5])
    beyond, branch = sweep(adjacency_of(links, 8), heights, np.c_[[2, 2, 2, 2, 2, 2, 2, 1]], 1.5)
    assert beyond[:, 0].tolist() == [2, 5, 7, 2, 4, 13, 15, 1]
    assert branch[:, 0].tolist() == [7, 7, 7, 4, 4, 15, 15, 7]
