"""Work that never holds Blender for long. Nothing here touches bpy.

A job is a generator. It yields wherever it may be paused, and yields WAITING when only the server
or the artist can move it on. Between two yields the artist may edit, delete or undo anything, so
nothing of Blender's is kept across one.
"""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from .wire.client import Client
from .wire.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")
Steps = Generator[bool | None, None, Result]

WAITING = True
IN_FLIGHT = 4
"""Shapes under way at once: enough to keep the server busy while the next one is read."""


@dataclass(frozen=True)
class Question:
    """Something that a job would not do unasked, and the arguments that run it with consent."""

    text: str
    button: str
    arguments: dict[str, Any]


class Job:
    """What a running command knows: its progress, its requests, and what it had to leave out."""

    def __init__(self, title: str, connect: Callable[[], Client | None]) -> None:
        self.title = title
        self.status = title
        self.fraction = 0.0
        self.problems: list[str] = []
        """A sentence for each shape that was left out or needs a look."""
        self.question: Question | None = None
        self.cancelled = False
        self.writing = False
        """Whether it has begun to change the scene. From then on it can't be cancelled."""
        self._connect = connect

    def show(self, status: str, done: float = 0, total: float = 1) -> None:
        self.status, self.fraction = status, done / max(total, 1)

    def client(self) -> Steps[Client]:
        status = self.status
        while (client := self._connect()) is None:
            self.status = "Starting the server"
            yield WAITING
        self.status = status
        return client

    def ask(self, request: Any) -> Steps[Any]:
        """Send a request or a transfer, and return its reply. Raises the server's error."""
        client = yield from self.client()
        pending = client.submit(request)
        try:
            while not pending.poll():
                yield WAITING
        except GeneratorExit:
            pending.cancel()
            raise
        return pending.result()

    def each(
        self,
        verb: str,
        items: Sequence[Item],
        work: Callable[[Item], Steps[Result]],
        at_once: int = IN_FLIGHT,
    ) -> Steps[list[Result]]:
        """Run `work` on every item, and return the results in the items' order.

        An item that raises InputError is noted in `problems` and the rest finish. If none
        finishes, the first error is raised.
        """
        queue = deque(enumerate(items))
        running: dict[int, Steps[Result]] = {}
        results: dict[int, Result] = {}
        errors: list[InputError] = []
        try:
            while queue or running:
                while queue and len(running) < at_once:
                    index, item = queue.popleft()
                    running[index] = work(item)
                done = len(results) + len(errors)
                count = f" {done + 1} of {len(items)}" if len(items) > 1 else ""
                self.show(verb + count, done, len(items))
                idle = True
                for index, steps in list(running.items()):
                    try:
                        if next(steps) is WAITING:
                            continue
                    except StopIteration as stop:
                        results[index] = stop.value
                        del running[index]
                    except InputError as error:
                        errors.append(error)
                        del running[index]
                    idle = False
                    yield None
                if idle:
                    yield WAITING
        finally:
            for steps in running.values():
                steps.close()
        failed = bool(errors) and not results
        self.problems.extend(str(error) for error in errors[failed:])
        if failed:
            raise errors[0]
        return [results[index] for index in sorted(results)]


def pause(seconds: float) -> Steps[None]:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        yield WAITING


def finish(steps: Steps[Result]) -> Result:
    """Run to the end without giving way, as a script wants."""
    try:
        while True:
            if next(steps) is WAITING:
                time.sleep(0.003)
    except StopIteration as stop:
        return stop.value
    finally:
        steps.close()


def advance(steps: Steps[Any], seconds: float) -> None:
    """Run until the job waits or the time is spent. Raises StopIteration at its end."""
    end = time.perf_counter() + seconds
    while next(steps) is not WAITING and time.perf_counter() < end:
        pass


def slices(count: int, size: int) -> Iterable[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def some_of(names: Sequence[str]) -> str:
    """The first name, and how many more there are."""
    return f'"{names[0]}"' + (f" and {counted(len(names) - 1, 'other')}" if names[1:] else "")
