"""What a library answers, the same from Python and over the socket.

Letters: V vertices, P elements (polygons, or points of a cloud), L parts, M points of a prototype,
D basis dimensions.
"""

from dataclasses import dataclass

import numpy as np

from .shape import Labels

POOR_FIT = 0.5


@dataclass(frozen=True)
class Progress:
    stage: str
    done: int
    total: int


@dataclass(frozen=True)
class ExampleInfo:
    source: str
    parts: tuple[str, ...]


@dataclass(frozen=True)
class LibraryInfo:
    name: str
    format_version: int
    members: int
    prototypes: int
    """0 for a library that has examples but was never trained."""
    dimensions: int
    parts: tuple[str, ...]
    examples: tuple[ExampleInfo, ...]
    assets: tuple[str, ...] = ()
    """The sources of the assets that were added for matching, without training."""
    matcher: bool = False
    """Whether it holds ShapeMatcher's trained networks."""


@dataclass(frozen=True, eq=False)
class Prototype:
    """One linear shape model, in the library's frame: `points + coefficients · basis`."""

    points: np.ndarray
    """(M, 3)."""
    basis: np.ndarray
    """(D, M, 3) displacement for one unit of each coefficient."""
    percentiles: np.ndarray
    """(3, D) the 5th, 50th and 95th percentile of its members' coefficients."""
    members: int
    labels: Labels | None
    """A part for each of the M points, once the library has been taught."""


@dataclass(frozen=True, eq=False)
class Reconstruction:
    prototype: int
    coefficients: np.ndarray
    """(D,)."""
    transform: np.ndarray
    """(4, 4) affine map from the library's frame to the caller's, for column vectors."""
    points: np.ndarray
    """(M, 3) in the caller's frame: the transformed linear model plus a smooth residual warp."""
    error: float
    """Chamfer distance to a fresh sample of the shape, scaled into [-1, 1]³."""
    fit: float
    """From 1 (as good as the members) to 0. Below POOR_FIT the shape resembles no prototype."""

    @property
    def poor_fit(self) -> bool:
        return self.fit < POOR_FIT


@dataclass(frozen=True, eq=False)
class Sliders:
    """A prototype's basis carried onto the caller's own vertices. All zeros is the shape as is."""

    prototype: int
    displacements: np.ndarray
    """(D, V, 3) float32, in the caller's frame, for one unit of each slider."""
    ranges: np.ndarray
    """(D, 2) lowest and highest value that stay within the members' range."""
    axes: np.ndarray
    """(3, 3) the library's axes, as rows, in the caller's frame."""
    stretches: np.ndarray
    """(3, 2) the least and greatest factor along each of them, by the members' proportions."""
    fit: float
    """From 1 to 0. Below POOR_FIT the shape resembles no prototype."""


@dataclass(frozen=True, eq=False)
class Spots:
    """Small pieces of the polygons that hold more than one part. They show where borders run."""

    points: np.ndarray
    """(N, 3) float64, in the caller's frame."""
    polygons: np.ndarray
    """(N,) int32."""
    parts: np.ndarray
    """(N,) int32 positions in the labels' names."""
    areas: np.ndarray
    """(N,) float32, in any one unit."""


@dataclass(frozen=True, eq=False)
class Segmentation:
    labels: Labels
    """A part for every element. These are the authority; the weights follow them."""
    weights: np.ndarray
    """(V, L) float32, in the order of `labels.names`. Each row sums to one."""
    confidence: float
    """From 0 to 1: the share of the surface that is expected to be right."""
    straddling: np.ndarray
    """Indices of the polygons that lie across two parts."""
    prototype: int | None
    """The nearest prototype, if the library is trained."""
    fit: float
    """From 1 to 0. Below POOR_FIT the shape is unlike anything in the library."""
    spots: Spots | None = None

    @property
    def poor_fit(self) -> bool:
        return self.fit < POOR_FIT


@dataclass(frozen=True, eq=False)
class Canonical:
    transform: np.ndarray
    """(4, 4) rigid map from the caller's frame to the library's pose, for column vectors.

    It takes the shape's centre to the origin, keeps its size, and never mirrors it.
    """
    fit: float
    """From 1 to 0. Below POOR_FIT the shape is unlike the members, and its pose is a guess."""

    @property
    def poor_fit(self) -> bool:
        return self.fit < POOR_FIT


@dataclass(frozen=True, eq=False)
class Member:
    """A shape that the library was trained on, as its prototype reconstructs it."""

    source: str
    prototype: int
    coefficients: np.ndarray
    """(D,)."""
    error: float
    fit: float
