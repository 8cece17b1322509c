"""When each part of the model starts to learn, and how fast.

Stages are those of `LinearShapes`: prototypes, then alignment, then one basis dimension at a time.
A round is the stretch of steps after which clusters are reassigned and progress is judged.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from .settings import Settings

_LEAST_BATCH = 8  # a smaller set repeats its shapes, since batch norms need a batch
_PLATEAU_PATIENCE = 10  # epochs
_PLATEAU_GAIN = 1e-4
_PLATEAU_WARM_UP = 50  # epochs
_TIMED_ROUNDS = 100
_TIMED_ALIGNMENT_FROM = 0.02  # these are shares of the whole run
_TIMED_BASIS_FROM = 0.10
_TIMED_COMPLETE_FROM = 0.30
_GRAPH_SIZES = (500, 2000)  # the next two follow the number of shapes, since few make a poor graph
_HELD_UNTIL = (0.1, 0.6)
_LOYALTY = (0.0, 0.1)
_TIMED_PROTOTYPE_PACE = 2


@dataclass
class Course:
    """How far a run has come."""

    step: int = 0
    stage_starts: list[int] = field(default_factory=lambda: [0])
    best_loss: float = math.inf
    stalled_rounds: int = 0

    @property
    def stage(self) -> int:
        return len(self.stage_starts) - 1


class Curriculum:
    """The paper's plateau schedule, or a timed one that fits every stage into a fixed run."""

    def __init__(self, settings: Settings, shapes: int, last_stage: int):
        self.batch_size = min(settings.batch_size, max(shapes, _LEAST_BATCH))
        self.epoch_steps = max(1, shapes // self.batch_size)
        self.steps = min(settings.steps, settings.epochs * self.epoch_steps)
        self._rate = settings.learning_rate
        self._last_stage = last_stage
        self._timed = settings.curriculum == "timed"
        holds = self._timed and settings.start == "graph"
        self._held_steps = holds * float(np.interp(shapes, _GRAPH_SIZES, _HELD_UNTIL)) * self.steps
        self._loyalty = holds * float(np.interp(shapes, _GRAPH_SIZES, _LOYALTY))
        if self._timed:
            self.round_steps = max(10, self.steps // _TIMED_ROUNDS)
            self._warm_up = max(1.0, 0.04 * self.steps)
        else:
            self.round_steps = self.epoch_steps
            self._warm_up = _PLATEAU_WARM_UP * self.epoch_steps

    def rates(self, course: Course) -> list[float]:
        """The learning rate of each stage that has begun. New ones rise from a tenth."""
        rate = self._rate
        if self._timed:
            rate *= min(1.0, (1 - course.step / self.steps) / 0.6)
        ages = [(course.step - start) / self._warm_up for start in course.stage_starts[1:]]
        pace = _TIMED_PROTOTYPE_PACE if self._timed else 1
        return [pace * rate, *(rate * min(1.0, 0.1 + 0.9 * age) for age in ages)]

    def holds_clusters(self, course: Course) -> bool:
        """Shapes keep their start until each model has learned its own kind well."""
        return course.step < self._held_steps

    def leaving_handicap(self, course: Course) -> float:
        """Afterwards a shape moves only for a clear gain, or models would creep across kinds."""
        return math.inf if self.holds_clusters(course) else 1 + self._loyalty

    def note_round(self, course: Course, loss: float) -> None:
        improved = loss < course.best_loss * (1 - _PLATEAU_GAIN)
        course.best_loss = loss if improved else course.best_loss
        course.stalled_rounds = 0 if improved else course.stalled_rounds + 1

    def advance(self, course: Course) -> None:
        """Begin the stages that are due."""
        while course.stage < self._last_stage and self._is_due(course):
            course.stage_starts.append(course.step)
            course.best_loss, course.stalled_rounds = math.inf, 0

    def _is_due(self, course: Course) -> bool:
        if not self._timed:
            return course.stalled_rounds >= _PLATEAU_PATIENCE
        share = _TIMED_ALIGNMENT_FROM
        if course.stage:
            added = (course.stage - 1) / (self._last_stage - 1)
            share = _TIMED_BASIS_FROM + added * (_TIMED_COMPLETE_FROM - _TIMED_BASIS_FROM)
        return course.step >= int(share * self.steps)
