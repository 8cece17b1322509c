"""Answering part questions from one state of a library's examples and training."""

import numpy as np

from ..geometry.sampling import element_areas
from ..linear.space import warped
from ..parts.answers import WHOLE, spots_of
from ..parts.fingerprints import fingerprint, same_shape
from ..parts.kin import Kin
from ..parts.segmenter import find_parts, resemblance, target_of
from ..parts.transfer import labels_from_votes, prototype_votes, transfer, vertex_weights
from ..wire.results import Segmentation
from ..wire.shape import UNKNOWN, Labels, Shape
from .lessons import Lessons
from .suggestion import suggest
from .trained import Trained


class Labelling:
    """The library makes a new one whenever its examples or its training change."""

    def __init__(self, lessons: Lessons, trained: Trained | None):
        self._store, self._trained, self._lessons = lessons.store, trained, lessons.current()
        self._examples = [lesson.stored for lesson in self._lessons]
        self._names = tuple(dict.fromkeys(n for example in self._examples for n in example.names))
        self._kin = Kin(*trained.space.stance) if trained and trained.space.stance else None
        self._own_prototypes: dict[str, int] = {}
        self._prototype_labels: dict[int, Labels] = {}

    def prepare(self) -> None:
        """Do after teaching what the next segmentation would otherwise wait for."""
        for lesson in self._lessons:
            lesson.gist(False)

    def suggest(self, count: int) -> list[str]:
        def confidence(shape: Shape) -> float:
            target = target_of(shape)
            return find_parts(shape, target, self._lessons, self._names, self._kin).confidence

        assert self._trained
        return suggest(self._store, self._trained, self._lessons, confidence, count)

    def fit(self, shape: Shape) -> float:
        if self._lessons:
            return resemblance(target_of(shape), self._lessons)
        if not self._trained:
            return 0.0
        return self._trained.space.score(self._trained.space.locate(shape).error)

    def segment(self, shape: Shape, method: str) -> Segmentation:
        return self._by_prototype(shape) if method == "prototype" else self._combined(shape)

    def _combined(self, shape: Shape) -> Segmentation:
        target = target_of(shape)
        found, confidence, fit = find_parts(shape, target, self._lessons, self._names, self._kin)
        if (taught := self._as_taught(shape)) is not None:
            known = taught != UNKNOWN
            found = found._replace(
                parts=np.where(known, taught, found.parts),
                wholeness=np.where(known, 1, found.wholeness),
            )
            confidence += (1 - confidence) * float(np.average(known, weights=element_areas(shape)))
        spots = spots_of(shape, target.surface, found)
        del target  # as large as the mesh
        prototype = self._trained.space.locate(shape).prototype if self._trained else None
        labels = Labels(self._names, found.parts)
        weights, straddling = vertex_weights(shape, labels), np.flatnonzero(found.wholeness < WHOLE)
        return Segmentation(labels, weights, confidence, straddling, prototype, fit, spots)

    def _as_taught(self, shape: Shape) -> np.ndarray | None:
        """(P,) the artist's own labels, if the shape is an example or a copy of one."""
        own = fingerprint(shape)
        same = [each.stored.source for each in self._lessons if same_shape(each.fingerprint, own)]
        if not same:
            return None
        labels = self._store.example(shape.source if shape.source in same else same[-1])[1]
        return (
            labels.renumbered(self._names) if len(labels.indices) == shape.element_count else None
        )

    def _by_prototype(self, shape: Shape) -> Segmentation:
        assert self._trained
        space = self._trained.space
        fit = space.locate(shape)
        known = self.prototype_labels(fit.prototype)
        assert known
        indices, shares = transfer(shape, fit.sample.frame, warped(fit).numpy(), known)
        labels = Labels(self._names, indices)
        confidence = float(np.average(shares, weights=element_areas(shape)))
        weights, straddling = vertex_weights(shape, labels), np.flatnonzero(shares < WHOLE)
        return Segmentation(
            labels, weights, confidence, straddling, fit.prototype, space.score(fit.error)
        )

    def prototype_labels(self, prototype: int) -> Labels | None:
        """By the vote of the examples that are nearest to this prototype, or else of all."""
        if not (self._examples and self._trained):
            return None
        if prototype not in self._prototype_labels:
            space = self._trained.space
            sources = [example.source for example in self._examples]
            for source in sources:
                if source not in self._own_prototypes:
                    shape = self._store.example(source)[0]
                    self._own_prototypes[source] = space.locate(shape).prototype
            votes = np.zeros(1)
            for source in [s for s in sources if self._own_prototypes[s] == prototype] or sources:
                shape, labels = self._store.example(source)
                fit = space.locate(shape, among=[prototype])
                indices, points = labels.renumbered(self._names), warped(fit).numpy()
                own = prototype_votes(shape, indices, len(self._names), fit.sample.frame, points)
                votes = votes + own / (fit.error + 1e-6) ** 2
            indices = labels_from_votes(votes, space.family(prototype)[0].numpy())
            self._prototype_labels[prototype] = Labels(self._names, indices)
        return self._prototype_labels[prototype]
