"""Results to standard output; progress and messages to standard error.

Names of files and parts are other people's text, so nothing here interprets what it prints.
"""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NoReturn, TextIO

from ..wire.errors import InputError, ShapekinError

if TYPE_CHECKING:
    from ..wire.results import Progress

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]")


def say(line: str) -> None:
    _write(sys.stdout, line)


def note(line: str) -> None:
    _write(sys.stderr, line)


def show(record: Mapping[str, object], line: str, as_json: bool) -> None:
    """One result, for a program or for a person."""
    say(json.dumps(record) if as_json else line)


def show_table(rows: Mapping[str, object]) -> None:
    width = max(map(len, rows))
    for title, value in rows.items():
        say(f"{title:<{width}}  {value}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def end_process(status: int) -> NoReturn:
    """All is saved by now. Tearing down torch is slow, and can abort under its own threads."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(status)


def _write(stream: TextIO, line: str) -> None:
    # One write a line, so that the lines of several processes never mingle.
    stream.write(_CONTROL_CHARACTERS.sub(lambda found: repr(found[0])[1:-1], line) + "\n")
    stream.flush()


class Skipped:
    """Names each bad input when it is met, so that the command can go on and fail at its end."""

    def __init__(self) -> None:
        self.count = 0

    def add(self, error: ShapekinError) -> None:
        self.count += 1
        note(f"Skipped: {error}")

    @contextmanager
    def on_bad_input(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.add(error)

    def check(self, done: str) -> None:
        if self.count:
            raise ShapekinError(f"Skipped {counted(self.count, 'input')}, named above. {done}.")


@contextmanager
def progress_bar() -> Iterator[Callable[["Progress"], None]]:
    """A bar on a terminal, and in a log a line for each stage. Under torchrun, the leader's."""
    from rich import progress as bars
    from rich.console import Console

    from shapekin_training.distributed import is_leader

    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    drawn = is_leader() and console.is_interactive
    display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        console=console,
        transient=True,
        # Results that go to a pipe must not be drawn above the bar instead.
        redirect_stdout=sys.stdout.isatty(),
    )
    task = display.add_task("Starting", total=None)
    stage = ""

    def update(progress: "Progress") -> None:
        nonlocal stage
        if progress.stage != stage:
            stage = progress.stage
            display.reset(task, description=stage, total=progress.total, completed=progress.done)
            if is_leader() and not drawn:
                note(f"{stage}...")
        display.update(task, completed=progress.done, total=progress.total or None)

    if drawn:
        display.start()
    try:
        yield update
    finally:
        if drawn:
            display.stop()
