"""A library's sliders, made to suit one shape: symmetric, on the floor, and square if it is hard.

The library's fields are fitted by polynomials in the squeezed coordinates. Which terms are allowed
decides what is kept. Letters: N samples, F terms.
"""

import itertools

import numpy as np

from ..jobs import Steps
from ..wire.results import Sliders
from .body import Body
from .holding import Field, Hold, Move, Places
from .proportions import whole_moves

_DEGREE = 5
_SAMPLES = 3000
_RIDGE = 1e-6
_FEET = 0.02
_WIDEST_STRETCH = (0.75, 1.35)

Term = tuple[int, ...]
"""The powers of width, length and height."""


def learnt_moves(body: Body, held: Hold, reply: Sliders) -> Steps[list[Move]]:
    nearest = abs(body.axes @ reply.axes.T).argmax(axis=1)
    ends = reply.stretches[nearest].clip(*_WIDEST_STRETCH) - 1
    moves = whole_moves(body, ends)

    samples = body.samples.first(_SAMPLES)
    # A face that runs from the floor to the top can't bend, so it would rule out the whole slider.
    bends = np.ptp(body.vertices[samples.corners, 2], axis=1).max() < 0.75 * body.box[1, 2]
    at, terms = held.places(samples.points), [_terms(body, axis, bends) for axis in range(3)]
    feet = samples.points[:, 2] <= samples.points[:, 2].min() + _FEET
    solvers = []
    for axis in range(3):
        yield None
        values = _evaluated(at, axis, terms[axis])
        normal = values @ values.T + _RIDGE * _SAMPLES * np.eye(len(values))
        solvers.append(np.linalg.solve(normal, values))
    for displacements, (low, high) in zip(reply.displacements, reply.ranges, strict=True):
        yield None
        wanted = samples.blend(displacements) @ body.axes.T / body.size
        wanted[:, 2] -= wanted[feet, 2].mean()
        weights = [solver @ column for solver, column in zip(solvers, wanted.T, strict=True)]
        moves.append(Move("", _polynomial(terms, weights), low, high))
    return moves


def _terms(body: Body, axis: int, bends: bool) -> list[Term]:
    def is_allowed(term: Term) -> bool:
        symmetric = all(term[a] % 2 == (a == axis) for a in np.flatnonzero(body.mirrors))
        grounded = axis != 2 or term[2] > 0
        # On a hard surface faces may slide along an axis, taper or rake, but never twist or tilt.
        tapers = sum(term) == 2 and term[axis] == term[2] == 1
        rakes = sum(term) == term[2] <= (3 if bends else 0)
        flat = sum(term) == term[axis] or (axis != 2 and (tapers or rakes))
        return symmetric and grounded and (flat or not body.is_hard)

    every = itertools.product(range(_DEGREE + 1), repeat=3)
    return [term for term in every if sum(term) <= _DEGREE and is_allowed(term)]


def _evaluated(at: Places, axis: int, terms: list[Term]) -> np.ndarray:
    """(F, N)."""
    powers = []
    for each in range(3):
        # Twice the width and the length run from -1 to 1, as the height runs from 0 to 1.
        values = (at.yielding if each == axis else at.even)[:, each] * (1 if each == 2 else 2)
        rows = [np.ones(len(values))]
        for _ in range(max(term[each] for term in terms)):
            rows.append(rows[-1] * values)
        powers.append(rows)
    return np.array([powers[0][i] * powers[1][j] * powers[2][k] for i, j, k in terms])


def _polynomial(terms: list[list[Term]], weights: list[np.ndarray]) -> Field:
    return lambda at: np.array([weights[a] @ _evaluated(at, a, terms[a]) for a in range(3)]).T
