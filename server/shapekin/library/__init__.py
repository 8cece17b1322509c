"""The Library object and its file: the Python API."""

from .library import Library

__all__ = ["Library"]
