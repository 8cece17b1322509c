"""Finding the rotation that stands a shape the way similar shapes stand.

A shape proposes its own axes in two ways: along its flat sides, which suits made things, and
along its spread, which suits grown ones. That leaves 24 turns for each to be tried.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ..kernels import chamfer_scores, nearest
from .normals import local_planes
from .registration import nearest_rotation, pull

CUBE_TURNS = Rotation.create_group("O").as_matrix().round()  # (24, 3, 3)
OUTLINE_POINTS = 160
_NORMAL_POINTS = 256
_PROBES = np.stack(np.meshgrid(*[np.linspace(-1.1, 1.1, 6)] * 3), axis=-1).reshape(-1, 3)
_TURNED_PROBES = KDTree(_PROBES).query(_PROBES @ CUBE_TURNS)[1]  # (24, probes)
_UNUSUAL = 1.6  # the handicap of a rotation that departs from the habit
_AXES_STARTS = np.stack([np.eye(3), *Rotation.random(5, random_state=0).as_matrix()])
_HEADINGS = np.radians(np.arange(15, 360, 15))
_NEIGHBOURS = 8
_POLISH_ROUNDS = 5
_SQUARE_COSINE = np.cos(np.radians(12))
_UPRIGHT_COSINE = np.cos(np.radians(20))


@dataclass(frozen=True, eq=False)
class Outline:
    """What orientation search needs of a shape."""

    points: np.ndarray
    """(OUTLINE_POINTS, 3) float32, centred and evened out, with a mean squared radius of one."""
    axes: np.ndarray
    """(2, 3, 3) rotations onto its flat sides' axes and onto its principal axes."""
    signature: np.ndarray
    """(2, probes) its distance from a grid along each set of axes. A quarter turn permutes them."""

    def turned(self, rotation: np.ndarray) -> "Outline":
        points = (self.points @ rotation.T).astype(np.float32)
        return replace(self, points=points, axes=self.axes @ rotation.T)


@dataclass(frozen=True)
class Habit:
    """How a collection's shapes tend to arrive."""

    aligned: bool = True
    up_axis: int | None = None
    """The axis that shapes share although their headings differ."""


def outline_of(cloud: np.ndarray) -> Outline:
    """The outline of (N, 3) points in spread order."""
    cloud = cloud - cloud.mean(axis=0, dtype=np.float64)
    cloud /= np.sqrt(np.square(cloud).sum(axis=1).mean())
    variances, directions = np.linalg.eigh(cloud.T @ cloud / len(cloud))
    principal = directions.T * np.sign(np.linalg.det(directions))
    axes = np.stack([_flat_axes(cloud), principal])
    # Evening out the proportions a little lets structure count for more.
    cloud = cloud @ directions * (variances + 0.003) ** -0.25 @ directions.T
    cloud /= np.sqrt(np.square(cloud).sum(axis=1).mean())
    points = np.resize(cloud, (OUTLINE_POINTS, 3))
    squared = cloud[: 2 * _NORMAL_POINTS] @ axes.swapaxes(1, 2)
    probes = torch.from_numpy(_PROBES).float().expand(2, -1, -1)
    signature = nearest(probes, torch.from_numpy(squared).float()).distances.sqrt().numpy()
    return Outline(points.astype(np.float32), axes, signature)


def candidate_rotations(outline: Outline, reference: Outline) -> np.ndarray:
    """(49, 3, 3): no turn, then 24 that pair flat sides, then 24 that pair principal axes."""
    paired = reference.axes.swapaxes(1, 2)[:, None] @ CUBE_TURNS @ outline.axes[:, None]
    return np.concatenate([np.eye(3)[None], *paired])


def rotation_errors(
    outline: Outline, rotations: np.ndarray, references: Sequence[Outline]
) -> np.ndarray:
    """(references, rotations) Chamfer distances from the turned outline."""
    turned = torch.from_numpy((outline.points @ rotations.swapaxes(1, 2)).astype(np.float32))
    targets = torch.from_numpy(np.stack([reference.points for reference in references]))
    return chamfer_scores(targets, turned.expand(len(targets), -1, -1, -1)).numpy()


def unlikeness(outline: Outline, others: Sequence[Outline], habit: Habit) -> np.ndarray:
    """(others,) how much each signature differs under the best of the 48 pairings of axes."""
    signatures = np.array([other.signature for other in others]).swapaxes(0, 1)
    turned = outline.signature.take(_TURNED_PROBES, axis=1)  # (2, 24, probes)
    lengths = np.square(signatures).sum(axis=2) + np.square(outline.signature).sum(axis=1)[:, None]
    gaps = (lengths[..., None] - signatures @ (2 * turned).swapaxes(1, 2)).clip(1e-3)
    # Only the diagonals of the pairings' rotations are needed to judge them by the habit.
    axes = np.array([other.axes for other in others]).transpose(3, 1, 0, 2).copy()
    paired = (CUBE_TURNS @ outline.axes[:, None]).transpose(3, 0, 2, 1).copy()
    diagonals = axes @ paired  # (3, 2, others, 24)
    return (gaps * _handicaps(diagonals, habit) ** 2).min(axis=(0, 2))


def most_similar(
    outline: Outline, others: Sequence[Outline], habit: Habit, count: int
) -> list[Outline]:
    order = np.argsort(unlikeness(outline, others, habit), kind="stable")
    return [others[index] for index in order[:count]]


def keeps_upright(rotations: np.ndarray, axis: int) -> np.ndarray:
    return rotations[:, axis, axis] > _UPRIGHT_COSINE


def search(
    outline: Outline, references: Sequence[Outline], habit: Habit, count: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """The `count` best distinct rotations (R, 3, 3) among references that stand alike.

    Also gives each one's handicap (R,): the factor by which its error counts for more, because it
    departs from the collection's habit.
    """
    neighbours = most_similar(outline, references, habit, _NEIGHBOURS)
    rotations = candidate_rotations(outline, neighbours[0])
    if habit.up_axis is not None:
        headings = Rotation.from_rotvec(_HEADINGS[:, None] * np.eye(3)[habit.up_axis])
        rotations = np.concatenate([rotations, headings.as_matrix()])
        upright = keeps_upright(rotations, habit.up_axis)
        rotations[upright] = _heading_only(rotations[upright], habit.up_axis)
    handicaps = _handicaps(rotations.diagonal(axis1=1, axis2=2).T, habit, within=1 - 1e-9)
    handicaps[25:] *= 1.1  # flat sides give exact axes where they work
    errors = rotation_errors(outline, rotations, neighbours)
    # The closer half decides: the rest may be of another kind, or stand wrongly themselves.
    voters = (len(neighbours) + 1) // 2
    costs = np.log(np.sort(errors, axis=0)[:voters] + 1e-9).mean(axis=0) + np.log(handicaps)
    chosen: list[int] = []
    for index in np.argsort(costs, kind="stable"):
        traces = (rotations[chosen] * rotations[index]).sum(axis=(1, 2))
        if (traces < 1 + 2 * _UPRIGHT_COSINE).all():
            chosen.append(index)
        if len(chosen) == count:
            break
    best = rotations[chosen[0]]
    if chosen[0] and (habit.up_axis is None or not upright[chosen[0]]):
        closest = np.argsort(errors[:, chosen[0]], kind="stable")[:voters]
        rotations[chosen[0]] = _polished(outline, best, [neighbours[index] for index in closest])
    return rotations[chosen], handicaps[chosen]


def _handicaps(diagonals: np.ndarray, habit: Habit, within: float = _UPRIGHT_COSINE) -> np.ndarray:
    """(...) for the (3, ...) diagonals of rotations: the cosines by which they move each axis."""
    kept = [0, 1, 2] if habit.aligned else [] if habit.up_axis is None else [habit.up_axis]
    return np.where((diagonals[kept] > within).all(axis=0), 1.0, _UNUSUAL)


def _polished(outline: Outline, rotation: np.ndarray, references: list[Outline]) -> np.ndarray:
    """Rigid ICP onto all references at once. A result near a quarter turn is taken to be one."""
    targets = torch.from_numpy(np.stack([reference.points for reference in references]))
    points, turn = torch.from_numpy(outline.points), torch.from_numpy(rotation).float()
    for _ in range(_POLISH_ROUNDS):
        goals, weights, _ = pull((points @ turn.T).expand_as(targets), targets)
        turn = nearest_rotation((goals * weights).sum(dim=0).T @ points)
    polished = Rotation.from_matrix(turn.double().numpy()).as_matrix()
    traces = (CUBE_TURNS * polished).sum(axis=(1, 2))
    return CUBE_TURNS[traces.argmax()] if traces.max() > 1 + 2 * _SQUARE_COSINE else polished


def _heading_only(rotations: np.ndarray, axis: int) -> np.ndarray:
    first, second = (axis + 1) % 3, (axis + 2) % 3
    angles = np.arctan2(
        rotations[:, second, first] - rotations[:, first, second],
        rotations[:, first, first] + rotations[:, second, second],
    )
    return Rotation.from_rotvec(angles[:, None] * np.eye(3)[axis]).as_matrix()


def _flat_axes(cloud: np.ndarray) -> np.ndarray:
    """The rotation that brings most surface normals onto the axes; none, if that does as well."""
    normals, flatness = local_planes(KDTree(cloud), cloud[:_NORMAL_POINTS])
    axes = _AXES_STARTS
    for _ in range(12):
        cosines = axes @ normals.T  # (starts, 3, normals)
        left, _, right = np.linalg.svd((cosines * np.square(cosines) ** 2 * flatness) @ normals)
        axes = left @ right
    axes = np.concatenate([np.eye(3)[None], axes * np.sign(np.linalg.det(axes))[:, None, None]])
    squares = np.square(axes @ normals.T)
    scores = (squares * squares * squares).sum(axis=1) @ flatness
    scores[0] *= 1.02
    return axes[scores.argmax()]
