"""Many placements of assets in a scan, as one record of arrays. Letters: B placements."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

_SAME_PLACE = 0.3
_SAME_TURN = 1 + 2 * np.cos(np.radians(25))  # the trace of a rotation by that angle


class Poses(NamedTuple):
    """A point `a` in an asset's box lies at `rotation @ (scale * a) + shift` in the scan."""

    assets: np.ndarray
    """(B,) positions in the catalogue."""
    blinds: np.ndarray
    """(B,) which guess at the hidden space each one makes."""
    rotations: np.ndarray
    """(B, 3, 3) float32, like all that follow."""
    shifts: np.ndarray
    scales: np.ndarray
    costs: np.ndarray
    """(B,) mean squared distances from the scan to the asset, plus from its seen part back."""
    hidden: np.ndarray
    """(B,) the share of the asset that the scan could not see."""

    def take(self, which: np.ndarray | slice) -> "Poses":
        return Poses(*(field[which] for field in self))

    def place(self, points: np.ndarray) -> np.ndarray:
        """(B, N, 3) in the scan, for (B, N, 3) points in the assets' boxes."""
        linear = self.rotations * self.scales[:, None]
        return points @ linear.swapaxes(1, 2) + self.shifts[:, None]

    @property
    def distortions(self) -> np.ndarray:
        """(B,) how far the three scales are from equal."""
        return 3 * np.log(self.scales).var(axis=1)


def poses_of(
    assets: np.ndarray,
    blinds: np.ndarray,
    rotations: np.ndarray,
    shifts: np.ndarray,
    scales: np.ndarray,
) -> Poses:
    """Unscored poses. The arguments may have any leading dimensions that broadcast together."""
    size = np.broadcast_shapes(
        assets.shape, blinds.shape, rotations.shape[:-2], shifts.shape[:-1], scales.shape[:-1]
    )

    def flat(values: np.ndarray, dtype: type, *tail: int) -> np.ndarray:
        return np.array(np.broadcast_to(values, size + tail), dtype, order="C").reshape(-1, *tail)

    unscored = np.zeros(())
    return Poses(
        flat(assets, np.int64),
        flat(blinds, np.int64),
        flat(rotations, np.float32, 3, 3),
        flat(shifts, np.float32, 3),
        flat(scales, np.float32, 3),
        flat(unscored, np.float32),
        flat(unscored, np.float32),
    )


def joined(several: Iterable[Poses]) -> Poses:
    return Poses(*map(np.concatenate, zip(*several, strict=True)))


def distinct(poses: Poses, count: int, mirrors: np.ndarray) -> np.ndarray:
    """The first `count` positions that do not repeat an earlier asset, place and rotation.

    `mirrors` (A, 3) tell which half turns leave an asset as it was.
    """
    half_turns = mirrors[:, [1, 2, 0]] & mirrors[:, [2, 0, 1]]
    left = np.ones(len(poses.assets), bool)
    chosen: list[int] = []
    while len(chosen) < count and left.any():
        first = int(left.argmax())
        chosen.append(first)
        alike = np.flatnonzero(poses.assets == poses.assets[first])
        gaps = np.linalg.norm(poses.shifts[alike] - poses.shifts[first], axis=1)
        alike = alike[gaps < _SAME_PLACE]
        cosines = (poses.rotations[alike] * poses.rotations[first]).sum(axis=1)
        traces = cosines.sum(axis=1, keepdims=True)
        turned = np.where(half_turns[poses.assets[first]], 2 * cosines - traces, traces)
        left[alike[np.maximum(traces[:, 0], turned.max(axis=1)) > _SAME_TURN]] = False
        left[first] = False
    return np.array(chosen, np.intp)
