"""Turns overlapping solids into one smooth skin, like a sculpt or a scan.

The skin is a level set of the distance to the solids, meshed by surface nets (Gibson 1998).
"""

import numpy as np
from scipy import ndimage, sparse
from scipy.spatial import KDTree

from ..geometry.sampling import sample_surface, triangle_areas
from ..wire.shape import Labels, Shape

# In cells. Above a half, so that no grid edge can pass through a solid unnoticed.
SKIN_DISTANCE = 0.7
SAMPLES_PER_CELL = 8
MARGIN = 3


def remesh(shape: Shape, labels: Labels, detail: int = 3500) -> tuple[Shape, Labels]:
    """The outer surface as one connected mesh of somewhat more than `detail` quads."""
    cell = np.sqrt(triangle_areas(shape).sum() / detail)
    origin = shape.vertices.min(axis=0) - MARGIN * cell
    samples = sample_surface(shape, detail * SAMPLES_PER_CELL)
    points = (samples.points - origin) / cell
    tree = KDTree(points, balanced_tree=False)

    vertices, quads = _surface_nets(_signed_distances(points, tree))
    nearest = points[tree.query(vertices)[1]]
    vertices = _smoothed(0.6 * nearest + 0.4 * vertices, quads)
    elements = samples.elements[tree.query(vertices[quads].mean(axis=1))[1]]

    vertices = vertices * cell + origin
    vertices[:, 2] += shape.vertices[:, 2].min() - vertices[:, 2].min()
    triangles = quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    polygons = np.arange(len(triangles)) // 2
    skin = Shape(vertices, triangles, polygons, source=f"{shape.source}_smooth")
    return skin, Labels(labels.names, labels.indices[elements])


def _signed_distances(points: np.ndarray, tree: KDTree) -> np.ndarray:
    """A grid that is negative within the skin, and exact only beside it."""
    touched = np.zeros(np.ceil(points.max(axis=0)).astype(int) + MARGIN + 1, bool)
    touched[tuple(np.rint(points).astype(int).T)] = True
    near = ndimage.maximum_filter(touched, 3)
    distances = np.full(touched.shape, 1.0)
    distances[near] = tree.query(np.argwhere(near))[0] - SKIN_DISTANCE
    regions, _ = ndimage.label(distances > 0)
    return np.where(regions == regions[0, 0, 0], distances, -np.abs(distances))


def _surface_nets(field: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A quad across each grid edge that changes sign, joining the four cells around that edge."""
    cells, crossings = [], []
    for axis in range(3):
        step, first, second = np.roll(np.eye(3, dtype=int), -axis, axis=0)
        starts = np.argwhere(np.diff(field > 0, axis=axis))
        here, there = field[tuple(starts.T)], field[tuple((starts + step).T)]
        around = starts[:, None] - np.array([first + second, second, 0 * step, first])
        cells.append(np.where((here > 0)[:, None, None], around[:, ::-1], around))
        crossings.append(starts + (here / (here - there))[:, None] * step)
    corners = np.ravel_multi_index(tuple(np.concatenate(cells).reshape(-1, 3).T), field.shape)
    _, corners, counts = np.unique(corners, return_inverse=True, return_counts=True)
    sums = [np.bincount(corners, axis.repeat(4)) for axis in np.concatenate(crossings).T]
    return np.column_stack(sums) / counts[:, None], corners.reshape(-1, 4)


def _smoothed(vertices: np.ndarray, quads: np.ndarray) -> np.ndarray:
    """Taubin's smoothing, which does not shrink thin legs."""
    starts, ends = quads.ravel(), np.roll(quads, 1, axis=1).ravel()
    average = sparse.csr_array((1 / np.bincount(starts)[starts], (starts, ends)))
    for rate in (0.6, -0.62) * 4:
        vertices = vertices + rate * (average @ vertices - vertices)
    return vertices
