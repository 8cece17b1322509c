"""Thousands of small registrations between a scan and assets, on their distance fields.

Each is Gauss-Newton over rotation, shift and a scale for each axis. Scan points are drawn to the
asset, and the asset's points to the scan unless they are hidden. All distances are in the scan's
units, so that nothing is gained by shrinking either side.
"""

from typing import Any

import numpy as np
from numba import njit

from .blinds import PIXEL, PIXELS, PLANES, VIEW_MERCY
from .fields import STEP
from .sketches import FIELD_MARGIN

_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_PIECE: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}
_piece = njit(forceinline=True, **_PIECE)

_f = np.float32
_OUTLIER = _f(0.3)  # distances count for less and less beyond this
_DAMPING = _f(0.004)
_LOCKED = _f(1e3)
_UNKNOWNS = 9

Vector = tuple[Any, Any, Any]


@njit(nogil=True, cache=True, **_OPTIONS)
def register(
    start: int,
    stop: int,
    poses: Any,
    assets: tuple[np.ndarray, np.ndarray, np.ndarray],
    scan: tuple[np.ndarray, np.ndarray, np.ndarray],
    blinds: Any,
    hiding: np.ndarray,
    room: tuple[np.ndarray, np.ndarray],
    up: np.ndarray,
    stiffness: float,
    count: int,
    steps: int,
) -> None:
    """Improve `poses[start:stop]` in place, on `count` points of each side, and score them.

    `assets` are points, halves and fields. `scan` is points, reach and field. `room` is walls and
    bands. `hiding` is a table of handicaps over the hidden share. Poses turn only about `up`,
    unless it is zero. `stiffness` resists unequal scales. At the end each pose that does not guess
    at a view takes the crop that suits it best.
    """
    points, halves, fields = assets
    scan_points, scan_reach, scan_field = scan
    planes, view_axes, view_depths, handicaps = blinds
    sums, counts = np.empty(PLANES, _f), np.empty(PLANES, _f)
    walls, bands = room
    rows = np.empty((_UNKNOWNS + 1, 2 * count), _f)
    system = np.empty((_UNKNOWNS, _UNKNOWNS + 1), _f)
    scan_grid = _grid((scan_reach[0], scan_reach[1], scan_reach[2]), _f(0), len(scan_field))
    for pose in range(start, stop):
        asset, blind = poses.assets[pose], poses.blinds[pose]
        rotation, shift, scale = poses.rotations[pose], poses.shifts[pose], poses.scales[pose]
        own, field = points[asset], fields[asset]
        grid = _grid(_row(halves, asset), _f(FIELD_MARGIN), len(field))
        for step in range(steps + 1):
            r0, r1, r2 = _row(rotation, 0), _row(rotation, 1), _row(rotation, 2)
            t, s = (shift[0], shift[1], shift[2]), (scale[0], scale[1], scale[2])
            inverse = (_f(1) / s[0], _f(1) / s[1], _f(1) / s[2])
            forward = backward = _f(0)
            for i in range(count):
                y = _mix(r0, r1, r2, _minus(_row(scan_points, i), t))
                distance, slope = _look_up(field, grid, _times(y, inverse))
                stretched = _times(slope, inverse)
                unit = np.sqrt(
                    (_dot(slope, slope) + _f(1e-6))
                    / (_dot(stretched, stretched) + _f(1e-6) * inverse[0] * inverse[1])
                )
                forward += _add_row(rows, i, y, _scaled(stretched, -unit), distance * unit)
            used, choosing = count, step == steps and blind < PLANES
            if choosing:
                sums[:], counts[:] = 0, 0
            for i in range(count):
                y = _times(_row(own, i), s)
                x = (_dot(r0, y) + t[0], _dot(r1, y) + t[1], _dot(r2, y) + t[2])
                if blind < PLANES:
                    seen = choosing or _beyond(planes, blind, x) <= 0
                else:
                    seen = _in_view(view_axes, view_depths, blind - PLANES, x)
                for wall in range(len(walls)):
                    seen &= abs(_dot(_row(walls, wall), x) + walls[wall, 3]) >= bands[wall]
                if seen:
                    distance, slope = _look_up(scan_field, scan_grid, x)
                    cost = _add_row(rows, used, y, _mix(r0, r1, r2, slope), distance)
                    backward += cost
                    used += 1
                    if choosing:
                        for plane in range(PLANES):
                            shown = _f(_beyond(planes, plane, x) <= 0)
                            sums[plane] += shown * cost
                            counts[plane] += shown
            if choosing:
                best, chosen = _f(1e30), 0
                for plane in range(PLANES):
                    share = _f(1) - counts[plane] / _f(max(used - count, 1))
                    merit = forward / _f(count) + sums[plane] / max(counts[plane], _f(1))
                    if plane:
                        merit *= handicaps[plane] * hiding[int(share * _f(len(hiding) - 1))]
                    if merit < best:
                        best, chosen = merit, plane
                poses.blinds[pose], backward = chosen, sums[chosen]
                used = count + int(counts[chosen])
            if step == steps:
                judged = max(used - count, 1) if blind < PLANES else VIEW_MERCY * count
                poses.costs[pose] = forward / count + backward / judged
                poses.hidden[pose] = 2 - used / count
            else:
                _fill_system(system, rows, used, _f(1 / count))
                _restrain(system, scale, _mix(r0, r1, r2, (up[0], up[1], up[2])), _f(stiffness))
                _solve(system)
                _move(rotation, shift, scale, system)


@_piece
def _grid(halves: Vector, margin: Any, size: int) -> tuple[Vector, Vector]:
    """A field's reach, and its nodes per unit of length."""
    reach, half = (halves[0] + margin, halves[1] + margin, halves[2] + margin), _f(size - 1.01) / 2
    return reach, (_f(half / reach[0]), _f(half / reach[1]), _f(half / reach[2]))


@_piece
def _look_up(field: np.ndarray, grid: tuple[Vector, Vector], place: Vector) -> tuple[Any, Vector]:
    """The distance and its gradient. Beyond the grid, the way to the grid is added."""
    reach, density = grid
    inside = (
        min(max(place[0], -reach[0]), reach[0]),
        min(max(place[1], -reach[1]), reach[1]),
        min(max(place[2], -reach[2]), reach[2]),
    )
    x, y, z = _times((inside[0] + reach[0], inside[1] + reach[1], inside[2] + reach[2]), density)
    last = np.uint32(len(field) - 2)  # also keeps a pose that has gone astray inside the array
    i, j, k = min(np.uint32(x), last), min(np.uint32(y), last), min(np.uint32(z), last)
    x, y, z, one = x - _f(i), y - _f(j), z - _f(k), np.uint32(1)
    a, az = _between(field[i, j, k], field[i, j, k + one], z)
    b, bz = _between(field[i, j + one, k], field[i, j + one, k + one], z)
    c, cz = _between(field[i + one, j, k], field[i + one, j, k + one], z)
    d, dz = _between(field[i + one, j + one, k], field[i + one, j + one, k + one], z)
    (low, low_y), (high, high_y) = _between(a, b, y), _between(c, d, y)
    value, along_x = _between(low, high, x)
    along_z = _between(_between(az, bz, y)[0], _between(cz, dz, y)[0], x)[0]
    slope = _scaled(_times((along_x, _between(low_y, high_y, x)[0], along_z), density), _f(STEP))
    back = _minus(inside, place)
    beyond = np.sqrt(_dot(back, back))
    if beyond > 0:
        slope = _scaled(_minus(slope, _scaled(back, _f(1) / beyond)), _f(0.55))
    return value * _f(STEP) + beyond, slope


@_piece
def _add_row(rows: np.ndarray, at: int, y: Vector, slope: Vector, distance: Any) -> Any:
    """Write how the distance at `y` changes with each unknown. Returns its robust cost."""
    weight = _OUTLIER / (_OUTLIER + distance)
    root = np.sqrt(weight)
    m = _scaled(slope, root)
    rows[0, at] = y[1] * m[2] - y[2] * m[1]
    rows[1, at] = y[2] * m[0] - y[0] * m[2]
    rows[2, at] = y[0] * m[1] - y[1] * m[0]
    rows[3, at], rows[4, at], rows[5, at] = m
    rows[6, at], rows[7, at], rows[8, at] = _times(y, m)
    rows[9, at] = -distance * root
    return weight * distance * distance


@_piece
def _fill_system(system: np.ndarray, rows: np.ndarray, used: int, weight: Any) -> None:
    """The upper triangle of the normal equations, with the right-hand side as a last column."""
    for a in range(_UNKNOWNS):
        for b in range(a, _UNKNOWNS + 1):
            total = _f(0)
            for i in range(used):
                total += rows[a, i] * rows[b, i]
            system[a, b] = total * weight


@_piece
def _restrain(system: np.ndarray, scale: np.ndarray, up: Vector, stiffness: Any) -> None:
    logs = (np.log(scale[0]), np.log(scale[1]), np.log(scale[2]))
    mean = (logs[0] + logs[1] + logs[2]) / _f(3)
    for a in range(3):
        system[a, a] += _LOCKED * _dot(up, up)
        system[6 + a, 6 + a] += stiffness
        system[6 + a, _UNKNOWNS] -= stiffness * (logs[a] - mean)
        for b in range(a, 3):
            system[a, b] -= _LOCKED * up[a] * up[b]
            system[6 + a, 6 + b] -= stiffness / _f(3)
    for a in range(_UNKNOWNS):
        system[a, a] += _DAMPING


@_piece
def _solve(system: np.ndarray) -> None:
    """Symmetric elimination. The solution replaces the last column."""
    for a in range(_UNKNOWNS):
        for b in range(a + 1, _UNKNOWNS):
            factor = system[a, b] / system[a, a]
            for c in range(b, _UNKNOWNS + 1):
                system[b, c] -= factor * system[a, c]
    for a in range(_UNKNOWNS - 1, -1, -1):
        for b in range(a + 1, _UNKNOWNS):
            system[a, _UNKNOWNS] -= system[a, b] * system[b, _UNKNOWNS]
        system[a, _UNKNOWNS] /= system[a, a]


@_piece
def _move(rotation: np.ndarray, shift: np.ndarray, scale: np.ndarray, system: np.ndarray) -> None:
    half = _scaled((system[0, 9], system[1, 9], system[2, 9]), _f(0.5))
    factor = _f(2) / (_f(1) + _dot(half, half))
    for axis in range(3):
        row = _row(rotation, axis)
        shift[axis] += _dot(row, (system[3, 9], system[4, 9], system[5, 9]))
        scale[axis] *= _f(1) + min(max(system[6 + axis, 9], _f(-0.25)), _f(0.25))
        once = _cross(row, half)  # Cayley's form keeps the rotation exact without a sine
        twice = _cross(once, half)
        for column in range(3):
            rotation[axis, column] += factor * (once[column] + twice[column])


@_piece
def _beyond(planes: np.ndarray, plane: int, x: Vector) -> Any:
    return _dot((planes[0, plane], planes[1, plane], planes[2, plane]), x) + planes[3, plane]


@_piece
def _in_view(axes: np.ndarray, depths: np.ndarray, view: int, x: Vector) -> bool:
    right, up, away = _row(axes[view], 0), _row(axes[view], 1), _row(axes[view], 2)
    return _dot(away, x) <= depths[view, _pixel(_dot(right, x)), _pixel(_dot(up, x))]


@_piece
def _pixel(place: Any) -> Any:
    return min(np.uint32(max(place * _f(1 / PIXEL) + _f(PIXELS / 2), _f(0))), np.uint32(PIXELS - 1))


@_piece
def _between(low: Any, high: Any, share: Any) -> tuple[Any, Any]:
    rise = _f(high) - _f(low)
    return _f(low) + share * rise, rise


@_piece
def _row(matrix: np.ndarray, index: int) -> Vector:
    return matrix[index, 0], matrix[index, 1], matrix[index, 2]


@_piece
def _mix(a: Vector, b: Vector, c: Vector, shares: Vector) -> Vector:
    """The transpose of the matrix with these rows, times `shares`."""
    return (
        _dot((a[0], b[0], c[0]), shares),
        _dot((a[1], b[1], c[1]), shares),
        _dot((a[2], b[2], c[2]), shares),
    )


@_piece
def _dot(a: Vector, b: Vector) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@_piece
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@_piece
def _minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@_piece
def _times(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@_piece
def _scaled(a: Vector, factor: Any) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor
