"""The CPU back end."""

import numpy as np
import torch
from numba import njit
from torch import Tensor

from .pool import run_chunks
from .rows import nearest_in_rows


@njit(nogil=True, cache=True)
def _search(start, stop, queries, points, distances, indices):  # type: ignore[no-untyped-def]
    for b in range(start, stop):
        nearest_in_rows(queries[b], points[b], distances[b], indices[b])


def search(queries: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    q, p = (cloud.detach().mT.contiguous().numpy() for cloud in (queries, points))
    distances, indices = np.empty(queries.shape[:2], q.dtype), np.empty(queries.shape[:2], np.int32)
    run_chunks(_search, len(q), q, p, distances, indices)
    return torch.from_numpy(distances), torch.from_numpy(indices).long()
