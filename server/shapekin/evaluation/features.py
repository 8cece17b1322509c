"""Table 5 of the paper: what a linear SVM can tell from the model's features."""

from collections.abc import Sequence

import numpy as np
import torch
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from ..linear.assignment import score_prototypes
from .experiment import Case, Conditions, Experiment

_PROTOTYPES = 55
_TEMPERATURE = 100
_SVM_STRENGTH = 0.1


def score_features(
    cases: Sequence[Case], learn_from: Sequence[Case] | None, conditions: Conditions
) -> dict[str, float]:
    """Accuracy in percent for each feature set. By default the training cases teach the model."""
    learn_from = learn_from or [case for case in cases if not case.is_test]
    conditions = conditions.changed(prototypes=conditions.settings.prototypes or _PROTOTYPES)
    experiment = Experiment(learn_from, conditions)
    fitter, rows = experiment.fitter, []
    for _, clouds in experiment.batches(cases):
        placements = fitter.place(clouds)
        errors = score_prototypes(clouds, fitter.families, placements)
        softmin = (-_TEMPERATURE * errors).softmax(dim=1)
        rows.append((softmin, placements.coefficients.flatten(1), fitter.model.embed(clouds)))
    distances, coordinates, embedding = (
        torch.cat(c).cpu().numpy() for c in zip(*rows, strict=True)
    )
    feature_sets = {
        "distances": distances,
        "distances_and_coordinates": np.hstack([distances, coordinates]),
        "embedding": embedding,
    }
    classes = np.array([case.category for case in cases])
    test = np.array([case.is_test for case in cases])
    accuracies = {}
    for name, features in feature_sets.items():
        svm = make_pipeline(StandardScaler(), LinearSVC(C=_SVM_STRENGTH, dual=False, tol=1e-3))
        svm.fit(features[~test], classes[~test])
        accuracies[name] = 100 * float(svm.score(features[test], classes[test]))
    return accuracies
