"""The public functions: they check their input, choose a back end and connect it to autograd.

Letters: B pairs of clouds, N and M points, K candidates.

Sizes and strides are free. Results are float64 if an input is, and otherwise float32, also under
autocast. A coordinate that is not finite raises nothing, since looking for one would stall a GPU:
it makes the results that depend on it NaN, and leaves the other pairs of the batch alone.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .backend import Matches
from .selection import backend_for

_MAX_POINTS = 2**31 - 1024  # Kernels number points in int32, and round sizes up to a block.


class Nearest(NamedTuple):
    distances: Tensor
    """(B, N) squared: `distances[b, i] = |queries[b, i] - points[b, indices[b, i]]|²`."""
    indices: Tensor
    """(B, N) int64. Ties go to the lowest index. 0 where the distance is not finite."""


def nearest(queries: Tensor, points: Tensor) -> Nearest:
    """The nearest of `points` (B, M, 3) to each of `queries` (B, N, 3). B may be left out.

    The distances are differentiable in both clouds.
    """
    if queries.ndim == points.ndim == 2:
        distances, indices = nearest(queries[None], points[None])
        return Nearest(distances[0], indices[0])
    queries, points = _checked(queries, points, "queries", "points", "BM")
    if not queries.numel():
        distances = queries.sum(dim=2) + points[:, :1, 0]  # Empty, and part of the graph.
        return Nearest(distances, torch.empty_like(distances, dtype=torch.int64))
    if _needs_gradient(queries, points):
        return Nearest(*_Nearest.apply(queries, points))
    return Nearest(*backend_for(queries).search(queries, points))


def chamfer_distance(x: Tensor, y: Tensor) -> Tensor:
    """(B,) the mean squared distance from `x` (B, N, 3) to `y` (B, M, 3), plus that of `y` to `x`.

    Differentiable in both clouds, with the same gradients on every run.
    """
    x, y = _checked(x, y, "x", "y", "BM")
    _refuse_empty(x, "x")
    if not x.numel():
        return x[:, 0, 0] + y[:, 0, 0]
    if _needs_gradient(x, y):
        return _Chamfer.apply(x, y)
    return backend_for(x).scores(x, y, 1)


def chamfer_scores(targets: Tensor, candidates: Tensor) -> Tensor:
    """(B, K) the Chamfer distance of each target (B, N, 3) to its candidates (B, K, M, 3).

    Values only, which is quicker. Candidates that all targets share can be an `expand`ed view.
    """
    targets, candidates = _checked(
        targets.detach(), candidates.detach(), "targets", "candidates", "BKM"
    )
    _refuse_empty(targets, "targets")
    if not candidates.numel():
        return targets.new_empty(candidates.shape[:2])
    count, group = candidates.shape[:2]
    distinct = candidates if candidates.stride(0) else candidates[:1]
    return backend_for(targets).scores(targets, distinct.flatten(0, 1), group).view(count, group)


def _checked(
    first: Tensor, second: Tensor, name: str, second_name: str, letters: str
) -> tuple[Tensor, Tensor]:
    """Both clouds in the dtype of the result. `letters` are the second's leading dimensions."""
    shape, second_shape = first.shape, second.shape
    if (
        (len(shape), len(second_shape)) != (3, len(letters) + 1)
        or (shape[2], second_shape[-1]) != (3, 3)
        or shape[0] != second_shape[0]
    ):
        raise ValueError(
            f"{name} and {second_name} must be (B, N, 3) and ({', '.join(letters)}, 3), "
            f"not {tuple(shape)} and {tuple(second_shape)}."
        )
    if first.device != second.device:
        raise ValueError(
            f"{name} is on {first.device} and {second_name} on {second.device}. Move one of them."
        )
    if max(shape[1], second_shape[-2]) > _MAX_POINTS:
        raise ValueError(f"A cloud can have at most {_MAX_POINTS:,} points. Split it.")
    _refuse_empty(second, second_name)
    dtype = torch.float64 if torch.float64 in (first.dtype, second.dtype) else torch.float32
    if first.dtype == second.dtype == dtype:
        return first, second
    return first.to(dtype), second.to(dtype)


def _refuse_empty(clouds: Tensor, name: str) -> None:
    if not clouds.shape[-2]:
        raise ValueError(f"{name} is empty, so nothing in it is nearest. Give it a point or more.")


def _needs_gradient(first: Tensor, second: Tensor) -> bool:
    return (first.requires_grad or second.requires_grad) and torch.is_grad_enabled()


def _gradients(
    ctx: Any, x: Tensor, y: Tensor, there: Matches, back: Matches | None
) -> tuple[Tensor | None, Tensor | None]:
    needs_x, needs_y = ctx.needs_input_grad
    return (
        ctx.backend.gradient(x, y, there, back) if needs_x else None,
        ctx.backend.gradient(y, x, back, there) if needs_y else None,
    )


class _Nearest(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, queries: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        ctx.backend = backend_for(queries)
        distances, indices = ctx.backend.search(queries, points)
        ctx.save_for_backward(queries, points, indices)
        ctx.mark_non_differentiable(indices)
        return distances, indices

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor, _: Tensor) -> tuple[Tensor | None, Tensor | None]:
        queries, points, indices = ctx.saved_tensors
        return _gradients(ctx, queries, points, Matches(indices, upstream), None)


class _Chamfer(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, y: Tensor) -> Tensor:
        ctx.backend = backend_for(x)
        values, to_y, to_x = ctx.backend.chamfer(x, y)
        ctx.save_for_backward(x, y, to_y, to_x)
        return values

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, Tensor | None]:
        x, y, *indices = ctx.saved_tensors
        there, back = (
            Matches(each, upstream[:, None].expand_as(each) / each.shape[1]) for each in indices
        )
        return _gradients(ctx, x, y, there, back)
