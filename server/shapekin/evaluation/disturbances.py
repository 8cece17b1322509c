"""Changes to a shape that keep its polygons and their order, and should keep its parts too."""

from dataclasses import replace
from typing import Literal

import numpy as np
from scipy.spatial.transform import Rotation

from ..wire.shape import Shape

Disturbance = Literal["none", "turned", "scaled", "unwelded", "flipped"]


def disturbed(shape: Shape, disturbance: Disturbance, seed: int) -> Shape:
    random = np.random.default_rng(seed)
    match disturbance:
        case "turned":
            return replace(shape, vertices=Rotation.random(None, random).apply(shape.vertices))
        case "scaled":
            shift = np.ptp(shape.vertices) * random.normal(0, 10, 3)
            return replace(shape, vertices=(shape.vertices + shift) * 10 ** random.uniform(-3, 3))
        case "unwelded" if not shape.is_cloud:
            corners = random.permutation(shape.triangles.size)
            vertices = shape.vertices[shape.triangles.ravel()[corners]]
            triangles = corners.argsort().reshape(-1, 3)
            return replace(shape, vertices=vertices, triangles=triangles, sharp_edges=corners[:0])
        case "flipped":
            flipped = random.random((len(shape.triangles), 1)) < 0.5
            triangles = np.where(flipped, shape.triangles[:, ::-1], shape.triangles)
            return replace(shape, triangles=triangles)
    return shape
