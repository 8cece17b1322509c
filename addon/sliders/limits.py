"""Laying sliders on the vertices, with ranges cut to what the mesh can bear.

Letters: D sliders, V vertices, N samples, C contacts.
"""

from typing import NamedTuple

import numpy as np
from mathutils.bvhtree import BVHTree

from ..jobs import Steps, slices
from ..wire.pieces import area_vectors, weld
from . import keys
from .body import Body
from .holding import Hold, Move

_SAMPLES, _STEP = 1500, 2e-3
_VERTICES_A_STEP = 20_000
_SQUASH, _SQUASH_TOGETHER, _PULL, _SHEAR = 0.6, 0.9, 2.0, 0.2
"""The greatest strains. A squash of one would turn the mesh inside out."""

# As shares of the shape's size.
_TOUCH, _GAP, _SAG, _LEAST_TRAVEL = 1e-4, 5e-4, 0.005, 0.008

_COARSE = 12_000
"""In a mesh of more triangles than this they are small, and follow a slider closely."""


class Contacts(NamedTuple):
    """Vertices that lie on a triangle of which they are no corner."""

    vertices: np.ndarray
    corners: np.ndarray
    shares: np.ndarray
    """(C, 3) barycentric."""
    directions: np.ndarray
    """(C, 3) the way in which a gap would open."""


def lay(body: Body, held: Hold, moves: list[Move]) -> Steps[list[keys.Slider]]:
    """With offsets in world space. Sliders that would do nothing visible are left out."""
    fields = [held.pinned(move.field) for move in moves]
    offsets = np.empty((len(moves), len(body.vertices), 3), np.float32)
    for some in slices(len(body.vertices), _VERTICES_A_STEP):
        at = held.places(body.vertices[some])
        for field, rows in zip(fields, offsets, strict=True):
            yield None
            rows[some] = field(at)

    contacts = yield from _contacts(body)
    samples = body.samples.first(_SAMPLES)
    around = [held.places(samples.points + step) for step in (0, *np.eye(3) * _STEP)]
    kept = []
    for move, field, rows in zip(moves, fields, offsets, strict=True):
        yield None
        here, *beside = map(field, around)
        slopes = (np.array(beside) - here) / _STEP  # (3 ways, N, 3)
        strains = np.einsum("ana->na", slopes).ravel()
        # A triangle stays flat, so it parts from the field where that bends.
        sags = ((samples.blend(rows) - here) * samples.normals).sum(axis=1)
        carried = np.einsum("nc,ncx->nx", contacts.shares, rows[contacts.corners])
        gaps = ((rows[contacts.vertices] - carried) * contacts.directions).sum(axis=1)
        shears = slopes * (1 - np.eye(3))[:, None]
        reach = min(_room(_SHEAR, abs(shears)), _room(_SAG, abs(sags)), _room(_GAP, abs(gaps)))
        low = max(move.low, -min(reach, _room(_SQUASH, strains), _room(_PULL, -strains)))
        high = min(move.high, reach, _room(_SQUASH, -strains), _room(_PULL, strains))
        if abs(here).max() * (high - low) > _LEAST_TRAVEL:
            kept.append((move.title, rows, strains, (low, high)))
    if not kept:
        return []

    titles, fields_kept, all_strains, ranges = zip(*kept, strict=True)
    outward, sliders = (body.axes * body.size).astype(np.float32), []
    ends = _shared_out(np.array(all_strains), np.array(ranges))
    for title, rows, (low, high) in zip(titles, fields_kept, ends, strict=True):
        yield None
        sliders.append(keys.unit_slider(rows @ outward, low, high, title=title))
    return sliders


def _room(bound: float, values: np.ndarray) -> float:
    return bound / float(values.max(initial=1e-9))


def _shared_out(strains: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """(D, 2) ranges, so short that all the sliders at once can't turn any place inside out."""
    for _ in range(12):
        squashes = (-ranges[:, :, None] * strains[:, None]).clip(0)  # (D, 2, 3N)
        totals = squashes.max(axis=1).sum(axis=0)
        worst = totals.argmax()
        if totals[worst] <= _SQUASH_TOGETHER:
            return ranges
        blame = squashes[:, :, worst] / squashes[:, :, worst].max()
        ranges = ranges * (1 - blame * (1.02 - _SQUASH_TOGETHER / totals[worst]))
    return ranges * (_SQUASH_TOGETHER / totals[worst])


def _contacts(body: Body) -> Steps[Contacts]:
    vertices, triangles, pairs = body.vertices, body.triangles[:0], []
    if 0 < len(body.triangles) <= _COARSE:
        triangles = weld(vertices)[body.triangles]
        triangles = triangles[np.linalg.norm(area_vectors(vertices, triangles), axis=1) > 1e-10]
        corners, used = triangles.tolist(), np.unique(triangles).tolist()
        tree = BVHTree.FromPolygons(vertices.tolist(), corners, all_triangles=True)
        for some in slices(len(used), 500):
            yield None
            for vertex in used[some]:
                hits = tree.find_nearest_range(vertices[vertex], _TOUCH)
                pairs += [(vertex, hit[2]) for hit in hits if vertex not in corners[hit[2]]]
    touching, touched = np.array(pairs, int).reshape(-1, 2).T
    normals = area_vectors(vertices, triangles[touched])
    arms = vertices[triangles[touched]] - vertices[touching, None]
    spans = np.cross(np.roll(arms, -1, axis=1), np.roll(arms, -2, axis=1))
    shares = np.einsum("ncx,nx->nc", spans, normals)
    shares /= shares.sum(axis=1, keepdims=True)

    # A vertex on the open edge of a surface could also part from it sideways.
    sides = np.sort(np.stack([np.roll(triangles, -1, 1), np.roll(triangles, -2, 1)], 2), axis=2)
    _, which, counts = np.unique(
        sides @ (len(vertices), 1), return_inverse=True, return_counts=True
    )
    is_open = counts[which].reshape(-1, 3) == 1
    rows, side = np.nonzero(is_open[touched] & (abs(shares) < 1e-3))
    along = np.diff(vertices[sides[touched[rows], side]], axis=1)[:, 0]
    directions = np.vstack([normals, np.cross(along, normals[rows])])
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    rows = np.append(np.arange(len(touched)), rows)
    return Contacts(touching[rows], triangles[touched[rows]], shares[rows], directions)
