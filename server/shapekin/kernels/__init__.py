"""Chamfer distance and nearest neighbours: one API over numba, Triton and plain torch."""

from .api import Nearest, chamfer_distance, chamfer_scores, nearest

__all__ = ["Nearest", "chamfer_distance", "chamfer_scores", "nearest"]
