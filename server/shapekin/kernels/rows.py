"""Brute-force nearest neighbours on coordinate rows, for other numba code to call."""

import numpy as np
from numba import njit


@njit(nogil=True, cache=True, fastmath={"contract"})
def nearest_in_rows(
    queries: np.ndarray, points: np.ndarray, distances: np.ndarray, indices: np.ndarray
) -> None:
    """Fill `distances` (N,) and int32 `indices` (N,) for `queries` (3, N) among `points` (3, M)."""
    qx, qy, qz = queries[0], queries[1], queries[2]
    distances[:] = np.inf
    indices[:] = 0
    last = points.shape[1] - 1
    for j in range(0, last + 1, 2):
        k = min(j + 1, last)
        ax, ay, az = points[0, j], points[1, j], points[2, j]
        bx, by, bz = points[0, k], points[1, k], points[2, k]
        for i in range(len(qx)):
            a = (qx[i] - ax) ** 2 + (qy[i] - ay) ** 2 + (qz[i] - az) ** 2
            b = (qx[i] - bx) ** 2 + (qy[i] - by) ** 2 + (qz[i] - bz) ** 2
            index = np.int32(k) if b < a else np.int32(j)
            a = b if b < a else a
            best, old = distances[i], indices[i]
            indices[i] = index if a < best else old
            distances[i] = a if a < best else best
