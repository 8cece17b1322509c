"""Tables 3 and 4 of the paper: ShapeNetPart's parts, carried by the prototypes' points."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from ..kernels import nearest
from ..linear.model import Placement
from ..parts.transfer import labels_from_votes
from ..wire.errors import InputError
from .experiment import Case, Conditions, Experiment
from .metrics import part_iou

Encoder = Literal["shared", "per-class"]

_PROTOTYPES_A_CLASS = 10


def score_few_shot(
    cases: Sequence[Case], conditions: Conditions, encoder: Encoder
) -> dict[str, float]:
    """Mean IoU in percent, with prototypes labelled by one random member, and by vote."""
    groups = [list(cases)] if encoder == "shared" else list(_by_class(cases).values())
    ious: dict[str, dict[str, float]] = {"random": {}, "vote": {}}
    for group in groups:
        train = [case for case in group if not case.is_test]
        experiment = Experiment(train, _with_prototypes(train, conditions), classes=True)
        for name, votes in _member_votes(experiment, train, conditions.settings.seed).items():
            points = experiment.fitter.families[:, :3].mT.contiguous().cpu().numpy()
            labels = np.stack(
                [labels_from_votes(*pair) for pair in zip(votes, points, strict=True)]
            )
            ious[name] |= _class_ious(experiment, group, labels)
    return {
        f"{name}/{key}": value
        for name, each in ious.items()
        for key, value in _with_mean(each).items()
    }


def score_low_shot(
    cases: Sequence[Case], conditions: Conditions, percent: float
) -> dict[str, float]:
    """Mean IoU in percent, after training on a labelled share of each class's training shapes."""
    random = np.random.default_rng(conditions.settings.seed)
    labelled = []
    for members in _by_class([case for case in cases if not case.is_test]).values():
        count = math.ceil(len(members) * percent / 100)
        labelled += [members[index] for index in random.permutation(len(members))[:count]]
    experiment = Experiment(
        labelled, _with_prototypes(labelled, conditions), classes=True, parts=True
    )
    parts = experiment.trainer.prototype_parts
    assert parts is not None
    return _with_mean(_class_ious(experiment, cases, parts.cpu().numpy()))


def _by_class(cases: Sequence[Case]) -> dict[str, list[Case]]:
    classes: dict[str, list[Case]] = {}
    for case in cases:
        if case.parts is None:
            raise InputError(f"A shape of the class {case.category} has no part labels. Add them.")
        classes.setdefault(case.category, []).append(case)
    return classes


def _with_prototypes(train: Sequence[Case], conditions: Conditions) -> Conditions:
    """The setting counts prototypes for each class here."""
    each = conditions.settings.prototypes or _PROTOTYPES_A_CLASS
    total = sum(min(each, len(members)) for members in _by_class(train).values())
    return conditions.changed(prototypes=total)


def _matches(
    experiment: Experiment, cases: Sequence[Case], *, from_prototype: bool
) -> Iterator[tuple[Case, int, np.ndarray]]:
    """Each case, its prototype, and the nearest points from its reconstruction or to it."""
    for batch, clouds in experiment.batches(cases):
        fits = experiment.assign(batch, clouds, class_known=True)
        points = experiment.fitter.points(
            fits.prototypes, Placement(fits.affines, fits.coefficients)
        )
        found = nearest(points, clouds) if from_prototype else nearest(clouds, points)
        yield from zip(batch, fits.prototypes.tolist(), found.indices.cpu().numpy(), strict=True)


def _member_votes(
    experiment: Experiment, train: Sequence[Case], seed: int
) -> dict[str, np.ndarray]:
    """(K, M, L) votes by one random member of each prototype, and by all of them."""
    count, _, points = experiment.fitter.families.shape
    everyone = np.zeros((count, points, max(case.part_count for case in train)), np.int32)
    first = everyone.copy()
    shuffled = [train[index] for index in np.random.default_rng(seed).permutation(len(train))]
    for case, prototype, indices in _matches(experiment, shuffled, from_prototype=True):
        assert case.parts is not None
        votes = case.parts[indices, None] == np.arange(everyone.shape[2])
        everyone[prototype] += votes
        if not first[prototype].any():
            first[prototype] = votes
    return {"random": first, "vote": everyone}


def _class_ious(
    experiment: Experiment, cases: Sequence[Case], labels: np.ndarray
) -> dict[str, float]:
    """From the (K, M) labels of the prototypes' points."""
    ious: dict[str, list[float]] = {}
    tests = [case for case in cases if case.is_test]
    for case, prototype, indices in _matches(experiment, tests, from_prototype=False):
        assert case.parts is not None
        iou = part_iou(
            case.parts, labels[prototype, indices], np.ones(len(indices)), case.part_count
        )
        ious.setdefault(case.category, []).append(100 * iou)
    return {category: float(np.mean(values)) for category, values in ious.items()}


def _with_mean(ious: dict[str, float]) -> dict[str, float]:
    return {**ious, "mean": float(np.mean(list(ious.values())))}
