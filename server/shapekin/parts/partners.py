"""Pairing tagged patches, and turning examples so that the pairs come close.

Letters: K examples, R rotations, M patches of each, and of the target. M is at most 1,024.
"""

import numpy as np
from numba import njit

_FAR = 0x7F000000  # the bits of a huge float32
_SQUARINGS = 16


@njit(nogil=True, cache=True)
def pull(
    moved: np.ndarray, target: np.ndarray, penalties: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The cheapest partners, both ways: (K, R, M, 4) their sum and count, and (K, R) mean costs.

    `moved` is (K, R, M, 3), `target` (3, M), and `penalties` (K, M, M) are added to the pairs.
    """
    examples, turns, count, _ = moved.shape
    pulls = np.empty((examples, turns, count, 4), np.float32)
    costs = np.empty((examples, turns), np.float32)
    for k in range(examples):
        for r in range(turns):
            costs[k, r] = _pair(moved[k, r], target, penalties[k], pulls[k, r])
    return pulls, costs


@njit(nogil=True, cache=True, fastmath=True)
def settle(
    points: np.ndarray, target: np.ndarray, penalties: np.ndarray, turns: np.ndarray, steps: int
) -> np.ndarray:
    """Rigid steps of (K, M, 3) points, which change the (R, 3, 3) turns. Gives (K, R) costs.

    All examples share a turn, and each has its own shift. A mirrored turn stays mirrored.
    """
    examples, count, _ = points.shape
    costs = np.empty((examples, len(turns)), np.float32)
    moved, pulls = np.empty((count, 3), np.float32), np.empty((count, 4), np.float32)
    for r in range(len(turns)):
        turn, goals, centres = turns[r], np.zeros((examples, 3)), np.zeros((examples, 3))
        handedness = 1.0 if _determinant(turn) > 0 else -1.0
        for _ in range(steps):
            covariance = np.zeros((3, 3))
            for k in range(examples):
                for a in range(3):
                    x, y, z = turn[a, 0], turn[a, 1], turn[a, 2]
                    shift = goals[k, a] - x * centres[k, 0] - y * centres[k, 1] - z * centres[k, 2]
                    for i in range(count):
                        own = points[k, i, 0] * x + points[k, i, 1] * y + points[k, i, 2] * z
                        moved[i, a] = own + shift
                costs[k, r] = _pair(moved, target, penalties[k], pulls)
                for a in range(3):
                    goal = centre = 0.0
                    for i in range(count):
                        goal += pulls[i, a]
                        centre += pulls[i, 3] * points[k, i, a]
                    goals[k, a], centres[k, a] = goal / (2 * count), centre / (2 * count)
                for a in range(3):
                    for b in range(3):
                        moment = np.float32(0)
                        for i in range(count):
                            moment += pulls[i, a] * points[k, i, b]
                        centred = moment - 2 * count * goals[k, a] * centres[k, b]
                        covariance[a, b] += handedness * centred
            _set_nearest_rotation(turn, covariance, handedness)
    return costs


@njit(fastmath=True)
def _pair(moved: np.ndarray, target: np.ndarray, penalties: np.ndarray, pulls: np.ndarray) -> float:
    """Fills the (M, 4) pulls of one example, and gives its cost.

    Costs order like their bits. With the index in the lowest bits, one integer minimum finds both,
    and vectorises.
    """
    count, cost = len(moved), 0.0
    row, columns = np.empty(count, np.float32), np.empty(count, np.float32)
    row_bits, column_bits = row.view(np.int32), columns.view(np.int32)
    xs, ys, zs = target[0], target[1], target[2]
    column_bits[:] = _FAR
    for i in range(count):
        x, y, z = moved[i, 0], moved[i, 1], moved[i, 2]
        for j in range(count):
            dx, dy, dz = xs[j] - x, ys[j] - y, zs[j] - z
            row[j] = dx * dx + dy * dy + dz * dz + penalties[i, j]
        best = np.int32(_FAR)
        for j in range(count):
            key = np.int32(row_bits[j] & np.int32(-1024))
            best = min(best, np.int32(key | np.int32(j)))
            column_bits[j] = min(column_bits[j], np.int32(key | np.int32(i)))
        j = int(best & 1023)
        cost += row[j]
        for axis in range(3):
            pulls[i, axis] = target[axis, j]
        pulls[i, 3] = 1
    for j in range(count):
        i = column_bits[j] & 1023
        cost += columns[j]
        for axis in range(3):
            pulls[i, axis] += target[axis, j]
        pulls[i, 3] += 1
    return cost / count


@njit
def _determinant(matrix: np.ndarray) -> float:
    total = 0.0
    for a in range(3):
        minor = matrix[1, a - 2] * matrix[2, a - 1] - matrix[1, a - 1] * matrix[2, a - 2]
        total += matrix[0, a] * minor
    return total


@njit(fastmath=True)
def _set_nearest_rotation(out: np.ndarray, matrix: np.ndarray, sign: float) -> None:
    """Horn's method, with no SVD: the quaternion is a 4 by 4 matrix's leading eigenvector."""
    trace, lift = matrix[0, 0] + matrix[1, 1] + matrix[2, 2], 1e-30
    power, square = np.empty((4, 4)), np.empty((4, 4))  # quaternions are x, y, z, w
    for a in range(3):
        power[a, 3] = power[3, a] = matrix[a - 1, a - 2] - matrix[a - 2, a - 1]
        for b in range(3):
            power[a, b] = matrix[a, b] + matrix[b, a] - trace * (a == b)
            lift += abs(matrix[a, b])
    power[3, 3] = trace
    for a in range(4):
        power[a, a] += lift  # so that no eigenvalue is negative
    for _ in range(_SQUARINGS):
        scale = (power[0, 0] + power[1, 1] + power[2, 2] + power[3, 3]) ** -2
        for a in range(4):
            for b in range(4):
                total = 0.0
                for c in range(4):
                    total += power[a, c] * power[c, b]
                square[a, b] = total * scale
        power, square = square, power
    longest = 3
    for a in range(3):
        longest = a if power[a, a] > power[longest, longest] else longest
    v, w = power[longest, :3], power[longest, 3]
    along = v[0] * v[0] + v[1] * v[1] + v[2] * v[2]
    scale = sign / (along + w * w)
    for a in range(3):
        out[a, a] = scale * (2 * v[a] * v[a] + w * w - along)
        out[a - 1, a - 2] = 2 * scale * (v[a - 1] * v[a - 2] + w * v[a])
        out[a - 2, a - 1] = 2 * scale * (v[a - 1] * v[a - 2] - w * v[a])
