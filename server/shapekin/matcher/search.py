"""The search over assets, poses and scales. Letters: B placements.

A few delegates try every plausible pose. The best placements are then handed to the assets that
resemble their own, and the best of those hand theirs on. So the work hardly grows with the library.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from ..geometry.orientation import CUBE_TURNS
from ..kernels.pool import run_chunks
from . import icp
from .blinds import PLANES, are_crops
from .catalogue import Catalogue
from .poses import Poses, distinct, joined, poses_of
from .scans import Scan

_HALF_BELIEF = 5.5  # where a cropped scan leaves it open, it is taken to show about half
_STIFFNESS = 0.009
_RIGID = 100.0
_SHARES = np.linspace(0, 1, 65, dtype=np.float32)
_VIEW_HIDING = np.exp(5 * np.maximum(_SHARES - 0.65, 0))
_CROP_HIDING = np.exp(5 * np.maximum(_SHARES - 0.55, 0) + _HALF_BELIEF * np.square(_SHARES - 0.5))
_CROPS = 5
_SCOUTS = 6
_MOMENT_POINTS = 48
_SEEN_SHARES = (0.75, 0.5)
_SLACK = 0.08  # bending can bring feet down by this much
_SEEDS = 20
_HEIRS = 48
_LEVEL = np.cos(np.radians(20))


class Stances(NamedTuple):
    ups: np.ndarray
    """(B, 3) the way up in the scan that each asset must take, or zeros."""
    floors: np.ndarray
    """(B, 4) planes."""
    heights: np.ndarray
    """(B,) of its feet above the floor. Infinite without one."""


@dataclass(frozen=True, eq=False)
class Search:
    catalogue: Catalogue
    scan: Scan
    flexibility: float
    upright: np.ndarray | None
    """(3,) the way up in the scan, if assets must keep to it."""

    @property
    def stiffness(self) -> float:
        """How strongly unequal scales are resisted."""
        return min(_STIFFNESS / max(self.flexibility, 1e-3) ** 2, _RIGID)

    @property
    def first_guesses(self) -> np.ndarray:
        """The blinds that are worth starting from."""
        return np.r_[: 1 + _CROPS, PLANES : len(self.scan.blinds.handicaps)]

    def glance(self) -> Poses:
        """Like `run`, in a fraction of the time and less well."""
        found = self._narrow(self._starts(self.catalogue.delegates[:_SCOUTS], CUBE_TURNS))
        return self._hand_on(found, _SEEDS // 5)

    def run(self, proposed: Poses | None) -> Poses:
        """Placements from best to worst. `proposed` ones are further starts."""
        delegates = self.catalogue.delegates
        square = self._starts(delegates, CUBE_TURNS)
        found = self._narrow(joined([square, self._starts(delegates[:_SCOUTS], self._askew())]))
        if proposed is not None:
            found = self._ranked(joined([found, self.settle(self._stood(proposed), 128, 8)]))
        for _ in range(2):
            found = self._hand_on(found, _SEEDS)
        return found

    def settle(self, poses: Poses, points: int, steps: int) -> Poses:
        """The poses after some steps of ICP, best first."""
        stacked, scan = self.catalogue.stacked, self.scan
        run_chunks(
            icp.register,
            len(poses.assets),
            poses,
            (stacked.points, stacked.halves, stacked.field),
            (scan.points, scan.reach, scan.field),
            scan.blinds,
            _CROP_HIDING,
            (scan.room.walls, scan.room.bands),
            np.zeros(3, np.float32) if self.upright is None else self.upright.astype(np.float32),
            self.stiffness,
            points,
            steps,
        )
        return self._ranked(poses)

    def merits(self, poses: Poses) -> np.ndarray:
        """(B,) costs, raised for all that makes a placement less likely. The lowest is best."""
        costs = poses.costs + _STIFFNESS / max(self.flexibility, 0.3) ** 2 * poses.distortions
        return np.nan_to_num(costs * self.handicaps(poses), nan=np.inf)

    def handicaps(self, poses: Poses) -> np.ndarray:
        """(B,) factors. Hiding must cost something, or any asset would match by one corner."""
        shares = (poses.hidden * (len(_SHARES) - 1)).astype(np.intp).clip(0, len(_SHARES) - 1)
        hiding = np.where(are_crops(poses.blinds), _CROP_HIDING[shares], _VIEW_HIDING[shares])
        handicaps = self.scan.blinds.handicaps[poses.blinds] * hiding
        if len(self.scan.room.walls):
            handicaps *= 1 + (2 * (np.abs(self.stances(poses).heights) - _SLACK)).clip(0, 1)
        return handicaps

    def stances(self, poses: Poses) -> Stances:
        """How each stands on the wall that is most like a floor to it, if it is near to that."""
        count, walls = len(poses.assets), self.scan.room.walls
        goals = np.zeros((count, 3)) + (0 if self.upright is None else self.upright)
        if not len(walls):
            return Stances(goals, np.zeros((count, 4)), np.full(count, np.inf))
        ups, halves = self.catalogue.ups[poses.assets], self.catalogue.stacked.halves[poses.assets]
        cosines = np.einsum("bij,bj->bi", poses.rotations, ups) @ walls[:, :3].T
        floors = walls[cosines.argmax(axis=1)]
        legs = (np.abs(ups) * poses.scales * halves).sum(axis=1)
        heights = (poses.shifts * floors[:, :3]).sum(axis=1) + floors[:, 3] - legs
        standing = (cosines.max(axis=1) > _LEVEL) & (np.abs(heights) < legs)
        if self.upright is None:
            goals[standing] = floors[standing, :3]
        return Stances(goals, floors, np.where(standing, heights, np.inf))

    def _narrow(self, starts: Poses) -> Poses:
        poses = self.settle(starts, 32, 2)
        poses = self.settle(self._best(poses, 0.15), 64, 4)
        return self.settle(self._best(poses, 0.2), 128, 5)

    def _hand_on(self, ranked: Poses, count: int) -> Poses:
        """Also try the assets that resemble the `count` best, and the best of each kind."""
        firsts = np.unique(_kinds(ranked.blinds), return_index=True)[1]
        seeds = np.union1d(distinct(ranked, count, self.catalogue.stacked.mirrors), firsts)
        heirs = self.settle(self._heirs(ranked.take(seeds)), 48, 2)
        return self._ranked(joined([ranked, self.settle(self._best(heirs, 0.3), 128, 4)]))

    def _ranked(self, poses: Poses) -> Poses:
        return poses.take(np.argsort(self.merits(poses), kind="stable"))

    def _best(self, ranked: Poses, share: float) -> Poses:
        """Also the best under each guess, whose costs can't be compared until they settle."""
        keep = np.arange(len(ranked.assets)) < max(0.7 * share * len(ranked.assets), 32)
        kinds = _kinds(ranked.blinds)
        for kind in np.unique(kinds):
            own = np.flatnonzero(kinds == kind)
            keep[own[: int(0.5 * share * len(own))]] = True
        return ranked.take(keep)

    def _askew(self) -> np.ndarray:
        """Flat sides give exact axes. A round shape has one, and a curved one may have none."""
        facing = np.eye(3)[np.abs(self.scan.principal_axes[0]).argmax()]
        frames = self.scan.principal_axes.T, Rotation.from_rotvec(facing * np.pi / 4).as_matrix()
        return np.concatenate([frame @ CUBE_TURNS for frame in frames])

    def _starts(self, assets: np.ndarray, rotations: np.ndarray) -> Poses:
        """Each asset in each rotation, with its seen part given the scan's centre and radius."""
        blinds, target = self.scan.blinds, self.scan.points[:_MOMENT_POINTS]
        blank = np.zeros(3)
        turned = self._stood(poses_of(assets[:, None], np.array(0), rotations, blank, blank + 1))
        points = self.catalogue.stacked.points[turned.assets, :_MOMENT_POINTS]
        squares = np.square(points).sum(axis=2)
        starts = []
        for blind in self.first_guesses:
            cropped = 0 < blind < PLANES
            outward = blinds.planes[:3, blind * cropped] @ turned.rotations
            depths = (points @ outward[..., None])[..., 0]
            order = np.sort(depths, axis=1)
            for share in _SEEN_SHARES if cropped else (1,):
                seen = depths <= order[:, int(share * _MOMENT_POINTS) - 1, None]
                weights = (seen / seen.sum(axis=1, keepdims=True)).astype(np.float32)
                centres = (weights[:, None] @ points)[:, 0]
                variances = (weights * squares).sum(axis=1) - np.square(centres).sum(axis=1)
                scales = np.sqrt(target.var(axis=0).sum() / variances.clip(1e-4))[:, None]
                moved = scales * (turned.rotations @ centres[..., None])[..., 0]
                shifts = target.mean(axis=0) - moved
                starts.append(
                    poses_of(turned.assets, np.array(blind), turned.rotations, shifts, scales)
                )
        return joined(starts)

    def _heirs(self, seeds: Poses) -> Poses:
        """Similar assets, each stretched to fill its seed's box."""
        halves = self.catalogue.stacked.halves + 0.03
        assets, turns = self.catalogue.similar(seeds.assets, _HEIRS)
        boxes = np.abs(turns) @ (seeds.scales * halves[seeds.assets])[:, None, :, None]
        logs = np.log(boxes[..., 0] / halves[assets])
        mean = logs.mean(axis=2, keepdims=True)
        scales = np.exp(mean + (logs - mean) * min(2 * self.flexibility, 1))
        rotations = seeds.rotations[:, None] @ turns.swapaxes(2, 3)
        heirs = poses_of(assets, seeds.blinds[:, None], rotations, seeds.shifts[:, None], scales)
        return self._stood(heirs)

    def _stood(self, poses: Poses) -> Poses:
        """If they must be upright: those that are less than 60° off, set straight."""
        if self.upright is None:
            return poses
        ups = np.einsum("bij,bj->bi", poses.rotations, self.catalogue.ups[poses.assets])
        near = ups @ self.upright > 0.5
        poses = poses.take(near)
        if near.any():
            poses.rotations[:] = turns_onto(ups[near], self.upright) @ poses.rotations
        return poses


def _kinds(blinds: np.ndarray) -> np.ndarray:
    """The same for all crops, between which a pose chooses by itself."""
    return np.where(blinds < PLANES, np.minimum(blinds, 1), blinds)


def turns_onto(vectors: np.ndarray, goals: np.ndarray) -> np.ndarray:
    """(B, 3, 3) the least rotations that take (B, 3) unit vectors to their goals."""
    halfway = 1 + (vectors * goals).sum(axis=1, keepdims=True)
    return Rotation.from_quat(np.hstack([np.cross(vectors, goals), halfway])).as_matrix()
