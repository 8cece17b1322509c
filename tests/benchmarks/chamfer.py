"""Chamfer distance on the CPU against pykdtree, on the same clouds and threads.

Times are for one pair in both directions, trees included, through the public functions.
"""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from pykdtree.kdtree import KDTree
from threadpoolctl import threadpool_limits

from shapekin.evaluation.datasets import load_modelnet
from shapekin.files import find_shape_files, read_shape
from shapekin.generators import KINDS, generate
from shapekin.geometry.frames import frame_of
from shapekin.geometry.sampling import sample_surface
from shapekin.kernels import chamfer_distance, nearest
from shapekin.wire.shape import Shape

from .timing import print_table, seconds_per_call

SIZES = ["64", "256", "512", "1024", "2048", "16384", "131072", "1000000", "1000000x1000"]
PAIRS = 32


def some_shapes(folder: Path | None) -> list[Shape]:
    if folder is None:
        return [generate(KINDS[seed // 3 % len(KINDS)], seed)[0] for seed in range(2 * PAIRS)]
    choose = np.random.default_rng(0).choice
    if any(folder.glob("*.h5")):
        return [record.shape() for record in choose(load_modelnet(folder), 2 * PAIRS)]
    return [read_shape(path) for path in choose(find_shape_files([folder]), 2 * PAIRS)]


def clouds_of(shapes: Sequence[Shape], size: int, seed: int) -> torch.Tensor:
    samples = (sample_surface(shape, size, seed).points for shape in shapes)
    return torch.tensor(np.stack([frame_of(each).inward(each) for each in samples])).float()


def pykdtree_chamfer(x: np.ndarray, y: np.ndarray) -> float:
    there, back = KDTree(y).query(x, sqr_dists=True), KDTree(x).query(y, sqr_dists=True)
    return there[0].mean() + back[0].mean()


def measure(x: torch.Tensor, y: torch.Tensor, batch: int, budget: float) -> list[str]:
    arrays = list(zip(x.numpy(), y.numpy(), strict=True))
    batches = list(zip(x.split(batch), y.split(batch), strict=True))
    start = time.perf_counter()
    expected = [pykdtree_chamfer(*pair) for pair in arrays]
    rival = time.perf_counter() - start
    np.testing.assert_allclose(chamfer_distance(x, y), expected, rtol=1e-4)
    if rival < 1:  # At a million points it takes many seconds, and once is enough.
        rival = seconds_per_call(lambda: [pykdtree_chamfer(*p) for p in arrays], budget=budget)
    indexed = seconds_per_call(
        lambda: [(nearest(a, b), nearest(b, a)) for a, b in batches], budget=budget
    )
    values = seconds_per_call(lambda: [chamfer_distance(a, b) for a, b in batches], budget=budget)
    rival, indexed, values = (seconds / len(x) * 1e6 for seconds in (rival, indexed, values))
    return [f"{rival:,.0f}", *(f"{ours:,.1f} ({rival / ours:.1f}x)" for ours in (indexed, values))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder of shapes, or ModelNet's HDF5 files")
    parser.add_argument("--sizes", nargs="+", default=SIZES, help="N, or NxM for unequal clouds")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--batch", type=int, default=PAIRS, help="pairs in one call")
    parser.add_argument("--budget", type=float, default=0.3, help="seconds for each figure")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    shapes, rows = some_shapes(options.data), []
    for label in options.sizes:
        sizes = [int(size) for size in (label.split("x") * 2)[:2]]
        if any(shape.is_cloud and len(shape.vertices) < max(sizes) for shape in shapes):
            continue
        count = min(PAIRS, max(1, 200_000 // max(sizes)))
        x, y = (clouds_of(shapes[side::2][:count], sizes[side], side) for side in (0, 1))
        with threadpool_limits(options.threads):
            figures = measure(x, y, options.batch, options.budget)
        rows.append([label, min(count, options.batch), *figures])
    print(f"µs a pair on {options.threads} thread(s), {options.data or 'generated shapes'}")
    print_table(["Points", "Pairs a call", "pykdtree", "nearest, twice", "chamfer_distance"], rows)


if __name__ == "__main__":
    main()
