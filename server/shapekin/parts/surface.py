"""A shape as about a thousand patches, however it was tessellated, wound or pieced together.

Letters: C cells, N patches, R rays a patch.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from ..geometry.frames import Frame
from ..geometry.graphs import adjacency_of, components, diffuse, merge_links
from ..geometry.rays import ray_lengths
from ..geometry.sampling import spread_order
from ..wire.shape import Shape
from .cells import Cells, cells_of
from .tiles import Tiles, dots, grow_patches, norms, squared_gaps, unit

PATCHES = 1000
CLOUD_PATCHES = 2048
"""More than a mesh has, since a cloud has no edges along which to refine a border."""
CONE_ANGLES = np.radians([4, 10, 15, 20, 25, 30, 40, 48, 55, 62, 68, 74])
"""(R,) how far each ray leans from the normal."""
FAR = 4.0
"""The length of a ray that meets nothing."""

_CLOUD_POINTS = 3000
_MAX_SMALL_PIECES = 200
_CONTACT = 0.1
"""What a border costs between pieces that touch, against one between a cloud's patches."""


@dataclass(frozen=True, eq=False)
class Surface:
    cells: Tiles
    """With outward normals."""
    owners: np.ndarray
    """(C,) each cell's patch."""
    parents: np.ndarray
    stand_ins: np.ndarray
    frame: Frame
    """These three lead back to the shape: see `Cells`."""
    patches: Tiles
    """One connected graph: separate pieces have links too, whose lengths are next to nothing."""
    inward: np.ndarray
    outward: np.ndarray
    """(N, R) the lengths of rays from each side of each patch."""
    is_cloud: bool


def surface_of(shape: Shape) -> Surface:
    cells = cells_of(shape)
    pieces, loose = _pieces(cells)
    owners = _patches(cells, loose)
    patch_pieces = np.zeros(owners.max() + 1, np.int32)
    patch_pieces[owners] = np.where(loose, -1, pieces)
    if cells.is_cloud:
        tiles = cells.tiles
        patches, inward, outward = _cloud_patches(tiles, owners)
    else:
        tiles, inward, outward = _turned_outwards(cells, owners)
        patches = _joined(tiles.merged(owners), patch_pieces)
    way_back = (cells.parents, cells.stand_ins, cells.frame)
    return Surface(tiles, owners, *way_back, patches, inward, outward, cells.is_cloud)


def cloud_of(surface: Surface, always: ArrayLike = ()) -> tuple[Surface, np.ndarray]:
    """A mesh's surface as a cloud, and the cell under each point. The cells `always` have one."""
    area_so_far = np.cumsum(surface.cells.areas, dtype=np.float64)
    slices = (np.random.default_rng(0).permutation(_CLOUD_POINTS) + 0.5) / _CLOUD_POINTS
    cells = np.append(np.searchsorted(area_so_far, slices * area_so_far[-1]), always).astype(int)
    return surface_of(Shape(surface.cells.centres[cells])), cells


def _pieces(cells: Cells) -> tuple[np.ndarray, np.ndarray]:
    """(C,) each cell's piece, and (C,) whether that is a crumb, too slight for its own patch."""
    pieces = components(cells.adjacency)[0]
    if cells.is_cloud:
        return pieces, np.ones(len(pieces), bool)
    areas = np.bincount(pieces, cells.tiles.areas)
    least = areas.sum() * 1e-6
    if len(areas) > _MAX_SMALL_PIECES:
        least = max(least, np.sort(areas)[-_MAX_SMALL_PIECES])
    return pieces, areas[pieces] <= least


def _patches(cells: Cells, loose: np.ndarray) -> np.ndarray:
    """(C,) each cell's patch. Loose cells are grouped by distance alone."""
    tiles = cells.tiles
    area = float(tiles.areas.sum())
    owners = np.full(len(tiles), -1, np.int32)
    if not loose.all():
        radius = 0.95 * np.sqrt(area / PATCHES)
        while True:
            owners = grow_patches(tiles, cells.adjacency, cells.panels, ~loose, radius)
            if owners.max() < 1.5 * PATCHES:
                break
            radius *= np.sqrt(owners.max() / (1.2 * PATCHES))
    if loose.any():
        points, areas = tiles.centres[loose], tiles.areas[loose].astype(np.float64) + 1e-20
        random = np.random.default_rng(0)
        drawn = np.argsort(random.exponential(size=len(points)) / areas)[: 4 * PATCHES]
        count = CLOUD_PATCHES if cells.is_cloud else int(np.ceil(PATCHES * areas.sum() / area))
        seeds = points[drawn[spread_order(points[drawn], count)]]
        nearest = np.unique(KDTree(seeds).query(points)[1], return_inverse=True)[1]
        owners[loose] = owners.max() + 1 + nearest
    return owners


def _turned_outwards(cells: Cells, owners: np.ndarray) -> tuple[Tiles, np.ndarray, np.ndarray]:
    """The cells with each sheet facing the side that is more open, and the rays that tell."""
    tiles = cells.tiles
    order = np.argsort(owners.astype(np.int16), kind="stable")
    area_so_far = np.cumsum(tiles.areas[order], dtype=np.float64)
    areas, ends = np.bincount(owners, tiles.areas), np.cumsum(np.bincount(owners))
    shares = (np.arange(len(CONE_ANGLES)) * 0.618 + 0.5) % 1
    slots = np.searchsorted(area_so_far, area_so_far[ends - 1, None] - areas[:, None] * shares)
    starts = np.append(0, ends[:-1])
    casting = order[slots.clip(starts[:, None], ends[:, None] - 1)]  # (N, R)
    points, normals = tiles.centres[casting], tiles.normals[casting]
    front, back = _cast(cells.vertices, cells.corners, points, normals, 1e-3)

    sheets = cells.sheets[casting].ravel()
    votes = np.bincount(sheets, ((front - back) * areas[:, None]).ravel(), cells.sheets.max() + 1)
    signs = np.sign(votes).astype(np.float32)[cells.sheets]
    facing = signs[casting] >= 0
    if len(unseen := np.flatnonzero(signs == 0)):
        seen = (normals * np.where(facing, 1, -1)[..., None]).sum(axis=1)
        signs[unseen] = np.copysign(1, dots(tiles.normals[unseen], seen[owners[unseen]]))
    turned = replace(tiles, normals=tiles.normals * signs[:, None])
    return turned, np.where(facing, back, front), np.where(facing, front, back)


def _cloud_patches(points: Tiles, owners: np.ndarray) -> tuple[Tiles, np.ndarray, np.ndarray]:
    """Patches of a cloud, and rays against a small square at each of them."""
    patches = points.merged(owners)
    centres, count = patches.centres, len(patches)
    gaps, around = KDTree(centres).query(centres, list(range(1, min(count, 10) + 1)))
    offsets = centres[around] - centres[around].mean(axis=1, keepdims=True)
    axes = np.linalg.eigh(offsets.swapaxes(1, 2) @ offsets)[1]
    spacing = float(np.median(gaps[:, :7].mean(axis=1))) or 1.0
    # Even areas, because a scanner's density says nothing about the shape.
    patches = replace(patches, normals=axes[..., 0], areas=np.full(count, spacing**2))
    patches = _joined(patches, np.full(count, -1))

    signs = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]]) * 1.2 * spacing
    squares = (centres[:, None] + signs @ axes[..., 1:].swapaxes(1, 2)).reshape(-1, 3)
    corners = (4 * np.arange(count)[:, None] + [0, 1, 2, 0, 2, 3]).reshape(-1, 3)
    normals = np.repeat(patches.normals[:, None], len(CONE_ANGLES), axis=1)
    front, back = _cast(squares, corners, centres[:, None], normals, 0.5 * spacing)
    openings = patches.normals * (front - back).mean(axis=1, keepdims=True)
    openings = diffuse(patches.links, np.full(len(patches.links), 0.3), np.ones(count), openings)
    facing = dots(openings, patches.normals)[:, None] >= 0
    patches = replace(patches, normals=np.where(facing, patches.normals, -patches.normals))
    return patches, np.where(facing, back, front), np.where(facing, front, back)


def _cast(
    vertices: np.ndarray, corners: np.ndarray, points: np.ndarray, normals: np.ndarray, lift: float
) -> np.ndarray:
    """(2, N, R) the lengths of a cone of rays along (N, R, 3) normals, and of one against them."""
    turns = 2.4 * np.arange(normals[..., 0].size).reshape(normals.shape[:2])[..., None]
    across = unit(np.cross(normals, [0.36, 0.48, 0.8]))
    aside = np.cos(turns) * across + np.sin(turns) * np.cross(normals, across)
    directions = np.cos(CONE_ANGLES)[:, None] * normals + np.sin(CONE_ANGLES)[:, None] * aside
    origins = np.stack([points + lift * normals, points - lift * normals]).reshape(-1, 3)
    directions = np.stack([directions, -directions]).reshape(-1, 3)
    lengths = ray_lengths(vertices, corners, origins, directions) + lift
    return lengths.clip(max=FAR).reshape(2, *normals.shape[:2]).astype(np.float32)


def _joined(patches: Tiles, pieces: np.ndarray) -> Tiles:
    """The patches with links between pieces that touch, then between any that are still apart."""
    centres, count = patches.centres, len(patches)
    if count == 1 or (pieces == max(pieces[0], 0)).all():
        return patches
    spacing = np.sqrt(patches.areas.mean())
    gaps, around = KDTree(centres).query(centres, list(range(2, min(count, 7) + 1)))
    loose = pieces[:, None] < 0
    touching = (loose | (pieces[around] != pieces[:, None])) & (gaps < 2 * spacing)
    added = np.stack([np.nonzero(touching)[0], around[touching]], axis=1)
    while True:
        islands = components(adjacency_of(np.concatenate([patches.links, added]), count))[0]
        if not islands.any():
            break
        squares = squared_gaps(centres, centres)
        squares[islands[:, None] == islands] = np.inf
        nearest = squares.argmin(axis=1)
        order = np.argsort(norms(centres - centres[nearest]))
        shores = order[np.unique(islands[order], return_index=True)[1]]
        added = np.concatenate([added, np.stack([shores, nearest[shores]], axis=1)])
    added = merge_links(added[added[:, 0] != added[:, 1]], count)[0]
    steps = norms(centres[added[:, 0]] - centres[added[:, 1]]) / spacing
    lengths = 0.3 * spacing * np.exp(-np.square(steps / 2).clip(max=9))
    lengths[(pieces[added] >= 0).any(axis=1)] *= _CONTACT
    links, which = merge_links(np.concatenate([patches.links, added]), count)
    return replace(patches, links=links, lengths=np.bincount(which, [*patches.lengths, *lengths]))
