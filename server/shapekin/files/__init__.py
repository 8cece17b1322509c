"""Mesh, cloud and label files, in and out. Nothing here imports torch."""

from .atomic import replacing
from .finding import find_shape_files
from .reading import read_labels, read_shape, source_of, spelled_as
from .seg import label_paths, write_seg
from .writing import write_glb, write_ply

__all__ = [
    "find_shape_files",
    "label_paths",
    "read_labels",
    "read_shape",
    "replacing",
    "source_of",
    "spelled_as",
    "write_glb",
    "write_ply",
    "write_seg",
]
