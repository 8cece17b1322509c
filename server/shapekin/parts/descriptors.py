"""What each patch is like, in terms that ignore the shape's pose, scale and tessellation.

Letters: N patches, K landmarks. Lengths are in the shape's mean radius unless it says otherwise.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import dijkstra

from ..geometry.graphs import adjacency_of, link_matrix, sweep
from ..geometry.orientation import outline_of
from ..geometry.sampling import spread_order
from .borders import border_costs, spacing_of, spread
from .surface import FAR, Surface
from .tiles import Tiles, dots, norms, squared_gaps, unit

_LANDMARKS = 64
_CHART_LANDMARKS = 24
_BALLS = {"near": 0.25, "mid": 0.5, "far": 1.0}
_WHITENING = 0.25

LEAST_BRANCH = 0.006
"""A bump with less than this share of the area is no limb."""

# The traits by which patches of different shapes are matched, each with its usual deviation.
_KEYS = {
    "spot thickness": 0.5,
    "spot girth": 0.45,
    "spot openness": 0.1,
    "zone girth": 0.35,
    "zone flatness": 0.14,
    "zone width": 0.18,
    "girth rank": 0.3,
    "remoteness range": 0.24,
    "reach 0.5": 0.4,
    "near flatness": 0.17,
    "near width": 0.18,
    "mid flatness": 0.15,
    "mid width": 0.2,
    "mid mass": 0.34,
}


@dataclass(frozen=True, eq=False)
class Description:
    """All float32 but `order` and `links`."""

    points: np.ndarray
    """(N, 3) the patches' centres."""
    shares: np.ndarray
    """(N,) of the area."""
    order: np.ndarray
    """(N,) patches, so that every prefix covers the shape evenly."""
    links: np.ndarray
    """(E, 2) patches that touch."""
    evened: np.ndarray
    """(N, 3) the points with the shape's proportions partly evened out, for matching."""
    chart: np.ndarray
    """(N, 3 + K) coordinates in which limbs that merely lie close are far apart."""
    axes: np.ndarray
    """(2, 3, 3) rotations onto the axes that the shape itself proposes."""
    traits: np.ndarray
    """(F, N) numbers that no turn or mirror changes."""
    keys: np.ndarray
    """(N, 14) a few of the traits, scaled so that a usual squared distance is about one."""
    places: np.ndarray
    """(A, N, 3) points that belong to each patch, such as the middle of its region."""
    directions: np.ndarray
    """(B, N, 3) vectors. The first is the normal."""
    spreads: np.ndarray
    """(C, N, 9) second moments."""

    @cached_property
    def asymmetries(self) -> np.ndarray:
        """(3,) how poorly the best axis mirrors the shape: as it is given, and on its `axes`."""
        errors = []
        for frame in (np.eye(3), *self.axes):
            points = self.points @ frame.T
            mirrored = points[self.head(128)] * (1 - 2 * np.eye(3))[:, None]
            errors.append(squared_gaps(mirrored, points).min(axis=2).mean(axis=1).min())
        return np.array(errors)

    @property
    def is_square(self) -> bool:
        """Whether it seems to have been set along the axes on purpose."""
        on_axes = (np.abs(self.axes).max(axis=(1, 2)) > 0.9997).any()
        return bool(on_axes or self.asymmetries[0] <= 1.8 * self.asymmetries.min())

    def head(self, count: int) -> np.ndarray:
        """Exactly `count` patches that cover the shape evenly."""
        return np.resize(self.order, count)


@dataclass
class _Measures:
    traits: dict[str, np.ndarray] = field(default_factory=dict)
    places: list[np.ndarray] = field(default_factory=list)
    directions: list[np.ndarray] = field(default_factory=list)
    spreads: list[np.ndarray] = field(default_factory=list)


def describe(surface: Surface) -> Description:
    patches = surface.patches
    points, shares = patches.centres, patches.areas / patches.areas.sum()
    order = spread_order(points)
    local = _by_rays(surface) | _by_bending(patches)
    found = _Measures(dict(local), directions=[patches.normals])
    found.traits["girth rank"] = ranks(local["girth"], shares)
    found.traits["radius"] = norms(points)
    found.traits["facing"] = dots(patches.normals, unit(points))
    walks = _by_walking(found, patches, shares, order[:_LANDMARKS])
    moments = _moments(patches)
    _by_balls(found, patches, shares, moments)
    _by_regions(found, patches, moments, local | {"remoteness": found.traits["remoteness"]})

    evened, walks = _evened(points, shares), walks[:, :_CHART_LANDMARKS]
    keys = [found.traits[name] / (usual * len(_KEYS) ** 0.5) for name, usual in _KEYS.items()]
    arrays = {
        "points": points,
        "shares": shares,
        "evened": evened,
        "chart": np.hstack([0.45 * evened, 1.8 * walks / walks.shape[1] ** 0.5]),
        "axes": outline_of(points[order]).axes if len(points) > 3 else [np.eye(3)] * 2,
        "traits": list(found.traits.values()),
        "keys": np.transpose(keys),
        "places": found.places,
        "directions": found.directions,
        "spreads": found.spreads,
    }
    compact = {name: np.ascontiguousarray(a, np.float32) for name, a in arrays.items()}
    return Description(order=order, links=patches.links, **compact)


def ranks(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(N,) the share of the surface that has a lower value. Near ties get near ranks."""
    levels = np.linspace(values.min() - 1e-3, values.max() + 1e-3, 33)
    below = np.append(0, np.cumsum(np.histogram(values, levels, weights=shares)[0]))
    return np.interp(values, levels, below)


def _by_rays(surface: Surface) -> dict[str, np.ndarray]:
    side = np.sqrt(surface.patches.areas.sum())
    # A ray that escapes inwards has left an open sheet, which is as thin as can be.
    depths = np.log(np.where(surface.inward < FAR, surface.inward, 0.02) / side + 0.004)
    narrow = depths.shape[1] // 2
    return {
        "thickness": np.median(depths[:, :narrow], axis=1),
        "girth": depths[:, narrow:].mean(axis=1),
        "depth": depths.max(axis=1),
        "openness": (surface.outward >= FAR).mean(axis=1),
        "clearance": np.log(surface.outward[:, :narrow] / side + 0.01).mean(axis=1),
    }


def _by_bending(patches: Tiles) -> dict[str, np.ndarray]:
    angles = patches.bends()[0]

    def around(values: np.ndarray) -> np.ndarray:
        return np.bincount(patches.links.ravel(), values.repeat(2), len(patches))

    outlines = around(patches.lengths) + 1e-12
    return {
        "bend": around(patches.lengths * angles) / outlines,
        "roughness": around(patches.lengths * np.abs(angles)) / outlines,
    }


def _by_walking(
    found: _Measures, patches: Tiles, shares: np.ndarray, landmarks: np.ndarray
) -> np.ndarray:
    """Measures along the surface. Returns (N, K) distances to landmarks, whose mean is one."""
    points, traits = patches.centres, found.traits
    graph = link_matrix(patches.links, patches.bends()[1] + 1e-6, len(patches))
    walks = dijkstra(graph, indices=landmarks).T + 1e-6
    weights = np.bincount(walks.argmin(axis=1), shares, len(landmarks))
    straight = np.sqrt(squared_gaps(points, points[landmarks]))
    traits["directness"] = (straight @ weights) / (walks @ weights)
    walks /= shares @ walks @ weights
    remoteness = traits["remoteness"] = walks @ weights
    above_least = remoteness - remoteness.min()
    traits["remoteness rank"] = ranks(remoteness, shares)
    traits["remoteness range"] = above_least / (above_least.max() + 1e-9)
    traits["longest walk"] = walks.max(axis=1)
    traits["walk deviation"] = np.sqrt((np.square(walks) @ weights - remoteness**2).clip(0))
    for radius in (0.25, 0.5, 1.0):
        traits[f"reach {radius}"] = np.log(np.exp(-np.square(walks / radius)) @ weights + 0.003)

    # A patch's tip is the remote landmark that lies straight beyond it, seen from the middle.
    appeal = (remoteness[landmarks] - walks) / 0.1 + remoteness[landmarks] / 0.15
    tips = np.exp(appeal - appeal.max(axis=1, keepdims=True))
    tips /= tips.sum(axis=1, keepdims=True)
    traits["tip remoteness"] = tips @ remoteness[landmarks]
    traits["tip girth"] = tips @ traits["girth"][landmarks]
    traits["tip distance"] = dots(tips, walks)
    middle = np.average(points, axis=0, weights=np.exp(-above_least / 0.03) * shares + 1e-30)
    found.places.append(tips @ points[landmarks])
    found.directions += [unit(found.places[-1] - points), points - middle]
    core = np.exp(-above_least[landmarks] / 0.03) * weights + 1e-30
    traits["way out"] = walks @ core / core.sum()
    for name in ("remoteness", "way out"):
        _by_limbs(found, name, patches, shares)
    return walks


def _by_limbs(found: _Measures, name: str, patches: Tiles, shares: np.ndarray) -> None:
    """What lies beyond each patch, and the limb that it is on, as the trait `name` rises."""
    points, heights, girths = patches.centres, found.traits[name], found.traits["girth"]
    values = np.column_stack([np.ones(len(points)), points, dots(points, points), heights, girths])
    adjacency = adjacency_of(patches.links, len(patches))
    pieces = sweep(adjacency, heights, values * (shares[:, None] + 1e-7), LEAST_BRANCH)
    for piece, sums in zip((f"beyond by {name}", f"limb by {name}"), pieces, strict=True):
        means = sums / sums[:, :1]
        centres, (squares, height, girth) = means[:, 1:4], means[:, 4:].T
        found.places.append(centres)
        found.traits |= {
            f"{piece} area": np.log(sums[:, 0]),
            f"{piece} size": np.sqrt((squares - dots(centres, centres)).clip(0)),
            f"{piece} height": height,
            f"{piece} rise": height - heights,
            f"{piece} girth": girth,
            f"{piece} swelling": girths - girth,
        }


def _moments(patches: Tiles) -> np.ndarray:
    """(N, 24) the centre, its square, the normal and its square."""
    points, normals = patches.centres.astype(np.float64), patches.normals
    return np.hstack([points, _outer(points), normals, _outer(normals)])


def _outer(vectors: np.ndarray) -> np.ndarray:
    return (vectors[:, :, None] * vectors[:, None]).reshape(-1, 9)


def _by_balls(found: _Measures, patches: Tiles, shares: np.ndarray, moments: np.ndarray) -> None:
    """The form of whatever lies within each of a few distances."""
    gaps = squared_gaps(patches.centres, patches.centres)
    weighted = (np.column_stack([moments, np.ones(len(shares))]) * shares[:, None]).astype("f4")
    for name, radius in _BALLS.items():
        sums = (np.maximum(radius**2 - gaps, 0) @ weighted).astype(np.float64)
        _summarise(found, name, patches, sums[:, :-1] / (sums[:, -1:] + 1e-30))
        found.traits[f"{name} mass"] = np.log(sums[:, -1] + 1e-9)


def _by_regions(
    found: _Measures, patches: Tiles, moments: np.ndarray, local: dict[str, np.ndarray]
) -> None:
    """The form of the surface that heat reaches from each patch, when valleys hold it back.

    The widest of these is a soft over-segmentation. On a loose piece it is the piece.
    """
    costs = border_costs(patches, spacing_of(patches))
    walls = np.exp(-np.square(patches.bends()[0].clip(0) / 0.25)).clip(1e-3)
    values = np.column_stack([moments, *local.values()])
    for name, conductances, reach in (
        ("spot", costs, 0.05),
        ("zone", walls * patches.lengths, 0.15),
        ("region", walls * costs, 0.6),
    ):
        means = spread(patches, conductances, reach, values)
        _summarise(found, name, patches, means)
        found.traits |= {f"{name} {trait}": means[:, 24 + n] for n, trait in enumerate(local)}
        found.spreads.append(means[:, 15:24])
        if name != "spot":
            found.places.append(means[:, :3])


def _summarise(found: _Measures, name: str, patches: Tiles, means: np.ndarray) -> None:
    """Measures of one neighbourhood a patch, from its mean moments."""
    offsets = patches.centres - means[:, :3]
    covariances = means[:, 3:12] - _outer(means[:, :3])
    variances = np.linalg.eigvalsh(covariances.reshape(-1, 3, 3)).clip(0) + 1e-5
    least, middle, most = np.sqrt(variances).T
    found.traits |= {
        f"{name} flatness": least / most,
        f"{name} width": middle / most,
        f"{name} length": most,
        f"{name} bulge": dots(offsets, patches.normals),
        f"{name} offset": norms(offsets),
        f"{name} one-sidedness": norms(means[:, 12:15]),
        f"{name} planarity": dots(means[:, 15:24], means[:, 15:24]),
    }
    found.directions.append(offsets)
    found.spreads.append(covariances / variances.sum(axis=1, keepdims=True))


def _evened(points: np.ndarray, shares: np.ndarray) -> np.ndarray:
    points = points - shares @ points
    variances, axes = np.linalg.eigh((points.T * shares) @ points)
    points = points @ (axes * (variances + 0.03) ** (-_WHITENING / 2)) @ axes.T
    return points / np.sqrt(shares @ dots(points, points) + 1e-12)
