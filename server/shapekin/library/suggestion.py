"""Which members are most worth labelling."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ..kernels.pool import side_by_side
from ..parts.choosing import gists_in, most_doubtful, portrait, representatives
from ..parts.descriptors import Description, describe
from ..parts.examples import unlikeness
from ..parts.surface import surface_of
from ..wire.shape import Shape
from .lessons import DESCRIPTION_VERSION, StoredLesson
from .store import Store
from .trained import Trained

MOST_CANDIDATES = 200
_LEAST_TRIED = 32


def suggest(
    store: Store,
    trained: Trained,
    lessons: Sequence[StoredLesson],
    confidence: Callable[[Shape], float],
    count: int,
) -> list[str]:
    """Members that stand for the rest or, once there are examples, those segmented least surely."""
    taught = {lesson.stored.source for lesson in lessons}
    sources, portraits = _candidates(store, trained)
    if not lessons:
        chosen = [sources[index] for index in representatives(portraits, count)]
    elif fresh := [index for index, source in enumerate(sources) if source not in taught]:
        # Segmenting is slow, so only the members that are least like the examples are tried.
        known = np.stack([lesson.gist(False) for lesson in lessons])
        gaps = np.array([unlikeness(known, gist).min() for gist in gists_in(portraits[fresh])])
        tried = np.array(fresh)[np.argsort(-gaps)[: max(_LEAST_TRIED, 3 * count)]]
        asked = [sources[index] for index in tried]
        doubts = 1 - np.array(side_by_side(lambda s: confidence(store.member_shape(s)), asked))
        chosen = [sources[tried[index]] for index in most_doubtful(portraits[tried], doubts, count)]
    else:
        chosen = []
    worst_first = [trained.sources[index] for index in np.argsort(-trained.errors)]
    return [s for s in dict.fromkeys(chosen + worst_first) if s not in taught][:count]


def _candidates(store: Store, trained: Trained) -> tuple[list[str], np.ndarray]:
    """A fair sample of the members, and their portraits."""
    members = np.random.default_rng(0).permutation(len(trained.sources))[:MOST_CANDIDATES]
    members.sort()
    sources = [trained.sources[index] for index in members]
    name = f"portraits {DESCRIPTION_VERSION} {trained.stamp}"
    if kept := store.derived(name):
        return sources, kept["portraits"]

    def described(source: str) -> Description:
        return describe(surface_of(store.member_shape(source)))

    descriptions = side_by_side(described, sources)
    means = np.stack([description.keys.mean(axis=0) for description in descriptions])
    typical = descriptions[np.square(means - means.mean(axis=0)).sum(axis=1).argmin()]
    portraits = np.stack(side_by_side(partial(portrait, reference=typical), descriptions))
    store.put_derived(name, trained.stamp, {"portraits": portraits})
    return sources, portraits
