"""Assets made ready for bending. Letters: B assets, P points, F modes for each axis."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..geometry.lattices import softest_modes
from .sketches import Facets, Sketch

_STIFFNESS = 3e-6
_INERTIA = 0.06
_FLATNESS = 1.0
_STRAINED_POINTS = 192


class Bodies(NamedTuple):
    """Assets as the fit sees them, each in its box."""

    points: Tensor  # (B, P, 3)
    normals: Tensor  # (B, P, 3)
    gaps: Tensor  # (B,) between neighbouring points
    motions: Tensor  # (B, P, 3, F) of each point under each mode
    strains: Tensor  # (B, 3, F, _STRAINED_POINTS)
    stiffness: Tensor  # (B, 3F, 3F) the cost of coefficients, as a quadratic form


def bodies_of(
    sketches: Sequence[Sketch], surfaces: Sequence[Facets | None], modes: int, flexibility: float
) -> Bodies:
    """Where a mesh's facets are given, its points move as its flat triangles will."""
    columns = zip(
        *(_body(*pair, modes, flexibility) for pair in zip(sketches, surfaces, strict=True)),
        strict=True,
    )
    return Bodies(*(torch.from_numpy(np.array(each, np.float32, order="C")) for each in columns))


def _body(sketch: Sketch, facets: Facets | None, count: int, flexibility: float) -> tuple:
    modes, halves = softest_modes(count, tuple(sketch.mirrors)), sketch.halves
    points, normals = (facets or sketch).points, (facets or sketch).normals.astype(np.float32)
    motions = modes.values(points / halves) * halves[:, None, None]
    # By softness alone the softest modes would swing far wherever the scan does not hold them.
    costs = _STIFFNESS / np.square(modes.softness) + _INERTIA * np.square(motions).mean(axis=2)
    stiffness = np.diag(costs.ravel() / max(flexibility, 1e-3) ** 2)
    if facets is not None:
        smooth, motions = motions, np.zeros_like(motions)
        for corners, shares in zip(facets.corners, facets.shares, strict=True):
            motions += modes.values(corners / halves) * (halves[:, None, None] * shares)
        # A large face stays flat. If space bulged across it, what rests on it would come loose.
        bulges = torch.from_numpy((smooth - motions) * normals.T[:, None]).flatten(0, 1)
        stiffness += _FLATNESS / len(points) * (bulges @ bulges.T).numpy()
    # In spread order, the last point is one gap from its nearest.
    gap = np.linalg.norm(points[:-1] - points[-1], axis=1).min()
    strains = modes.strains(points[:_STRAINED_POINTS] / halves)
    return points, normals, gap, motions.transpose(2, 0, 1), strains, stiffness
