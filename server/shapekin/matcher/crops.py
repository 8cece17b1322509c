"""The planes at which a scan may have been cropped: the large sides of its convex hull.

Letters: H planes, N points.
"""

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from ..geometry.normals import local_planes

_SAME_SIDE = np.cos(np.radians(7))
_BAND, _DEEP = 0.04, 0.12
_RIM_POINTS = 1000
# A logistic regression on generated furniture, for the logarithms of the signs in `_odds`.
_WEIGHTS = np.array([0.5, 1.0, 0.9, 1.2, -1.0, 1.65])
_FLOORS = np.array([0.01, 0.002, 0.03, 0.03, 0.002, 0.002])
_BIAS = 6.6


def crops_of(cloud: KDTree, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(H, 3) outward normals, (H,) offsets and (H,) log odds, the likeliest first.

    The cloud is normalised, and stands on its flat sides' axes. A small hull repeats its sides.
    """
    hull = ConvexHull(cloud.data, qhull_options="QJ")  # joggled, so that a flat scan has one too
    a, b, c = cloud.data[hull.simplices.T]
    areas, normals = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2, hull.equations[:, :3]
    sides, sizes = [], []
    for _ in range(count):
        sides.append(areas.argmax())
        alike = normals @ normals[sides[-1]] > _SAME_SIDE
        sizes.append(areas[alike].sum())
        areas[alike] = 0
    normals, offsets = normals[sides], -hull.equations[sides, 3]
    odds = _odds(cloud, normals, offsets, np.array(sizes))
    order = np.argsort(-odds, kind="stable")
    return normals[order], offsets[order], odds[order]


def _odds(cloud: KDTree, normals: np.ndarray, offsets: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """A crop is large and oblique, and surfaces run into it at full strength, not along it."""
    depths = offsets[:, None] - normals @ cloud.data.T  # (H, N)
    rim = np.flatnonzero((depths < _BAND).any(axis=0))
    stride = 1 + len(rim) // _RIM_POINTS
    rim = rim[::stride]
    along = np.square(normals @ local_planes(cloud, cloud.data[rim], 12).normals.T)
    shares = (depths[:, rim] < _BAND) * (stride / cloud.n)
    signs = [
        areas,
        (shares * np.square(1 - along)).sum(axis=1),
        *np.sort(np.abs(normals), axis=1).T[:2],
        (shares * np.square(np.square(along))).sum(axis=1),
        ((depths > _BAND) & (depths < _DEEP)).mean(axis=1) / 2,
    ]
    return np.log(np.stack(signs, axis=1) + _FLOORS) @ _WEIGHTS + _BIAS
