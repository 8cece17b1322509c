"""Which members are most worth labelling."""

import numpy as np
import torch
from scipy.spatial.distance import cdist

from ..linear.model import Placement
from .trained import Trained

_MOST_CANDIDATES = 2000
_DESCRIBING_POINTS = 48
_OTHER_PROTOTYPE = 0.1  # the squared distance that is put between members of different prototypes


def representative_members(trained: Trained, count: int, taught: set[str]) -> list[str]:
    """Members that best stand for the rest, beyond those that are taught already."""
    known = np.array([source in taught for source in trained.sources])
    others = np.random.default_rng(0).permutation(np.flatnonzero(~known))
    members = np.concatenate([np.flatnonzero(known), others[: max(_MOST_CANDIDATES, count)]])
    distances = _distances(trained, members)
    chosen = list(range(known.sum()))
    for _ in range(min(count, len(others))):
        totals = np.minimum(distances, distances[chosen].min(axis=0, initial=np.inf)).sum(axis=1)
        totals[chosen] = np.inf
        chosen.append(int(totals.argmin()))
    return [trained.sources[index] for index in members[chosen[known.sum() :]]]


def _distances(trained: Trained, members: np.ndarray) -> np.ndarray:
    """(S, S) how badly each member stands for each other. One that fits badly stands for few."""
    prototypes = trained.prototypes[members]
    arrays = (trained.affines, trained.coefficients)
    placements = Placement(*(torch.from_numpy(values[members]) for values in arrays))
    families = trained.space.fitter.families[..., :_DESCRIBING_POINTS].cpu()
    places = (placements.mixing() @ families[prototypes]).flatten(1).numpy()
    within = cdist(places, places, "sqeuclidean") / _DESCRIBING_POINTS
    alike = prototypes[:, None] == prototypes
    return (
        np.where(alike, within.clip(max=_OTHER_PROTOTYPE / 2), _OTHER_PROTOTYPE)
        + trained.errors[members, None]
    )
