"""A library's examples in the form that the combined method reads, worked out once and kept."""

import threading
from collections import OrderedDict

import numpy as np

from ..parts.examples import Example, example_arrays, example_from, gist_of
from ..parts.fingerprints import fingerprint
from ..wire.shape import Labels
from .store import Arrays, Store, StoredExample

DESCRIPTION_VERSION = 2
"""Raise this when what is worked out about a shape changes, so that libraries do it again."""

_MOST_IN_MEMORY = 64


class Lessons:
    """Outlives changes to the library, so teaching one example leaves the others ready."""

    def __init__(self, store: Store):
        self.store = store
        self._known: dict[str, StoredLesson] = {}
        self._loaded: OrderedDict[tuple[str, bool], Example] = OrderedDict()
        self._lock = threading.Lock()

    def current(self) -> list["StoredLesson"]:
        self._known = {
            stored.stamp: self._known.get(stored.stamp) or StoredLesson(self, stored)
            for stored in self.store.examples()
        }
        return list(self._known.values())

    def loaded(self, lesson: "StoredLesson", as_cloud: bool) -> Example:
        key = (lesson.stored.stamp, as_cloud)
        with self._lock:
            if key not in self._loaded:
                arrays = lesson.arrays("patches", as_cloud)
                self._loaded[key] = example_from(lesson.stored.stamp, lesson.stored.names, arrays)
                if len(self._loaded) > _MOST_IN_MEMORY:
                    self._loaded.popitem(last=False)
            self._loaded.move_to_end(key)
            return self._loaded[key]


class StoredLesson:
    def __init__(self, lessons: Lessons, stored: StoredExample):
        self._lessons, self.stored = lessons, stored
        self._summaries: dict[bool, Arrays] = {}

    @property
    def is_cloud(self) -> bool:
        return bool(self._summary(False)["is_cloud"])

    @property
    def fingerprint(self) -> np.ndarray:
        return self._summary(False)["fingerprint"]

    def gist(self, as_cloud: bool) -> np.ndarray:
        return self._summary(as_cloud and not self.is_cloud)["gist"]

    def example(self, as_cloud: bool) -> Example:
        return self._lessons.loaded(self, as_cloud and not self.is_cloud)

    def arrays(self, kind: str, sampled: bool) -> Arrays:
        """The "summary" or the "patches" of the example, or of a cloud that is sampled from it."""
        store, (source, stamp, names) = self._lessons.store, self.stored
        prefix = f"parts {DESCRIPTION_VERSION} {stamp} {'sampled' if sampled else 'own'}"
        if arrays := store.derived(f"{prefix} {kind}"):
            return arrays
        shape, labels = store.example(source)
        # Another caller may have replaced the example since it was listed.
        patches = example_arrays(shape, Labels(names, labels.renumbered(names)), as_cloud=sampled)
        summary = {
            "gist": gist_of(example_from(stamp, names, patches).description),
            "fingerprint": fingerprint(shape),
            "is_cloud": np.array(shape.is_cloud),
        }
        made = {"patches": patches, "summary": summary}
        for name, arrays in made.items():
            store.put_derived(f"{prefix} {name}", stamp, arrays)
        return made[kind]

    def _summary(self, sampled: bool) -> Arrays:
        if sampled not in self._summaries:
            self._summaries[sampled] = self.arrays("summary", sampled)
        return self._summaries[sampled]
