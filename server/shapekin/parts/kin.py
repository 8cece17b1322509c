"""What a library's unlabelled members say about a shape's pose.

A few examples may have nothing like an odd chair, but hundreds of members do, and training has
stood them all alike. Letters: K examples, R turns.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..geometry.orientation import Habit, Outline, most_similar, outline_of, rotation_errors, search
from .descriptors import Description
from .examples import Example
from .matching import SAME_TURN

_NEIGHBOURS, _VOTERS = 8, 3
_WEIGHT = 0.3
_LEAST_PATCHES = 16


class Advice(NamedTuple):
    outline: Outline
    neighbours: list[Outline]
    to_frame: np.ndarray
    """(3, 3) from the members' pose to the examples' shared frame."""
    turn: np.ndarray
    """(3, 3) the likeliest one from that frame to the target's."""
    weight: float

    def costs(self, turns: np.ndarray) -> np.ndarray:
        """(R,) what speaks against each of (R, 3, 3) turns."""
        standing = (turns @ self.to_frame).swapaxes(1, 2)
        errors = np.sort(rotation_errors(self.outline, standing, self.neighbours), axis=0)
        return self.weight * np.log(errors[:_VOTERS] + 1e-9).mean(axis=0)


class Kin:
    def __init__(self, members: list[Outline], habit: Habit):
        self._members, self._habit = members, habit
        self._standing: dict[tuple[str, int], np.ndarray] = {}

    def advise(
        self, target: Description, examples: Sequence[Example], turns: Sequence[np.ndarray]
    ) -> Advice | None:
        """`turns` take the examples to their shared frame."""
        descriptions = (target, *(example.description for example in examples))
        if min(len(each.points) for each in descriptions) < _LEAST_PATCHES:
            return None
        to_frames = np.stack([t @ self._stand(e).T for e, t in zip(examples, turns, strict=True)])
        # Labels have turned the examples alike. If the members' pose disagrees, it is no guide.
        agreeing = (np.einsum("axy,bxy->ab", to_frames, to_frames) > SAME_TURN).mean(axis=1)
        if (trust := agreeing.max() ** 5) < 0.1:
            return None
        outline, to_frame = _outline(target), to_frames[agreeing.argmax()]
        neighbours = most_similar(outline, self._members, self._habit, _NEIGHBOURS)
        turn = (to_frame @ search(outline, neighbours, self._habit)[0][0]).T
        return Advice(outline, neighbours, to_frame, turn, _WEIGHT * trust)

    def _stand(self, example: Example) -> np.ndarray:
        key = (example.stamp, len(example.description.points))  # A mesh is also seen as a cloud.
        if key not in self._standing:
            outline = _outline(example.description)
            self._standing[key] = search(outline, self._members, self._habit)[0][0]
        return self._standing[key]


def _outline(description: Description) -> Outline:
    return outline_of(description.points[description.order])
