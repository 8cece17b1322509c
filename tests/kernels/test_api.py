import pytest
import torch

from shapekin.kernels import chamfer_distance, chamfer_scores, nearest


def test_a_worked_example():
    x = torch.tensor([[[0, 0, 0], [4, 0, 0]]])
    y = torch.tensor([[[0, 3, 0], [1, 0, 0], [0, 0, 1]]])
    distances, indices = nearest(x[0], y[0])
    assert (distances.tolist(), indices.tolist()) == ([1, 9], [1, 1])
    assert chamfer_distance(x, y).item() == pytest.approx((1 + 9) / 2 + (9 + 1 + 1) / 3)


def test_no_pairs_queries_or_candidates_give_empty_results():
    none, some = torch.zeros(0, 5, 3, requires_grad=True), torch.zeros(2, 5, 3)
    assert chamfer_distance(none, none).shape == (0,)
    chamfer_distance(none, none).sum().backward()
    assert nearest(none, none).distances.shape == (0, 5)
    assert nearest(some[:, :0], some).indices.shape == (2, 0)
    assert chamfer_scores(some, torch.zeros(2, 0, 5, 3)).shape == (2, 0)


@pytest.mark.parametrize(
    ("function", "first", "second", "message"),
    [
        (nearest, (4, 3), (0, 3), "points is empty"),
        (chamfer_distance, (1, 0, 3), (1, 4, 3), "x is empty"),
        (chamfer_scores, (1, 4, 3), (1, 2, 0, 3), "candidates is empty"),
        (nearest, (4, 3), (1, 4, 3), r"not \(4, 3\) and \(1, 4, 3\)"),
        (chamfer_distance, (1, 4, 2), (1, 4, 2), r"must be \(B, N, 3\) and \(B, M, 3\)"),
        (chamfer_distance, (2, 4, 3), (3, 4, 3), r"not \(2, 4, 3\) and \(3, 4, 3\)"),
        (chamfer_scores, (2, 4, 3), (2, 4, 3), r"\(B, K, M, 3\)"),
        (nearest, (1, 3), (2**31, 3), "at most"),
    ],
)
def test_bad_shapes_are_named(function, first, second, message):
    with pytest.raises(ValueError, match=message):
        function(torch.zeros(()).expand(first), torch.zeros(()).expand(second))


def test_clouds_on_two_devices_are_refused():
    with pytest.raises(ValueError, match="x is on cpu and y on meta"):
        chamfer_distance(torch.zeros(1, 2, 3), torch.zeros(1, 2, 3, device="meta"))


def test_other_devices_get_the_twin_which_never_reads_a_value():
    x = torch.zeros(2, 9, 3, device="meta", requires_grad=True)
    chamfer_distance(x, x[:, :5]).sum().backward()
    assert x.grad.shape == x.shape
