"""How a scan is to be matched, and what was found. Letters: V vertices."""

from dataclasses import dataclass

import numpy as np

from .errors import InputError
from .lattice import Lattice
from .results import POOR_FIT
from .shape import Shape

MAX_CANDIDATES = 12
MAX_FLEXIBILITY = 3.0


@dataclass(frozen=True)
class MatchOptions:
    count: int = 3
    """How many candidates to return, each another asset."""
    flexibility: float = 1.0
    """How far an asset may deform. At 0 it is only moved, turned and scaled as a whole."""
    up: tuple[float, ...] | None = None
    """The way up in the scan, to keep assets upright. Without it they may lie any way."""
    remove_room: bool = True
    """Whether to look for a floor and walls, leave them out, and stand the asset on the floor."""

    def __post_init__(self) -> None:
        if not 1 <= self.count <= MAX_CANDIDATES:
            raise InputError(f"Ask for 1 to {MAX_CANDIDATES} candidates, not {self.count}.")
        if not 0 <= self.flexibility <= MAX_FLEXIBILITY:
            raise InputError(
                f"Choose a flexibility from 0 to {MAX_FLEXIBILITY:g}, not {self.flexibility}."
            )
        if self.up is not None and not (len(self.up) == 3 and 0 < np.abs(self.up).max() < np.inf):
            raise InputError(f"Give the way up as a direction, such as 0 0 1, not {self.up}.")


@dataclass(frozen=True, eq=False)
class Match:
    """One asset, put in the scan's place and fitted to it."""

    asset: Shape
    """As the library holds it: undeformed, in its own coordinates, with its source."""
    transform: np.ndarray
    """(4, 4) a rotation, one scale and a shift, from the asset's coordinates to the scan's."""
    lattice: Lattice
    """The deformation, in the asset's coordinates. It comes before `transform`."""
    score: float
    """From 1 to 0. Below POOR_FIT the asset does not explain the scan."""
    distance: float
    """The root mean square distance from the scan to the fitted asset, in the scan's units."""
    on_floor: bool
    """Whether it was stood on a floor that was found in the scan."""

    def deformed(self, points: np.ndarray) -> np.ndarray:
        """(V, 3) any points of the asset, fitted but still in its coordinates: a shape key."""
        return points + self.lattice.displacements(points)

    def placed(self, points: np.ndarray) -> np.ndarray:
        """(V, 3) any points of the asset, fitted and in the scan's coordinates."""
        return self.deformed(points) @ self.transform[:3, :3].T + self.transform[:3, 3]

    @property
    def fitted(self) -> Shape:
        """The asset with its own faces, fitted and in the scan's coordinates."""
        return Shape(**{**vars(self.asset), "vertices": self.placed(self.asset.vertices)})


@dataclass(frozen=True, eq=False)
class Matches:
    candidates: tuple[Match, ...]
    """At least one, the best first."""
    removed: float
    """The share of the scan that was left out as floor and walls."""

    @property
    def best(self) -> Match:
        return self.candidates[0]

    @property
    def poor_fit(self) -> bool:
        """Whether the scan is unlike every asset."""
        return self.best.score < POOR_FIT
