"""Every back end, through the public functions, against a naive float64 oracle.

The interpreted Triton kernels join in only with TRITON_INTERPRET=1. test_cuda.py sees to that.
"""

import os
from importlib import import_module

import pytest
import torch
from torch.testing import assert_close

from shapekin.kernels import api, chamfer_distance, chamfer_scores, nearest

BACKENDS = [
    pytest.param(("cpu", "cpu"), id="numba"),
    pytest.param(("cpu", "cpu", "_BRUTE_FORCE_SEARCH", "_BRUTE_FORCE_SCORES"), id="numba_trees"),
    pytest.param(("twin", "cpu"), id="twin"),
    pytest.param(("cuda", "cuda"), id="triton", marks=pytest.mark.gpu),
    pytest.param(("twin", "cuda"), id="twin_on_card", marks=pytest.mark.gpu),
]
if os.environ.get("TRITON_INTERPRET") == "1":
    BACKENDS = [pytest.param(("cuda", "cpu"), id="interpreted")]


@pytest.fixture(params=BACKENDS)
def device(request, monkeypatch):
    """The device to use. The back end is forced, so that no fallback can pass in its place."""
    module, device, *zeroed = request.param
    backend = import_module(f"shapekin.kernels.{module}")
    for threshold in zeroed:
        monkeypatch.setattr(backend, threshold, 0)
    monkeypatch.setattr(api, "backend_for", lambda _: backend)
    torch.manual_seed(0)
    return device


def oracle(queries, points):
    squared = (queries.double()[..., None, :] - points.double()[..., None, :, :]).square().sum(-1)
    indices = squared.argmin(dim=-1, keepdim=True)
    return squared.gather(-1, indices)[..., 0], indices[..., 0]


def oracle_chamfer(x, y):
    return oracle(x, y)[0].mean(-1) + oracle(y, x)[0].mean(-1)


def assert_same(found, expected):
    tolerance = 1e-5 if found.dtype == torch.float32 else 1e-12
    floor = tolerance * expected.detach().abs().max().item() / 10
    assert_close(found.double(), expected.double(), rtol=tolerance, atol=floor)


def assert_same_with_gradients(found, expected, clouds):
    assert_same(found, expected)
    upstream = torch.randn_like(found)
    gradients = (torch.autograd.grad((each * upstream).sum(), clouds) for each in (found, expected))
    for pair in zip(*gradients, strict=True):
        assert_same(*pair)


def assert_agrees(x, y):
    clouds = x.requires_grad_(), y.requires_grad_()
    (distances, indices), expected = nearest(x, y), oracle(x, y)
    assert torch.equal(indices, expected[1])
    assert_same_with_gradients(distances, expected[0], clouds)
    assert_same_with_gradients(chamfer_distance(x, y), oracle_chamfer(x, y), clouds)
    assert_same(chamfer_distance(x.detach(), y.detach()), oracle_chamfer(x, y))


@pytest.mark.parametrize(
    "sizes", [(1, 1), (1, 70), (67, 2), (15, 17), (64, 32), (129, 95), (9, 701)]
)
def test_odd_sizes(device, sizes):
    assert_agrees(*(torch.randn(2, size, 3, device=device) for size in sizes))


def test_ties_go_to_the_lowest_index_and_so_do_their_gradients(device):
    x, y = (torch.randint(5, (2, size, 3), device=device).float() for size in (70, 150))
    assert_agrees(x + 0.5, y)
    assert_agrees(y, y.clone())


def test_clouds_far_from_the_origin(device):
    assert_agrees(*(torch.randn(1, size, 3, device=device) + 1e5 for size in (70, 90)))


def test_float64(device):
    x, y = (torch.randn(2, size, 3, device=device, dtype=torch.float64) for size in (70, 45))
    assert_agrees(x + 1e9, y + 1e9)
    assert nearest(x.float(), y).distances.dtype == torch.float64


def test_strided_and_expanded_clouds(device):
    transposed = torch.randn(3, 50, 2, device=device).permute(2, 1, 0)
    sliced = torch.randn(4, 81, 7, device=device)[1::2, 1::2, 1::2]
    expanded = torch.randn(1, 33, 3, device=device).expand(2, -1, -1)
    assert_agrees(transposed, sliced)
    assert_agrees(expanded, transposed)


@pytest.mark.parametrize("own", [(2, 3), (1, 3), (2, 1)], ids=["own", "shared", "repeated"])
def test_scores(device, own):
    targets = torch.randn(2, 75, 3, device=device, requires_grad=True)
    candidates = torch.randn(*own, 3, 21, device=device).mT.expand(2, 3, -1, -1)
    scores = chamfer_scores(targets, candidates)
    assert not scores.requires_grad
    assert_same(scores, oracle_chamfer(targets[:, None], candidates))


@pytest.mark.parametrize("side", [0, 1])
def test_a_gradient_for_one_cloud_only(device, side):
    clouds = [torch.randn(2, size, 3, device=device) for size in (20, 30)]
    clouds[side].requires_grad_()
    assert_same_with_gradients(chamfer_distance(*clouds), oracle_chamfer(*clouds), clouds[side])


def test_autocast_loses_nothing(device):
    x = torch.randn(2, 40, 3, device=device, requires_grad=True)
    y = torch.randn(2, 30, 3, device=device).half().requires_grad_()
    with torch.autocast(device, torch.float16):
        values = chamfer_distance(x, y)
        assert_same(chamfer_scores(x, y[:, None])[:, 0], oracle_chamfer(x, y))
        assert torch.autograd.grad(values.sum(), y, retain_graph=True)[0].dtype == torch.float16
    assert values.dtype == torch.float32
    assert_same_with_gradients(values, oracle_chamfer(x, y), x)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # The interpreter computes with numpy.
@pytest.mark.parametrize("value", [torch.nan, -torch.nan, torch.inf, -torch.inf])
def test_what_is_not_finite_gives_nan_and_spares_the_other_pairs(device, value):
    x, y = torch.randn(3, 40, 3, device=device), torch.randn(3, 35, 3, device=device)
    expected_distances, expected_indices = oracle(x, y)
    x[0, 5, 1] = y[1, 34, 2] = value
    spoiled = torch.zeros(3, 40, dtype=torch.bool, device=device)
    spoiled[0, 5] = spoiled[1] = True
    distances, indices = nearest(x, y)
    assert torch.equal(distances.isnan(), spoiled)
    assert torch.equal(indices, expected_indices.masked_fill(spoiled, 0))
    assert_same(distances[~spoiled], expected_distances[~spoiled])
    assert chamfer_distance(x, y).isnan().tolist() == [True, True, False]
    values = chamfer_distance(x.requires_grad_(), y)
    assert values.isnan().tolist() == [True, True, False]
    values.sum().backward()
    assert x.grad.isfinite().flatten(1).all(dim=1).tolist() == [False, False, True]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_distances_that_overflow_are_infinite(device):
    points = torch.rand(40, 3, device=device) * 1e30
    queries = torch.stack([-points[0], points[33]])
    distances, indices = nearest(queries, points)
    assert (distances.tolist(), indices.tolist()) == ([torch.inf, 0], [0, 33])
