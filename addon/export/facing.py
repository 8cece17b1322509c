"""Which way each shape of a batch faces. Nothing here touches bpy.

Names tell best: a part "back", or an object "wheel_frontLeft". A shape without such names is
turned to resemble the closest one whose front is known.
"""

import re
from dataclasses import dataclass

import numpy as np

from ..sliders.body import Body, turn_about_z

DIRECTIONS = {"-Y": 0, "X": 1, "Y": 2, "-X": 3}
"""In quarter turns from Blender's own front."""

_HINTS = {
    **dict.fromkeys(("front", "nose", "head", "headlight", "hood", "bonnet", "cockpit"), 1),
    **dict.fromkeys(("back", "backrest", "rear", "tail", "trunk", "headboard"), -1),
}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CLEAR_HINT = 0.06
"""How far from the middle a name must point, in sizes of the shape."""
_CELLS = 8
_QUARTERS = [turn_about_z(quarter * np.pi / 2).round() for quarter in range(4)]


@dataclass(frozen=True, eq=False)
class Outline:
    turns: list[np.ndarray]
    """The four (3, 3) rotations that stand the shape square, the slightest first."""
    views: list[dict[str, np.ndarray]]
    """After each: how every part's area is spread over a grid, and under "" the proportions."""
    front: int | None
    """The turn after which its names say that it faces -Y."""


def outline_of(body: Body, objects: dict[str, np.ndarray]) -> Outline:
    """`objects` has the middle of each of the shape's objects, in world space."""
    samples = body.samples.first(6000)
    parts = {name: samples.points[samples.parts == n] for n, name in enumerate(body.names)}
    parts = {name: points for name, points in parts.items() if len(points)}
    places = [(name, points.mean(axis=0)) for name, points in parts.items()]
    places += [(name, body.axes @ (at - body.origin) / body.size) for name, at in objects.items()]
    hints = [_hint(name) * place for name, place in places if _hint(name)]
    heading = np.mean(hints or [np.zeros(3)], axis=0)

    quarters = sorted(_QUARTERS, key=lambda quarter: -np.trace(quarter @ body.axes))
    ahead = [-(quarter @ heading)[1] for quarter in quarters]
    views = []
    for quarter in quarters:
        sizes = abs(quarter @ np.ptp(body.box, axis=0)).clip(1e-6)
        view = {"": 0.5 * np.log(sizes + 0.05)}
        for name, points in parts.items():
            cells = (points @ quarter.T / sizes + (0.5, 0.5, 0)) * _CELLS
            keys = cells.astype(int).clip(0, _CELLS - 1) @ (_CELLS**2, _CELLS, 1)
            view[name] = np.sqrt(np.bincount(keys, minlength=_CELLS**3) / len(samples.points))
        views.append(view)
    front = int(np.argmax(ahead)) if max(ahead) > _CLEAR_HINT else None
    return Outline([quarter @ body.axes for quarter in quarters], views, front)


def turns_to_face(outlines: list[Outline], direction: str) -> list[np.ndarray]:
    """(3, 3) for each. If no names tell, the first is taken to face -Y as nearly as it can."""
    fronts = {n: each.front for n, each in enumerate(outlines) if each.front is not None} or {0: 0}
    costs = np.full((len(outlines), 4), np.inf)
    fresh = list(fronts)
    while waiting := [n for n in range(len(outlines)) if n not in fronts]:
        for known in fresh:
            model = outlines[known].views[fronts[known]]
            for n in waiting:
                costs[n] = np.minimum(costs[n], [_gap(view, model) for view in outlines[n].views])
        # Of turns that look the same, as a table's do, the slightest wins.
        row, front = divmod(int((costs[waiting] * (1, 1.03, 1.03, 1.06)).argmin()), 4)
        fronts[waiting[row]], fresh = front, [waiting[row]]
    last = _QUARTERS[DIRECTIONS[direction]]
    return [last @ each.turns[fronts[n]] for n, each in enumerate(outlines)]


def _hint(name: str) -> int:
    return next((_HINTS[word] for word in map(str.lower, _WORD.findall(name)) if word in _HINTS), 0)


def _gap(first: dict[str, np.ndarray], second: dict[str, np.ndarray]) -> float:
    return sum(np.square(first.get(n, 0) - second.get(n, 0)).sum() for n in first | second)
