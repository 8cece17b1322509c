"""Matrix products on the CPU that skip the zeros of their left side.

A ReLU leaves half of a layer's inputs and gradients at zero. Columns are taken a tile at a time,
whose weights stay in the fastest cache. Letters: K matrices, R rows, H inputs, F outputs.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from .compiling import helper, kernel
from .lanes import WIDTH, load, multiply_add, spread, store, where
from .pool import run_chunks

TILE = 4 * WIDTH
BLOCK = 256  # rows whose nonzeros are listed at a time


def pooled_maxima(left: Tensor, right: Tensor) -> tuple[Tensor, np.ndarray]:
    """(K, F) maxima over the rows of (K, R, H) times (H, F), and the rows that gave them."""
    tiles = _tiles_of(right)
    maxima = left.new_full((len(left), len(tiles) * TILE), -torch.inf)
    rows = np.zeros(maxima.shape, np.int32)
    run_chunks(_pool_products, len(left), _array(left), tiles, maxima.numpy(), rows)
    return maxima[:, : right.shape[1]].contiguous(), rows


def add_product(
    start: Tensor, left: Tensor, right: Tensor, out: Tensor, *, rectify: bool = False
) -> Tensor:
    """(K, R or 1, F) plus (K, R, H) times (K, H, F), into contiguous `out`, on any device."""
    if not _gains(left, right):
        torch.baddbmm(start, left, right, out=out)
        return out.relu_() if rectify else out
    arrays = (_array(start), _array(left), _tiles_of(right), out.detach().numpy())
    run_chunks(_add_products, left.shape[:2].numel(), *arrays, 0.0 if rectify else -np.inf)
    return out


def _gains(left: Tensor, right: Tensor) -> bool:
    """Narrow layers don't repay compiling the kernels, nor do few rows repay tiling the weights."""
    large = left.shape[2] * right.shape[2] > TILE * TILE and left.shape[1] >= BLOCK
    return left.is_cpu and large and right.shape[2] % TILE == 0


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


def _tiles_of(matrices: Tensor) -> np.ndarray:
    """(..., H, F) to (..., tiles, H, TILE), with columns of zeros added."""
    padded = pad(matrices, (0, -matrices.shape[-1] % TILE))
    return _array(padded.unflatten(-1, (-1, TILE)).transpose(-2, -3))


@kernel
def _pool_products(
    start: int, stop: int, left: np.ndarray, tiles: np.ndarray, maxima: np.ndarray, rows: np.ndarray
) -> None:
    """Raise (K, F) maxima to the products of (K, R, H) and one matrix, and note the best rows."""
    lists = _empty_lists(left)
    for matrix in range(start, stop):
        for first in range(0, left.shape[1], BLOCK):
            count = _list_nonzeros(left[matrix, first : first + BLOCK], lists)
            for number in range(len(tiles)):
                tile = tiles[number]
                for row in range(count):
                    sums = _row_product(lists, row, tile)
                    for part in range(4):
                        place = (matrix, number * TILE + part * WIDTH)
                        best = load(maxima, place)
                        better = best < sums[part]
                        store(maxima, place, where(better, sums[part], best))
                        store(rows, place, where(better, first + row, load(rows, place)))


@kernel
def _add_products(
    start: int,
    stop: int,
    offsets: np.ndarray,
    left: np.ndarray,
    tiles: np.ndarray,
    out: np.ndarray,
    least: float,
) -> None:
    """Offsets plus (K, R, H) times K matrices, and at least `least`, for some of the K · R rows."""
    lists = _empty_lists(left)
    while start < stop:
        matrix, first = divmod(start, left.shape[1])
        count = _list_nonzeros(left[matrix, first : first + min(BLOCK, stop - start)], lists)
        for number in range(tiles.shape[1]):
            tile = tiles[matrix, number]
            for row in range(count):
                own = min(first + row, offsets.shape[1] - 1)
                sums = _row_product(lists, row, tile)
                sums = _added(_tile_row(offsets[matrix], own, number * TILE), 1, sums)
                for part in range(4):
                    place = (matrix, first + row, number * TILE + part * WIDTH)
                    store(out, place, where(sums[part] < least, least, sums[part]))
        start += count


@helper
def _empty_lists(left: np.ndarray) -> Any:
    """For each row of a block: its nonzero values, their columns, and how many they are."""
    size = (BLOCK, left.shape[-1] + 2)
    return np.zeros(size, left.dtype), np.zeros(size, np.uint16), np.zeros(BLOCK, np.int64)


@helper
def _list_nonzeros(block: np.ndarray, lists: Any) -> int:
    """Gives the number of rows. A zero ends each list, so that it can be read in pairs."""
    values, columns, counts = lists
    for row in range(len(block)):
        count = 0
        for column in range(block.shape[1]):
            value, at = block[row, column], (np.uint64(row), np.uint64(count))
            values[at], columns[at] = value, column
            count += value != 0
        values[row, count], counts[row] = 0, count
    return len(block)


@helper
def _row_product(lists: Any, row: int, tile: np.ndarray) -> Any:
    values, columns, counts = lists
    zero = spread(values[0, -1])
    # Two running sums, so that no multiplication waits for the one before.
    even = odd = (zero, zero, zero, zero)
    for entry in range(0, counts[row], 2):
        at, after = (np.uint64(row), np.uint64(entry)), (np.uint64(row), np.uint64(entry + 1))
        even = _added(_tile_row(tile, columns[at], 0), values[at], even)
        odd = _added(_tile_row(tile, columns[after], 0), values[after], odd)
    return _added(even, 1, odd)


@helper
def _tile_row(matrix: np.ndarray, row: int, start: int) -> Any:
    return (
        load(matrix, (row, start)),
        load(matrix, (row, start + WIDTH)),
        load(matrix, (row, start + 2 * WIDTH)),
        load(matrix, (row, start + 3 * WIDTH)),
    )


@helper
def _added(row: Any, factor: float, sums: Any) -> Any:
    return (
        multiply_add(row[0], factor, sums[0]),
        multiply_add(row[1], factor, sums[1]),
        multiply_add(row[2], factor, sums[2]),
        multiply_add(row[3], factor, sums[3]),
    )
