import pytest
import torch

from shapekin.kernels.sparse import add_product, pooled_maxima


def rectified(*shape):
    """With a row of zeros, and a row with none."""
    values = torch.randn(shape, generator=torch.Generator().manual_seed(0)).relu()
    values[:, 0], values[:, -1] = 0, -1
    return values


@pytest.mark.parametrize("size", [(1, 608, 128, 64), (3, 301, 71, 128), (2, 5, 3, 7)], ids=str)
def test_products_equal_dense_ones(size):
    count, rows, inputs, outputs = size
    left, weights = rectified(count, rows, inputs), rectified(count, outputs, inputs).mT - 0.4
    right = rectified(count, rows, outputs) + 1
    close = {"rtol": 1e-4, "atol": 1e-3}
    out, bias = right.clone(), right[:, 1:2] - 2
    add_product(out, left, weights, out)
    torch.testing.assert_close(out, right + left @ weights, **close)
    add_product(bias, left, weights, out, rectify=True)
    torch.testing.assert_close(out, (bias + left @ weights).relu(), **close)

    maxima, winners = pooled_maxima(left, weights[0])
    products = left @ weights[0]
    torch.testing.assert_close(maxima, products.amax(dim=1), **close)
    chosen = products.gather(1, torch.from_numpy(winners[:, None, :outputs]).long())[:, 0]
    torch.testing.assert_close(chosen, maxima, **close)
