"""Standing one shape in the library's pose.

The orientation search needs no training, but compares whole outlines and is lost on a partial
shape. The networks know partial shapes. Both are some degrees off, which the shape's own feet and
faces then take away.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ..geometry.orientation import Habit, Outline, outline_of
from ..geometry.resting import floor_side, settled
from ..linear.sample import Sample, sample_of, turned
from ..linear.space import Fit, Stance
from ..matcher.networks.impressions import impression_of, surface_points
from ..matcher.networks.model import ShapeMatcher
from ..matcher.networks.poses import commonest_rotation
from ..wire.results import POOR_FIT, Canonical
from ..wire.shape import Shape
from .store import Store
from .trained import Trained

_ALONG_AXIS = np.cos(np.radians(3))
_SURE = 0.9  # of the samples that the networks read
_MUCH_WORSE = 1.5
_FLOOR_MEMBERS = 10


class Stander:
    def __init__(self, store: Store, trained: Trained, networks: ShapeMatcher | None):
        self._store, self._sources = store, trained.sources
        self.space, self.networks = trained.space, networks

    def canonicalize(self, shape: Shape) -> Canonical:
        fit = self.stand(shape)
        frame, transform = fit.sample.frame, np.eye(4)
        transform[:3, :3], transform[:3, 3] = frame.rotation, -frame.rotation @ frame.centre
        return Canonical(transform, self.space.score(fit.error))

    def stand(self, shape: Shape) -> Fit:
        """The shape in its nearest linear model. The sample is in the library's pose."""
        sample = sample_of(shape, self.space.fitter.model.sizes.points)
        habit = _habit_for(outline_of(sample.cloud), self._stance.habit)
        fit = replace(self.space, stance=self._stance._replace(habit=habit)).locate(sample)
        poor = self.space.score(fit.error) < POOR_FIT
        if not poor and np.array_equal(fit.sample.frame.rotation, np.eye(3)) and habit.aligned:
            return fit
        if networks := self.networks:
            seen = impression_of(networks, networks.partial, surface_points(networks, shape))
            guess = self._fit(sample, self.networks_turn.T @ seen.rotation)
            if (poor or seen.agreement >= _SURE) and _error(guess) < _MUCH_WORSE * _error(fit):
                fit = guess
        return self._fit(sample, settled(shape, fit.sample.frame.rotation, self._floor))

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
        return commonest_rotation(np.stack([pose.rotation for pose in poses]))[0]

    @cached_property
    def _stance(self) -> Stance:
        return self.space.stance or Stance([outline_of(each) for each in self.prototypes], Habit())

    @cached_property
    def _floor(self) -> np.ndarray | None:
        sources = self._sources[:: -(-len(self._sources) // _FLOOR_MEMBERS)]
        shapes = map(self._store.member_shape, sources)
        return floor_side((each, self.space.locate(each).sample.frame.rotation) for each in shapes)

    def _fit(self, sample: Sample, rotation: np.ndarray) -> Fit:
        return replace(self.space, stance=None).locate(turned(sample, rotation))


def _error(fit: Fit) -> float:
    """In the caller's units, since each pose fills the cube at a scale of its own."""
    return fit.error * fit.sample.frame.scale**2


def _habit_for(outline: Outline, habit: Habit) -> Habit:
    """The way that members arrive is a hint only for a shape that lies along the axes too."""
    along = np.abs(outline.axes[0]).max(axis=0) > _ALONG_AXIS
    upright = habit.up_axis is not None and along[habit.up_axis]
    return Habit(habit.aligned and bool(along.all()), habit.up_axis if upright else None)
