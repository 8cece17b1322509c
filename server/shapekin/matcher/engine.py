"""From a scan to its best few assets: clear the room, search, bend, rank."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import torch

from ..geometry.frames import Frame
from ..geometry.registration import nearest_rotation
from ..geometry.sampling import sample_surface
from ..kernels import chamfer_scores
from ..wire.errors import InputError
from ..wire.matches import Matches, MatchOptions
from ..wire.shape import Shape
from .answers import lattice_of, match_of
from .bodies import bodies_of
from .catalogue import Catalogue
from .fitting import Fits, fit
from .folds import safe_strength
from .poses import Poses, distinct, poses_of
from .proposals import Proposal, Proposer
from .room import NO_ROOM, rooms_of
from .scans import scan_of
from .search import Search
from .sketches import facets_of

_SCAN_POINTS = 12288
_LEAST_POINTS = 64
_PROPOSALS = 10
_GLANCED_FITS = 4
_ROUGH_FITS, _ROUGH_MODES, _ROUGH_POINTS, _ROUGH_STEPS = 24, 16, 384, 4
_FINE_FITS, _FINE_MODES, _FINE_POINTS, _FINE_STEPS = 5, 48, 1024, 5
_DOUBT = 6.0
_CAUTION = 0.4


def match_scan(
    catalogue: Catalogue,
    shape_of: Callable[[str], Shape],
    scan: Shape,
    options: MatchOptions,
    propose: Proposer | None = None,
) -> Matches:
    """`shape_of` gives the mesh of a source in the catalogue. Only the finalists' are read."""
    points, outer = _normalised(scan)
    search = _likeliest_search(catalogue, points, options)
    proposals = propose(search.scan.dense, _PROPOSALS) if propose else ()
    found = search.run(_poses_of(proposals, search))
    shape_of = cache(shape_of)
    fits = _best_fits(search, found, shape_of, options.count)
    candidates = (
        match_of(fits.take(np.array([rank])), search, shape_of(catalogue.sources[asset]), outer)
        for rank, asset in enumerate(fits.poses.assets)
    )
    kept = search.scan.room.holds(search.scan.frame.inward(points))
    return Matches(tuple(candidates), removed=1 - float(kept.mean()))


def _best_fits(search: Search, found: Poses, shape_of: Callable[[str], Shape], count: int) -> Fits:
    """Many placements are bent roughly, and the most promising then finely, on their meshes."""
    catalogue, rough = search.catalogue, _rough_fits(search, found, _ROUGH_FITS, count)
    order = np.argsort(_risks(rough, rough), kind="stable")
    finalists = rough.take(
        order[_first_of_each(rough.poses.assets[order])[: max(_FINE_FITS, count)]]
    )
    sketches = [catalogue.sketch(asset) for asset in finalists.poses.assets]
    shapes = [shape_of(catalogue.sources[asset]) for asset in finalists.poses.assets]
    assets = list(zip(shapes, sketches, strict=True))
    facets = [facets_of(shape, sketch.frame, _FINE_POINTS) for shape, sketch in assets]
    bodies = bodies_of(sketches, facets, _FINE_MODES, search.flexibility)
    fine = fit(search, bodies, finalists.poses, finalists.coefficients, _FINE_POINTS, _FINE_STEPS)
    strengths = np.array(
        [
            safe_strength(lattice_of(sketch, np.ones(3), bend), shape, sketch)
            for (shape, sketch), bend in zip(assets, fine.coefficients, strict=True)
        ],
        np.float32,
    )
    if strengths.min() < 1:
        eased = fine.coefficients * strengths[:, None, None]
        fine = fit(search, bodies, fine.poses, eased, _FINE_POINTS, 0)
    best = fine.take(np.argsort(_risks(fine, rough), kind="stable")[:count])
    return best._replace(merits=np.maximum.accumulate(best.merits))  # so scores follow the order


def _normalised(scan: Shape) -> tuple[np.ndarray, Frame]:
    """Distinct points in random order, in a frame that a few wild points do not spoil."""
    count = min(_SCAN_POINTS, len(scan.vertices)) if scan.is_cloud else _SCAN_POINTS
    points = sample_surface(scan, count).points
    points = points[np.sort(np.unique(points @ [1, np.e, np.pi], return_index=True)[1])]
    if len(points) < _LEAST_POINTS:
        raise InputError(
            f"{scan.source} has {len(points)} distinct points, and matching needs "
            f"{_LEAST_POINTS}. Select more of the scan."
        )
    centre = np.median(points, axis=0)
    radii = np.linalg.norm(points - centre, axis=1)
    frame = Frame(centre, float(np.median(radii)))
    if not 0 < frame.scale < np.inf:
        raise InputError(f"{scan.source} has no measurable size. Check its points and its scale.")
    return frame.inward(points[radii < 20 * frame.scale]), frame


def _likeliest_search(catalogue: Catalogue, points: np.ndarray, options: MatchOptions) -> Search:
    """A plane is a floor only if the assets explain the scan better without it."""
    searches = []
    for room in [NO_ROOM, *(rooms_of(points) if options.remove_room else ())]:
        if room.holds(points).sum() >= _LEAST_POINTS:
            scan = scan_of(points, room)
            up = None if options.up is None else scan.frame.rotation @ options.up
            upright = None if up is None else up / np.linalg.norm(up)
            searches.append(Search(catalogue, scan, options.flexibility, upright))
    if len(searches) == 1:
        return searches[0]
    return min(searches, key=lambda search: _glance(search) / np.exp(search.scan.room.evidence))


def _glance(search: Search) -> float:
    return float(_rough_fits(search, search.glance(), _GLANCED_FITS, 0).merits[0])


def _poses_of(proposals: Sequence[Proposal], search: Search) -> Poses | None:
    """The pose and scales that come closest to each proposal, under every guess at the unseen."""
    catalogue = search.catalogue
    proposals = [each for each in proposals if each.source in catalogue.positions]
    assets = np.array([catalogue.positions[each.source] for each in proposals], np.intp)
    if not len(assets):
        return None
    own = catalogue.stacked.points[assets]
    moved = np.stack(
        [
            each.move(catalogue.sketch(asset).frame.outward(points))
            for each, asset, points in zip(proposals, assets, own, strict=True)
        ]
    )
    centres = own.mean(axis=1)
    products = moved.swapaxes(1, 2) @ (own - centres[:, None]) / own.shape[1]
    rotations = nearest_rotation(torch.from_numpy(np.nan_to_num(products))).numpy()
    scales = ((rotations * products).sum(axis=1) + 1e-4) / (own.var(axis=1) + 1e-4)
    scales = np.nan_to_num(scales).clip(0.05, 20)
    if not search.flexibility:
        scales = scales.mean(axis=1, keepdims=True)
    shifts = moved.mean(axis=1) - np.einsum("bij,bj->bi", rotations, scales * centres)
    blinds = search.first_guesses[:, None]
    return poses_of(assets, blinds, rotations, np.nan_to_num(shifts), scales)


def _rough_fits(search: Search, found: Poses, count: int, assets: int) -> Fits:
    """The best placements, with at least so many assets, bent on their sketches. Best first."""
    catalogue = search.catalogue
    chosen = distinct(found, count, catalogue.stacked.mirrors)
    poses = found.take(np.union1d(chosen, _first_of_each(found.assets)[:assets]))
    sketches = [catalogue.sketch(asset) for asset in poses.assets]
    bodies = bodies_of(sketches, [None] * len(sketches), _ROUGH_MODES, search.flexibility)
    straight = np.zeros((len(sketches), 3, 0), np.float32)
    rough = fit(search, bodies, poses, straight, _ROUGH_POINTS, _ROUGH_STEPS)
    return rough.take(np.argsort(rough.merits, kind="stable"))


def _first_of_each(assets: np.ndarray) -> np.ndarray:
    return np.sort(np.unique(assets, return_index=True)[1])


def _risks(fits: Fits, jury: Fits) -> np.ndarray:
    """(B,) the error to expect: on the seen part as measured, on the rest by the jury's guesses.

    Many assets explain half a chair equally well. The safest is the one whose other half is most
    like the others'.
    """
    beliefs = (jury.merits.min() / jury.merits) ** _DOUBT
    points = torch.from_numpy(np.ascontiguousarray(fits.points[:, :128]))
    guesses = torch.from_numpy(np.ascontiguousarray(jury.points[:, :128]))
    gaps = chamfer_scores(points, guesses.expand(len(points), -1, -1, -1)).numpy()
    unseen = beliefs @ jury.poses.hidden / beliefs.sum()
    return fits.merits + _CAUTION * unseen * gaps @ beliefs / beliefs.sum()
