"""The way from a caller's coordinates to normalised ones, and back."""

from dataclasses import dataclass, field

import numpy as np

from ..wire.errors import InputError


@dataclass(frozen=True, eq=False)
class Frame:
    centre: np.ndarray
    """(3,) in the caller's coordinates."""
    scale: float
    rotation: np.ndarray = field(default_factory=lambda: np.eye(3))
    """(3, 3) from the caller's axes to the normalised ones, for column vectors."""

    def inward(self, points: np.ndarray) -> np.ndarray:
        return (points - self.centre) @ (self.rotation.T / self.scale)

    def outward(self, points: np.ndarray) -> np.ndarray:
        return points @ (self.rotation * self.scale) + self.centre

    def outward_matrix(self) -> np.ndarray:
        """(4, 4) `outward` for homogeneous column vectors."""
        matrix = np.eye(4)
        matrix[:3, :3] = self.rotation.T * self.scale
        matrix[:3, 3] = self.centre
        return matrix


def frame_of(
    points: np.ndarray, rotation: np.ndarray | None = None, source: str = "The shape"
) -> Frame:
    """The frame that centres (N, 3) points on their mean, turns them, and fills [-1, 1]³."""
    rotation = np.eye(3) if rotation is None else rotation
    centre = points.mean(axis=0, dtype=np.float64)
    scale = float(np.abs((points - centre) @ rotation.T).max())
    if not (np.ptp(points, axis=0).any() and np.isfinite(scale)):
        raise InputError(f"{source} has no measurable size. Check its points and its scale.")
    return Frame(centre, scale, rotation)
