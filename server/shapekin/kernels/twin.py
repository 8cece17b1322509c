"""The kernels in plain torch: the reference, and the back end of devices that have no other."""

import torch
from torch import Tensor

from .backend import Matches

_PAIRS_AT_ONCE = 1 << 22


def search(queries: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    distances = queries.new_empty(queries.shape[:2])
    indices = torch.empty_like(distances, dtype=torch.int64)
    for rows in _slices(queries, points):
        x, y, z = (queries[:, rows, None, axis] - points[:, None, :, axis] for axis in range(3))
        distances[:, rows], indices[:, rows] = (x * x + y * y + z * z).min(dim=2)
    finite = queries.isfinite().all(dim=2) & points.isfinite().flatten(1).all(dim=1, keepdim=True)
    return distances.where(finite, torch.nan), indices.where(finite, 0)


def chamfer(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    (there, to_y), (back, to_x) = search(x, y), search(y, x)
    return there.mean(dim=1) + back.mean(dim=1), to_y, to_x


def scores(targets: Tensor, candidates: Tensor, group: int) -> Tensor:
    columns = candidates.unflatten(0, (-1, group)).expand(len(targets), -1, -1, -1).unbind(dim=1)
    return torch.stack([chamfer(targets, each)[0] for each in columns], dim=1).flatten()


def gradient(
    cloud: Tensor, other: Tensor, outgoing: Matches | None, incoming: Matches | None
) -> Tensor:
    gradients = torch.zeros_like(cloud) if outgoing is None else _pulls(cloud, other, outgoing)
    if incoming is not None:
        # A masked sum, since scatter_add adds in no fixed order on a GPU.
        pulls = _pulls(other, cloud, incoming)
        numbers = torch.arange(cloud.shape[1], device=cloud.device)
        for rows in _slices(cloud, other):
            is_match = numbers[rows, None] == incoming.indices[:, None]  # (B, rows, M)
            for axis in range(3):
                gradients[:, rows, axis] -= pulls[:, None, :, axis].where(is_match, 0).sum(dim=2)
    return gradients


def _pulls(queries: Tensor, points: Tensor, matches: Matches) -> Tensor:
    matched = points.gather(1, matches.indices[..., None].expand_as(queries))
    return 2 * matches.weights[..., None] * (queries - matched)


def _slices(queries: Tensor, points: Tensor) -> list[slice]:
    """Runs of queries that are short enough to keep memory linear in the points."""
    step = max(1, _PAIRS_AT_ONCE // (len(points) * points.shape[1]))
    return [slice(start, start + step) for start in range(0, queries.shape[1], step)]
