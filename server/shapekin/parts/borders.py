"""Where parts end: minimum cuts that prefer valleys, from the patches down to the mesh's edges."""

import numpy as np

from ..geometry.cuts import cut_labels
from ..geometry.graphs import adjacency_of, diffuse, group_sums
from .surface import Surface
from .tiles import Tiles, grow_patches

SMOOTHNESS = 0.06
"""What a border costs over flat ground, against the evidence, on a shape of unit area."""
VALLEY_ANGLE, RIDGE_ANGLE = 0.3, 3.0
"""The bends, in radians, that make a border e times cheaper."""
LEAST = 0.03
"""The share of that cost that is left in the deepest valley."""
MAX_BAND_TILES = 12_000
DOUBT = 0.02
"""Added to every chance, so that no patch is beyond being outvoted."""
SCALE_POWER = 0.5
CLOUD_REACH = 0.01


def border_costs(tiles: Tiles, spacing: float) -> np.ndarray:
    """(E,) each border's length, discounted a lot in a valley and a little on a ridge."""
    angles, steps = tiles.bends()
    # A rounded crease spreads its angle over small tiles.
    angles = angles * (spacing / steps.clip(spacing / 8, spacing)) ** SCALE_POWER
    sharpness = np.where(angles > 0, angles / VALLEY_ANGLE, -angles / RIDGE_ANGLE)
    return tiles.lengths * (LEAST + (1 - LEAST) * np.exp(-sharpness))


def spacing_of(tiles: Tiles) -> float:
    return float(np.sqrt(tiles.areas.mean()))


def label_patches(surface: Surface, chances: np.ndarray) -> np.ndarray:
    """(N,) labels from (N, L) chances."""
    if surface.is_cloud:  # With no creases to follow, a cut would only shave the thin parts.
        return spread(surface.patches, surface.patches.lengths, CLOUD_REACH, chances).argmax(axis=1)
    return _cut(surface, surface.patches, -np.log(chances + DOUBT) * surface.patches.areas[:, None])


def _cut(surface: Surface, tiles: Tiles, costs: np.ndarray) -> np.ndarray:
    weight = SMOOTHNESS * np.sqrt(surface.patches.areas.sum())
    return cut_labels(costs, tiles.links, weight * border_costs(tiles, spacing_of(surface.patches)))


def label_cells(surface: Surface, chances: np.ndarray, patch_labels: np.ndarray) -> np.ndarray:
    """(C,) labels: the patches' own, with the borders cut again on ever finer tiles near them."""
    cells, owners = surface.cells, surface.owners
    patch_costs = -np.log(chances + DOUBT)
    labels = patch_labels[owners]
    tiles, tile_labels, tile_of_cell = surface.patches, patch_labels, owners
    band = np.arange(len(cells))
    radius = spacing_of(tiles)
    while True:
        near = _beside_border(tiles, tile_labels)[tile_of_cell]
        if not near.any():
            return labels
        rim = _grown(cells, near) & ~near
        chosen = near | rim
        cells, band, rim = cells.among(chosen), band[chosen], rim[chosen]
        costs = patch_costs[owners[band]] * cells.areas[:, None]
        # The rim holds the band's edges to the labels that lie outside it.
        costs[rim] = 1e3
        costs[rim, labels[band[rim]]] = 0
        if len(cells) <= MAX_BAND_TILES or radius < spacing_of(cells):
            labels[band] = _cut(surface, cells, costs)
            return labels
        radius = min(radius / 3, np.sqrt(cells.areas.sum() / (MAX_BAND_TILES / 2)))
        adjacency = adjacency_of(cells.links, len(cells))
        tile_of_cell = grow_patches(cells, adjacency, 0 * band, np.ones_like(rim), radius)
        tiles = cells.merged(tile_of_cell)
        tile_labels = _cut(surface, tiles, group_sums(tile_of_cell, costs, len(tiles)))
        labels[band[~rim]] = tile_labels[tile_of_cell[~rim]]


def _beside_border(tiles: Tiles, labels: np.ndarray) -> np.ndarray:
    beside = np.zeros(len(tiles), bool)
    beside[tiles.links[labels[tiles.links[:, 0]] != labels[tiles.links[:, 1]]]] = True
    return beside


def _grown(tiles: Tiles, chosen: np.ndarray) -> np.ndarray:
    return chosen | _beside_border(tiles, chosen)


def spread(tiles: Tiles, conductances: np.ndarray, reach: float, values: np.ndarray) -> np.ndarray:
    """(N, C) values averaged along the surface, over `reach` times the root of its area."""
    area = tiles.areas.sum()
    masses = tiles.areas / area + 1e-9
    return diffuse(tiles.links, conductances * (reach**2 / spacing_of(tiles)), masses, values)
