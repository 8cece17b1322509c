"""Tables 1 and 2 of the paper: how well the prototypes cluster and reconstruct ModelNet."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from shapekin_training.survey import survey

from ..wire.results import Progress
from .experiment import Case, Conditions, Experiment

_PROTOTYPES_ONLY = {"alignment": "none", "dimensions": 0}
ROWS: dict[str, dict[str, Any]] = {
    "prototypes": _PROTOTYPES_ONLY,
    "prototypes-supervised": {**_PROTOTYPES_ONLY, "supervision": "classes"},
    "rigid": {"alignment": "rigid", "dimensions": 0},
    "isotropic": {"alignment": "isotropic", "dimensions": 0},
    "anisotropic": {"alignment": "anisotropic", "dimensions": 0},
    "linear": {"alignment": "linear", "dimensions": 0},
    "affine": {"dimensions": 0},
    "affine-supervised": {"dimensions": 0, "supervision": "classes"},
    "pointwise-1": {"dimensions": 1, "basis": "pointwise"},
    "implicit-1": {"dimensions": 1},
    "implicit-1-supervised": {"dimensions": 1, "supervision": "classes"},
    "pointwise-5": {"dimensions": 5, "basis": "pointwise"},
    "implicit-5": {"dimensions": 5},
    "implicit-5-supervised": {"dimensions": 5, "supervision": "classes"},
}
ROTATED_ROWS = ("prototypes", "affine", "implicit-1", "implicit-5")


def score_clustering(
    cases: Sequence[Case], conditions: Conditions, *, refine: bool
) -> dict[str, float]:
    """Accuracy in percent, and Chamfer distances times 1000.

    As in the paper, an unsupervised model learns from the test shapes too, and each prototype takes
    the commonest class of its training shapes. A supervised one sees training shapes only.
    """
    supervised = conditions.settings.supervision == "classes"
    names, classes = np.unique([case.category for case in cases], return_inverse=True)
    conditions = conditions.changed(prototypes=conditions.settings.prototypes or len(names))
    learned = [case for case in cases if not (supervised and case.is_test)]
    experiment = Experiment(learned, conditions, classes=supervised)
    fits = [experiment.assign(*batch) for batch in experiment.batches(cases)]
    prototypes = torch.cat([fit.prototypes for fit in fits]).cpu().numpy()
    errors = torch.cat([fit.errors for fit in fits]).cpu().numpy() * 1000
    test = np.array([case.is_test for case in cases])
    counts = np.zeros((conditions.settings.prototypes, len(names)))
    np.add.at(counts, (prototypes[~test], classes[~test]), 1)
    scores = {
        "accuracy": 100 * (counts.argmax(axis=1)[prototypes] == classes)[test].mean(),
        "chamfer": errors.mean(),
        "test_chamfer": errors[test].mean(),
    }
    if refine:
        scores["refined_test_chamfer"] = 1000 * _refined_error(experiment, cases, conditions)
    return {name: float(value) for name, value in scores.items()}


def _refined_error(experiment: Experiment, cases: Sequence[Case], conditions: Conditions) -> float:
    """What `reconstruct` reports for the test shapes: the distance to points that it never saw."""
    space, _ = survey(experiment.trainer, experiment.stance, conditions.progress)
    tests = [case for case in cases if case.is_test]
    errors = []
    for case in tests:
        errors.append(space.reconstruct(case.sample).error)
        conditions.progress(Progress("Refining", len(errors), len(tests)))
    return float(np.mean(errors))
