"""The tree and the threads of the CPU back end, at sizes that the other tests don't reach."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree

from shapekin.kernels import chamfer_distance, chamfer_scores, nearest, twin
from shapekin.kernels.lanes import WIDTH
from shapekin.kernels.rows import nearest_in_rows
from shapekin.kernels.tree import build_tree

CLOUDS = {
    "ball": lambda points: points,
    "sphere": lambda points: points / points.norm(dim=1, keepdim=True),
    "line": lambda points: points * torch.tensor([1, 0, 0]),
    "lattice": lambda points: (points * 3).round(),
    "one point": lambda points: points * 0,
    "clusters": lambda points: points * 1e-3 + points.sign() * 100,
    "every scale": lambda points: points * (points[:, :1] * 5).clamp(-15, 15).exp(),
    "outlier": lambda points: torch.cat([points[1:], points[:1] * 1e12]),
}


def cloud(kind, size, seed=0):
    return CLOUDS[kind](torch.randn(size, 3, generator=torch.Generator().manual_seed(seed)))


@pytest.fixture
def set_threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


def assert_nearest(queries, points):
    distances, indices = nearest(queries, points)
    exact = torch.from_numpy(KDTree(points.unique(dim=0)).query(queries)[0] ** 2)
    for found in (distances, (queries - points[indices]).square().sum(dim=1)):
        torch.testing.assert_close(found.double(), exact, rtol=1e-5, atol=1e-30)


kinds, sizes = st.sampled_from(list(CLOUDS)), st.integers(1, 5000)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(kinds, sizes, kinds, sizes)
def test_any_cloud_against_any_other(query_kind, query_count, point_kind, point_count):
    x, y = cloud(query_kind, query_count), cloud(point_kind, point_count, seed=1)
    assert_nearest(x, y)
    both_ways = nearest(x, y).distances.double().mean() + nearest(y, x).distances.double().mean()
    assert chamfer_distance(x[None], y[None]).item() == pytest.approx(both_ways.item(), rel=1e-5)


@pytest.mark.parametrize("sizes", [(100_000, 50), (50, 100_000), (20_000, 70_000)])
@pytest.mark.parametrize("kind", ["ball", "lattice", "outlier"])
def test_large_and_lopsided_clouds(kind, sizes):
    assert_nearest(cloud("ball", sizes[0]), cloud(kind, sizes[1], seed=1))


@pytest.mark.parametrize("size", [256, 257, 4096, 4097, 70_000])
def test_ties_across_leaves_go_to_the_lowest_index(size):
    queries, points = cloud("lattice", 300) + 0.5, cloud("lattice", size, seed=1)
    assert torch.equal(
        nearest(queries, points).indices, twin.search(queries[None], points[None])[1][0]
    )


def test_a_heap_of_equal_points_leaves_one_leaf_to_visit():
    tree = build_tree(np.ones((100_000, 3), np.float32))
    leaf_boxes = tree.boxes[:, 0].ravel()[tree.first_leaf - 1 :]
    assert np.isfinite(leaf_boxes).sum() == 1


def test_an_outlier_does_not_spoil_the_order():
    def leaf_size(kind):
        leaves = build_tree(cloud(kind, 20_000).numpy()).rows.reshape(3, -1, WIDTH)
        return np.median(np.ptp(leaves, axis=2))

    assert leaf_size("outlier") < 1.1 * leaf_size("ball") < 0.5


@pytest.mark.parametrize(("count", "size"), [(7, 500), (7, 1500), (1, 20_001), (3, 9000)])
def test_the_number_of_threads_changes_no_bit(set_threads, count, size):
    x = cloud("ball", count * size).view(count, size, 3).requires_grad_()
    y = cloud("sphere", count * size, seed=1).view(count, size, 3).requires_grad_()

    def results(threads):
        set_threads(threads)
        values = chamfer_distance(x, y)
        scores = chamfer_scores(x, y[:2].expand(count, -1, -1, -1))
        return values, scores, *nearest(x, y), *torch.autograd.grad(values.sum(), (x, y))

    assert all(map(torch.equal, results(1), results(3)))


def test_a_large_pair_that_is_not_finite():
    x, y = cloud("ball", 20_000), cloud("ball", 900, seed=1)
    x[7, 0] = torch.nan
    assert nearest(x, y).distances.isnan().nonzero().tolist() == [[7]]
    assert nearest(y, x).distances.isnan().all()
    assert chamfer_distance(x[None], y[None]).isnan()


@pytest.mark.parametrize("sizes", [(1, 1), (37, 200), (256, 5)])
def test_nearest_in_rows(sizes):
    queries, points = cloud("lattice", sizes[0]) + 0.5, cloud("lattice", sizes[1], seed=1)
    found = np.empty(sizes[0], np.float32), np.empty(sizes[0], np.int32)
    nearest_in_rows(queries.T.contiguous().numpy(), points.T.contiguous().numpy(), *found)
    for values, expected in zip(found, twin.search(queries[None], points[None]), strict=True):
        np.testing.assert_array_equal(values, expected[0])
