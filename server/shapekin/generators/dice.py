"""The random choices of one generated shape."""

import random
from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from .solids import ellipse, rectangle

T = TypeVar("T")


class Dice(random.Random):
    """Python's generator, because numpy's streams may change from one release to the next."""

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def pick(self, weights: Mapping[T, float]) -> T:
        return self.choices(list(weights), list(weights.values()))[0]

    def stock(self, thinnest: float, thickest: float) -> np.ndarray:
        """(S, 2) the round or square section that a frame is made of."""
        size = self.uniform(thinnest, thickest)
        return ellipse(size) if self.chance(0.5) else rectangle(size, size)
