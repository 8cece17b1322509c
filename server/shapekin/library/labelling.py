"""Answering part questions from one state of a library's examples and training."""

import numpy as np

from ..geometry.sampling import element_areas
from ..linear.space import warped
from ..parts.transfer import labels_from_votes, prototype_votes, transfer, vertex_weights
from ..wire.errors import LibraryError
from ..wire.results import Segmentation
from ..wire.shape import Labels, Shape
from .store import Store
from .suggestion import representative_members
from .trained import Trained


class Labelling:
    """The library makes a new one whenever its examples or its training change."""

    def __init__(self, store: Store, trained: Trained | None):
        self._store, self._trained = store, trained
        self._examples = store.examples()
        self._names = tuple(dict.fromkeys(n for example in self._examples for n in example.names))
        self._own_prototypes: dict[str, int] = {}
        self._prototype_labels: dict[int, Labels] = {}

    def prepare(self) -> None:
        """Do after teaching what the next segmentation would otherwise wait for."""

    def suggest(self, count: int) -> list[str]:
        assert self._trained
        return representative_members(self._trained, count, {e.source for e in self._examples})

    def fit(self, shape: Shape) -> float:
        if not self._trained:
            return 0.0
        return self._trained.space.score(self._trained.space.locate(shape).error)

    def segment(self, shape: Shape, method: str) -> Segmentation:
        if not self._trained:
            raise LibraryError(f"{self._store.path.name} has no prototypes. Train it first.")
        space = self._trained.space
        fit = space.locate(shape)
        known = self.prototype_labels(fit.prototype)
        assert known
        indices, shares = transfer(shape, fit.sample.frame, warped(fit).numpy(), known)
        labels = Labels(self._names, indices)
        confidence = float(np.average(shares, weights=element_areas(shape)))
        weights, straddling = vertex_weights(shape, labels), np.flatnonzero(shares < 0.7)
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
                fit = space.locate(shape, prototype=prototype)
                indices, points = labels.renumbered(self._names), warped(fit).numpy()
                own = prototype_votes(shape, indices, len(self._names), fit.sample.frame, points)
                votes = votes + own / fit.error**2
            indices = labels_from_votes(votes, space.family(prototype)[0].numpy())
            self._prototype_labels[prototype] = Labels(self._names, indices)
        return self._prototype_labels[prototype]
