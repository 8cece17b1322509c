"""The server's libraries as last listed, for the panel, which can't wait for an answer."""

import bpy

from . import job_operator, server
from .jobs import Job, Steps, advance
from .wire import messages
from .wire.errors import ShapekinError

entries: dict[str, messages.LibraryEntry] = {}
_fetching: Steps[None] | None = None


def refresh(job: Job) -> Steps[None]:
    listed = yield from job.ask(messages.ListLibraries())
    entries.clear()
    entries.update((entry.name, entry) for entry in listed)


def spelling(name: str) -> str:
    """The listed library that the server would take the name for, or else the name."""
    return next((each for each in entries if each.casefold() == name.strip().casefold()), name)


def has(name: str) -> bool:
    return spelling(name) in entries


def request() -> None:
    """List the libraries in the background. The server's own status row tells of a failure."""
    global _fetching
    _stop()
    _fetching = refresh(Job("List Libraries", server.connect))
    bpy.app.timers.register(_tick, persistent=True)


def request_once() -> None:
    """For the tab's first drawing. It starts the server, which is then warm by the first click."""
    if _fetching is None:
        request()


def reset() -> None:
    _stop()
    entries.clear()


def _stop() -> None:
    global _fetching
    if bpy.app.timers.is_registered(_tick):
        bpy.app.timers.unregister(_tick)
    if _fetching:
        _fetching.close()
    _fetching = None


def _tick() -> float | None:
    assert _fetching is not None
    try:
        advance(_fetching, 0)
    except (StopIteration, ShapekinError):
        job_operator.redraw()
        return None
    return 0.1
