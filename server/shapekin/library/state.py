"""One moment of a library, with the engines that answer from it, each made when first needed."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import torch

from .labelling import Labelling
from .lessons import Lessons
from .store import Stamps
from .trained import Trained, read_trained

if TYPE_CHECKING:
    from .matcher import Matcher
    from .matching import Matching

T = TypeVar("T")


class State:
    def __init__(
        self, stamps: Stamps, lessons: Lessons, device: torch.device, before: "State | None"
    ):
        self.stamps, self._lessons, self._device = stamps, lessons, device
        self.trained: Trained | None
        if before and before.stamps.training == stamps.training:
            self.trained = before.trained
        else:
            self.trained = read_trained(lessons.store, device)
        self._engines: dict[str, Any] = {}
        self._lock = threading.Lock()

    @property
    def labelling(self) -> Labelling:
        return self._once("labelling", lambda: Labelling(self._lessons, self.trained))

    @property
    def matching(self) -> "Matching":
        from .matching import Matching

        return self._once("matching", lambda: Matching(self._lessons.store))

    @property
    def matcher(self) -> "Matcher":
        """Only for a trained library."""
        from .matcher import Matcher

        trained = self.trained
        assert trained
        return self._once("matcher", lambda: Matcher(self._lessons.store, trained, self._device))

    def _once(self, name: str, make: Callable[[], T]) -> T:
        with self._lock:
            if name not in self._engines:
                self._engines[name] = make()
            return self._engines[name]
