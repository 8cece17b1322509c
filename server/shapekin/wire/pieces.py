"""The objects that a shape's parts become in an exported file: their names and their pivots.

It is here, with numpy alone, so that Blender and the command line write the same ones.
Letters: V vertices, T triangles.
"""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from .shape import UNKNOWN

UNLABELLED = "unlabelled"

OUT_OF_ROUND = 1.12
"""The greatest over the least width. An octagon has 1.08, and a hexagon 1.15."""
_WIDEST_WHEEL = 1.5
"""Along the axle, in diameters."""
_MOST_PIECES = 64
_ENOUGH_TRIANGLES = 3000
_ANGLES = np.arange(48) * (2 * np.pi / 48)
RING = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)])
"""(2, 48) directions in a plane, along which an outline's widths are measured."""


class Wheel(NamedTuple):
    """Anything that is round about an axle, and not much longer than it is wide."""

    centre: np.ndarray
    axle: np.ndarray
    box: np.ndarray
    """(2, 3) its lowest and highest coordinates."""


class Piece(NamedTuple):
    triangles: np.ndarray
    """Positions in the triangles that were given."""
    area: float
    wheel: Wheel | None


class Node(NamedTuple):
    name: str
    part: int
    triangles: np.ndarray
    pivot: np.ndarray
    is_wheel: bool


def nodes_of(
    vertices: np.ndarray,
    triangles: np.ndarray,
    parts: np.ndarray,
    names: Sequence[str],
    every_piece: bool = False,
    objects: np.ndarray | int = 0,
) -> list[Node]:
    """A node for each of the (T,) parts, the largest first. Wheels come singly, as wheel_1 and on.

    A wheel's pivot is the middle of its axle, and any other part's is where it meets the largest.
    Vertices of different (V,) `objects` don't count as joined, even where they meet.
    """
    welded = weld(vertices, objects)[triangles]
    areas = np.linalg.norm(area_vectors(vertices, triangles), axis=1)
    order = [part for part in np.argsort(-np.bincount(parts + 1, areas)) - 1 if part in parts]
    main = box_of(vertices, triangles[parts == order[0]])
    taken, nodes = set(names), []
    for part in order:
        own = np.flatnonzero(parts == part)
        faces = welded[own]
        pieces = pieces_of(vertices, faces)
        pieces = pieces if every_piece else _in_wheels(pieces, vertices, faces)
        stem = names[part] if part != UNKNOWN else _free(UNLABELLED, taken)
        pivots = [
            wheel.centre if wheel else _joint(box_of(vertices, faces[rows]), main)
            for rows, _, wheel in pieces
        ]
        # Front to back and then side to side, with no regard to rounding errors.
        places = np.floor(np.array(pivots) * (50 / (np.ptp(main, axis=0).max() or 1)) + 0.382)
        for number, index in enumerate(np.lexsort(places.T[[2, 0, 1]]), 1):
            name = _free(f"{stem}_{number}", taken) if pieces[1:] else stem
            rows, _, wheel = pieces[index]
            nodes.append(Node(name, int(part), own[rows], pivots[index], wheel is not None))
    return nodes


def weld(vertices: np.ndarray, objects: np.ndarray | int = 0) -> np.ndarray:
    """(V,) for each vertex, one that lies at the same place, in the same one of (V,) objects."""
    columns = vertices.T - vertices.T.min(axis=1, keepdims=True)
    # The odd offset keeps round coordinates away from the edges of the bins.
    x, y, z = (columns * (1e5 / (columns.max() or 1)) + 0.382).astype(np.int64)
    keys = np.asarray(objects, np.int64) % 4096 << 51 | x << 34 | y << 17 | z
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    return firsts[groups]


def pieces_of(vertices: np.ndarray, welded: np.ndarray) -> list[Piece]:
    """The loose pieces of (T, 3) welded triangles, largest first. A tyre takes in its hub."""
    shells = shells_of(welded, len(vertices))
    areas = np.linalg.norm(area_vectors(vertices, welded), axis=1)
    sizes, order = np.bincount(shells, areas), np.argsort(shells, kind="stable")
    starts = np.searchsorted(shells[order], np.arange(len(sizes)))
    corners = vertices[welded[order].ravel()]
    lows, highs = (each.reduceat(corners, 3 * starts) for each in (np.minimum, np.maximum))
    spans = (highs - lows).max(axis=1)

    largest = np.argsort(-sizes)[:_MOST_PIECES]
    wheels = {shell: wheel_of(vertices, welded[shells == shell]) for shell in largest}
    # Wheels choose first, so that a stray bit of an arch can't take one in.
    is_round = np.isin(range(len(sizes)), [shell for shell in wheels if wheels[shell]])
    middles, owners = (lows + highs) / 2, np.full(len(sizes), -1)
    cores: list[int] = []
    for core in np.lexsort((-np.where(is_round, sizes, spans), ~is_round)):
        if owners[core] < 0 and len(cores) < _MOST_PIECES:
            gaps = abs(middles - middles.clip(lows[core], highs[core])).max(axis=1)
            reaches = spans[core] * np.where(spans < 0.6 * spans[core], 0.25, 0.05)
            owners[(owners < 0) & (gaps <= reaches) & (spans <= 1.5 * spans[core])] = len(cores)
            cores.append(core)
    crumbs = np.flatnonzero(owners < 0)
    owners[crumbs] = np.linalg.norm(middles[crumbs, None] - middles[cores], axis=2).argmin(axis=1)

    pieces = []
    for number, core in enumerate(cores):
        rows = np.flatnonzero(owners[shells] == number)
        # A wheel whose faces were never joined is round only as a whole.
        wheel = wheels.get(core) if 3 * sizes[core] > areas[rows].sum() else None
        wheel = wheel or wheel_of(vertices, welded[rows]) or wheels.get(core)
        pieces.append(Piece(rows, float(areas[rows].sum()), wheel))
    return sorted(pieces, key=lambda piece: -piece.area)


def area_vectors(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """(T, 3) each triangle's normal times its area."""
    a, b, c = (vertices.take(corner, 0) for corner in triangles.T)
    return np.cross(b - a, c - a) / 2


def box_of(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """(2, 3) the lowest and highest coordinates of these triangles."""
    columns = [column.take(triangles) for column in vertices.T]
    return np.array([[each.min() for each in columns], [each.max() for each in columns]])


def shells_of(triangles: np.ndarray, vertex_count: int) -> np.ndarray:
    """(T,) numbers from 0 without gaps, the same for triangles that hang together."""
    roots = np.arange(vertex_count)
    first, second = triangles[:, :2].ravel(), triangles[:, 1:].ravel()
    while len(first):
        roots[np.maximum(first, second)] = np.minimum(first, second)
        while not np.array_equal(jumped := roots[roots], roots):
            roots = jumped
        first, second = roots[first], roots[second]
        apart = first != second
        first, second = first[apart], second[apart]
    shells = roots[triangles[:, 0]]
    return (np.cumsum(np.bincount(shells) > 0) - 1)[shells]


def wheel_of(vertices: np.ndarray, triangles: np.ndarray) -> Wheel | None:
    """The wheel that (T, 3) triangles make, if they are round."""
    some = triangles
    if len(triangles) > _ENOUGH_TRIANGLES:
        some = triangles[np.random.default_rng(0).integers(len(triangles), size=_ENOUGH_TRIANGLES)]
    corners, areas = vertices[some], np.linalg.norm(area_vectors(vertices, some), axis=1) + 1e-30
    # The three middles of a triangle's sides carry its exact second moments.
    sides = ((corners + np.roll(corners, 1, axis=1)) / 2).reshape(-1, 3)
    principal = np.linalg.eigh(np.cov(sides.T, aweights=areas.repeat(3), bias=True))[1].T
    points = vertices[np.unique(some)]
    best, least = None, OUT_OF_ROUND
    for frame in (np.eye(3), principal):
        local = points @ frame.T
        for axis in range(3):
            along, across = local[:, axis], [(axis + 1) % 3, (axis + 2) % 3]
            reaches = (local[:, across] @ RING).max(axis=0)
            widths = reaches + np.roll(reaches, len(reaches) // 2)
            if widths.max() < least * widths.min() and np.ptp(along) < _WIDEST_WHEEL * widths.max():
                least = widths.max() / widths.min()
                # Steiner's point of the outline, which is also right for an odd number of sides.
                centre = 2 * (RING * reaches).mean(axis=1) @ frame[across]
                centre += (along.min() + along.max()) / 2 * frame[axis]
                best = Wheel(centre, frame[axis], box_of(vertices, triangles))
    return best


def _in_wheels(pieces: list[Piece], vertices: np.ndarray, triangles: np.ndarray) -> list[Piece]:
    """A part that is mostly wheels stays in wheels. Its other pieces join the nearest."""
    area = sum(piece.area for piece in pieces)
    wheels = [piece for piece in pieces if piece.wheel and piece.area > pieces[0].area / 20]
    if 2 * sum(piece.area for piece in wheels) <= area:
        return [Piece(np.arange(len(triangles)), area, None)]
    centres = np.array([piece.wheel.centre for piece in wheels if piece.wheel])
    owners = np.empty(len(triangles), int)
    for piece in pieces:
        middle = box_of(vertices, triangles[piece.triangles]).mean(axis=0)
        owners[piece.triangles] = np.linalg.norm(centres - middle, axis=1).argmin()
    kept = [each._replace(triangles=np.flatnonzero(owners == n)) for n, each in enumerate(wheels)]
    return [piece for piece in kept if len(piece.triangles)]


def _joint(box: np.ndarray, main: np.ndarray) -> np.ndarray:
    """The middle of what the two boxes share, or of the first one's side that faces the other."""
    return main.clip(*box).mean(axis=0)


def _free(name: str, taken: set[str]) -> str:
    name = next(each for n in count() if (each := name + "_" * n) not in taken)
    taken.add(name)
    return name
