"""A fit in the search's own terms, turned into an answer in the caller's."""

import numpy as np
import torch

from ..geometry.frames import Frame
from ..geometry.lattices import CONTROL_PLACES, softest_modes
from ..geometry.registration import nearest_rotation
from ..wire.lattice import Lattice
from ..wire.matches import Match
from ..wire.shape import Shape
from .fitting import Fits
from .search import Search, turns_onto
from .sketches import Sketch, used_vertices

_CONTROLS = np.stack(np.meshgrid(*[CONTROL_PLACES] * 3, indexing="ij"), axis=-1)
_MOST_STRETCH = 0.12
_MOST_DROP = 0.2  # what the fit left higher than this hangs, or stands on something else
_POOR_COST = 0.011  # the merit that scores a half


def match_of(fit: Fits, search: Search, asset: Shape, outer: Frame) -> Match:
    """From a single fit. `outer` leads from the points that were searched back to the caller's."""
    poses, stance = fit.poses, search.stances(fit.poses)
    sketch, up = search.catalogue.sketch(poses.assets[0]), search.catalogue.ups[poses.assets[0]]
    size = float(np.exp(np.log(poses.scales[0]).mean()))
    stretch = poses.scales[0] / size if search.flexibility else np.ones(3)
    lattice = lattice_of(sketch, stretch, fit.coefficients[0] * (search.flexibility > 0))

    rotation = poses.rotations[0].astype(np.float64)
    if stance.ups.any():
        rotation = turns_onto((rotation @ up)[None], stance.ups)[0] @ rotation
    rotation = nearest_rotation(torch.from_numpy(rotation)).numpy()  # it was only float32
    placement = Frame(poses.shifts[0], size, rotation.T).outward_matrix()
    to_scan = placement @ np.linalg.inv(sketch.frame.outward_matrix())
    on_floor = bool(np.isfinite(stance.heights[0]))
    if on_floor:
        feet = (used_vertices(asset), stance.floors[0] @ to_scan)
        height = _height(lattice, *feet)
        on_floor = abs(height) < _MOST_DROP
    if on_floor:
        if search.flexibility:
            lattice = _with_longer_legs(lattice, sketch, up, height / size)
            height = _height(lattice, *feet)
        to_scan[:3, 3] -= stance.floors[0, :3] * height
    transform = outer.outward_matrix() @ search.scan.frame.outward_matrix() @ to_scan
    score = 1 / (1 + float(fit.merits[0] / _POOR_COST) ** 3)
    distance = float(np.sqrt(fit.misses[0]) * search.scan.frame.scale * outer.scale)
    return Match(asset, transform, lattice, score, distance, on_floor)


def _height(lattice: Lattice, vertices: np.ndarray, floor: np.ndarray) -> float:
    """Of the lowest of the deformed (V, 3) vertices, above a (4,) plane."""
    return float(((vertices + lattice.displacements(vertices)) @ floor[:3] + floor[3]).min())


def _with_longer_legs(lattice: Lattice, sketch: Sketch, up: np.ndarray, more: float) -> Lattice:
    """Only the lower half stretches, so that the rest stays where the scan has it."""
    most = _MOST_STRETCH * np.abs(up) @ sketch.halves
    shares = np.maximum(-_CONTROLS @ up, 0)[..., None] * np.clip(more, -most, most)
    return Lattice(lattice.to_box, lattice.offsets - shares * (up @ sketch.rotation * sketch.scale))


def lattice_of(sketch: Sketch, stretch: np.ndarray, coefficients: np.ndarray) -> Lattice:
    """The bend by (3, F) coefficients and then the (3,) stretch, in the asset's coordinates."""
    modes = softest_modes(coefficients.shape[1], tuple(sketch.mirrors))
    offsets = (stretch * (_CONTROLS + modes.offsets(coefficients)) - _CONTROLS) * sketch.halves
    to_box = np.linalg.inv(sketch.frame.outward_matrix())[:3] / sketch.halves[:, None]
    return Lattice(to_box, offsets @ (sketch.rotation * sketch.scale))
