"""Standing one shape in the library's pose.

The orientation search is exact on a whole shape, but compares outlines and is lost on a partial
one. The networks know partial shapes, but are some degrees off. The linear models judge between
the two, and the shape's own flat faces give the last degree.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from ..geometry.orientation import CUBE_TURNS, Habit, Outline, outline_of
from ..geometry.sampling import sample_surface
from ..linear.sample import Sample, sample_of, turned
from ..linear.space import Fit, ShapeSpace, Stance
from ..matcher.networks.impressions import impression_of, surface_points
from ..matcher.networks.model import ShapeMatcher
from ..matcher.networks.poses import commonest_rotation
from ..wire.results import POOR_FIT, Canonical
from ..wire.shape import Shape

_ALONG_AXIS = np.cos(np.radians(3))
_NEAR_SIDES = 1 + 2 * np.cos(np.radians(15))  # the trace of a turn by that angle
_NETWORK_HANDICAP = 1.1
_FACE_TOLERANCES = np.radians([5, 2.5, 1, 0.4, 0.1])
_LEAST_FLAT_SHARE = 0.1


class Standing(NamedTuple):
    fit: Fit
    """Its sample is in the library's pose."""
    by_networks: bool


class Stander:
    def __init__(self, space: ShapeSpace, networks: ShapeMatcher | None):
        self.space, self.networks = space, networks

    def canonicalize(self, shape: Shape) -> Canonical:
        fit = self.stand(shape).fit
        rotation = _squared(shape, fit.sample.frame.rotation)
        transform = np.eye(4)
        transform[:3, :3], transform[:3, 3] = rotation, -rotation @ fit.sample.frame.centre
        return Canonical(transform, self.space.score(fit.error))

    def stand(self, shape: Shape) -> Standing:
        sample = sample_of(shape, self.space.fitter.model.sizes.points)
        outline = outline_of(sample.cloud)
        stance = Stance(self._stance.references, _habit_for(outline, self._stance.habit))
        searched = replace(self.space, stance=stance).locate(sample)
        if self.networks is None:
            return Standing(searched, False)
        guessed = self._guess(self.networks, shape, sample, outline)
        # Each pose fills the cube at a scale of its own, so errors are compared in one unit.
        first, second = (fit.error * fit.sample.frame.scale**2 for fit in (searched, guessed))
        if self.space.score(searched.error) >= POOR_FIT and first <= _NETWORK_HANDICAP * second:
            return Standing(searched, False)
        return Standing(guessed, True)

    @cached_property
    def prototypes(self) -> list[np.ndarray]:
        """The (M, 3) points of those that have members, the one with most first."""
        sizes = self.space.sizes
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        return [self.space.family(int(index))[0].numpy() for index in order]

    @cached_property
    def networks_turn(self) -> np.ndarray:
        """(3, 3) from the library's pose to the networks', which may have settled on their own."""
        assert self.networks
        poses = [impression_of(self.networks, self.networks.full, p) for p in self.prototypes]
        turn = commonest_rotation(np.stack([pose.rotation for pose in poses]))[0]
        return _snapped(turn, np.eye(3))

    @cached_property
    def _stance(self) -> Stance:
        return self.space.stance or Stance([outline_of(each) for each in self.prototypes], Habit())

    def _guess(self, networks: ShapeMatcher, shape: Shape, sample: Sample, outline: Outline) -> Fit:
        seen = impression_of(networks, networks.partial, surface_points(networks, shape))
        rotation = _snapped(self.networks_turn.T @ seen.rotation, outline.axes[0])
        return replace(self.space, stance=None).locate(turned(sample, rotation))


def _habit_for(outline: Outline, habit: Habit) -> Habit:
    """The way that members arrive is a hint only for a shape that lies along the axes too."""
    along = np.abs(outline.axes[0]).max(axis=0) > _ALONG_AXIS
    upright = habit.up_axis is not None and along[habit.up_axis]
    return Habit(habit.aligned and bool(along.all()), habit.up_axis if upright else None)


def _snapped(rotation: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """The rotation that squares these axes, if there is one close to the given rotation."""
    options = CUBE_TURNS @ axes
    traces = (options * rotation).sum(axis=(1, 2))
    return options[traces.argmax()] if traces.max() > _NEAR_SIDES else rotation


def _squared(shape: Shape, rotation: np.ndarray) -> np.ndarray:
    """The rotation, changed so that faces which are nearly level or plumb become exactly so."""
    if shape.is_cloud or np.isin(rotation, (-1, 0, 1)).all():
        return rotation
    corners = shape.vertices[shape.triangles[sample_surface(shape, 4096).triangles]]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    squared = rotation
    for tolerance in _FACE_TOLERANCES:
        standing = normals @ squared.T
        flat = np.abs(standing).max(axis=1) > np.cos(tolerance)
        if flat.mean() < _LEAST_FLAT_SHARE:
            return rotation
        # The three axes are added, so that a shape with level faces alone keeps its heading.
        goals = np.vstack([standing[flat].round(), 0.01 * np.eye(3)])
        given = np.vstack([standing[flat], 0.01 * np.eye(3)])
        squared = Rotation.align_vectors(goals, given)[0].as_matrix() @ squared
    return squared
