"""Shapes as safetensors bytes, the form in which libraries and the sample cache keep them."""

from dataclasses import fields

import numpy as np
from safetensors.numpy import load, save

from ..wire.shape import Shape

_ARRAYS = tuple(field.name for field in fields(Shape) if field.name != "source")


def pack_shape(shape: Shape) -> bytes:
    arrays = {name: getattr(shape, name) for name in _ARRAYS}
    if np.array_equal(shape.triangle_polygons, np.arange(len(shape.triangles))):
        del arrays["triangle_polygons"]
    return save(arrays)


def unpack_shape(data: bytes, source: str) -> Shape:
    return Shape(**load(data), source=source)
