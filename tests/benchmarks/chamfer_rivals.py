"""Time one implementation of Chamfer distance, forward and backward, and print a JSON line a size.

`tests.benchmarks.gpu` runs this once for each, so that a rival that crashes or compiles for ever
costs only its own row.
"""

import argparse
import json
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from shapekin.kernels import chamfer_distance

from .timing import seconds_per_call

Chamfer = Callable[[Tensor, Tensor], Tensor]


def chamferdist() -> Chamfer:
    from chamferdist.chamfer import knn_points

    return lambda x, y: knn_points(x, y).dists.mean((1, 2)) + knn_points(y, x).dists.mean((1, 2))


def keops() -> Chamfer:
    from pykeops.torch import LazyTensor

    def indices(queries: Tensor, points: Tensor) -> Tensor:
        offsets = LazyTensor(queries[:, :, None]) - LazyTensor(points[:, None])
        return (offsets**2).sum(-1).argmin(dim=2)

    return partial(by_indices, indices)


def compiled_torch() -> Chamfer:
    def indices(queries: Tensor, points: Tensor) -> Tensor:
        offsets = queries[:, :, None] - points[:, None]
        return offsets.square().sum(-1).argmin(dim=2, keepdim=True)

    return torch.compile(lambda x, y: by_indices(indices, x, y), dynamic=False)


def by_indices(indices: Callable[[Tensor, Tensor], Tensor], x: Tensor, y: Tensor) -> Tensor:
    """Search without autograd, then differentiate the matches: the quickest use of these rivals."""

    def one_way(queries: Tensor, points: Tensor) -> Tensor:
        matched = points.gather(1, indices(queries.detach(), points.detach()).expand(-1, -1, 3))
        return (queries - matched).square().sum(-1).mean(1)

    return one_way(x, y) + one_way(y, x)


RIVALS = {"chamferdist": chamferdist, "KeOps": keops, "compiled torch": compiled_torch}
OURS = "Shapekin"


def measure(chamfer: Chamfer, size: str, device: str) -> float:
    count, *sizes = map(int, size.split("x"))
    torch.manual_seed(0)
    x, y = (torch.rand(count, each, 3, device=device, requires_grad=True) for each in sizes)
    expected = chamfer_distance(x.detach().cpu(), y.detach().cpu())
    torch.testing.assert_close(chamfer(x, y).detach().cpu(), expected, rtol=1e-4, atol=0)
    return seconds_per_call(lambda: torch.autograd.grad(chamfer(x, y).sum(), (x, y)), device)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=[OURS, *RIVALS])
    parser.add_argument("sizes", nargs="+", help="BxNxM")
    parser.add_argument("--device", default="cuda")
    options = parser.parse_args()
    try:
        chamfer = RIVALS[options.name]() if options.name in RIVALS else chamfer_distance
    except ModuleNotFoundError:
        print(json.dumps(dict.fromkeys(options.sizes, "missing")))
        return
    for size in options.sizes:
        print(json.dumps({size: measure(chamfer, size, options.device)}), flush=True)


if __name__ == "__main__":
    main()
