"""Chamfer distance and nearest neighbours: one API over numba, Triton and plain torch."""

from .api import Nearest, chamfer_distance, chamfer_scores, nearest
from .selection import BackendStatus, backend_status

__all__ = [
    "BackendStatus",
    "Nearest",
    "backend_status",
    "chamfer_distance",
    "chamfer_scores",
    "nearest",
]
