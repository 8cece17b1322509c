"""The server's loop. It only moves messages, so it answers for its status whatever else runs."""

import ipaddress
import logging
import os
import signal
import socket
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import psutil

from ..wire import codec
from ..wire.codec import Frame
from ..wire.connection import Connection, default_home
from ..wire.errors import ServerError, ShapekinError
from ..wire.limits import MAX_MESSAGE_BYTES, check_limit
from ..wire.version import VERSION
from .door import Door, public_key
from .engine import Engine
from .handlers import Handlers
from .home import Home
from .workers import Workers

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.25
_PATIENCE_SECONDS = 5.0


def serve(
    *,
    home: Path | None = None,
    host: str = "127.0.0.1",
    port: int | None = None,
    device: str | None = None,
    parent: int | None = None,
    starters: bool = True,
    announce: Callable[[Connection], None] | None = None,
) -> None:
    """Serve the libraries in `home` until SIGINT or SIGTERM, or until process `parent` ends.

    `announce` is called once clients can connect, with the connection that other machines need.
    """
    folder = Home(home or default_home())
    # The loop gives up the GIL at each socket call, and by default waits 5 ms to get it back.
    sys.setswitchinterval(0.001)
    with ExitStack() as stack:
        stop = stack.enter_context(_stop_signals())
        stack.enter_context(folder.claim())
        identity = folder.load_identity()
        door = stack.enter_context(closing(Door(identity)))
        bound = door.listen(host, port, identity.port)
        folder.save_identity(replace(identity, port=port or identity.port or bound))
        engine = Engine(device, folder.starters if starters else None)
        handlers = stack.enter_context(closing(Handlers(folder, engine)))

        nearby, faraway = _names_of(host)
        keys = public_key(identity.server_secret), identity.client_secret
        folder.publish(Connection(nearby, bound, *keys))
        log.info("Shapekin %s serves %s on %s, port %d.", VERSION, folder.libraries, host, bound)
        if announce:
            announce(Connection(faraway, bound, *keys))

        parent_lives = _watch(parent)
        _Loop(door, handlers).run(until=lambda: stop.is_set() or not parent_lives())
        log.info("Stopping.")


class _Loop:
    def __init__(self, door: Door, handlers: Handlers) -> None:
        self._door, self._handlers = door, handlers
        self._replies: deque[tuple[bytes, list[Frame]]] = deque()
        # Each request spreads over the cores by itself; a few at once fill its serial stretches.
        width = min(max((os.cpu_count() or 1) // 2, 2), 4)
        self._workers = Workers(width, handlers.answer, self._deliver)

    def run(self, until: Callable[[], bool]) -> None:
        next_tick = 0.0
        try:
            while True:
                if time.monotonic() >= next_tick:
                    if until():
                        return
                    self._handlers.tick()
                    next_tick = time.monotonic() + _TICK_SECONDS
                if message := self._door.receive(_TICK_SECONDS):
                    self._route(*message)
                while self._replies:
                    self._send(*self._replies.popleft())
        finally:
            self._workers.close(_PATIENCE_SECONDS)

    def _route(self, client: bytes, frames: list[Frame]) -> None:
        number = 0
        try:
            number, kind = codec.read_envelope(frames)
            check_limit(codec.size_of(frames), MAX_MESSAGE_BYTES, "bytes", "The request")
            if codec.request_type(kind).prompt:
                check_limit(codec.size_of(frames), 1024, "bytes", kind)
                self._send(client, self._handlers.answer(frames))
            else:
                self._workers.submit(client, frames)
        except ShapekinError as error:
            self._send(client, codec.encode_failure(number, error))

    def _deliver(self, client: bytes, frames: list[Frame]) -> None:
        self._replies.append((client, frames))
        self._door.wake()

    def _send(self, client: bytes, frames: list[Frame]) -> None:
        if not self._door.send(client, frames):
            self._workers.drop(client)


def _names_of(host: str) -> tuple[str, str]:
    """How this machine, and how others, reach a server that listens on `host`."""
    with suppress(ValueError):
        if ipaddress.ip_address(host).is_unspecified:
            return "127.0.0.1", socket.gethostname()
    return host, host


def _watch(pid: int | None) -> Callable[[], bool]:
    """A test of whether a process still lives, which a reused process id does not fool."""
    if pid is None:
        return lambda: True
    try:
        process = psutil.Process(pid)
    except psutil.NoSuchProcess:
        raise ServerError(f"There is no process {pid} to serve. Check --parent.") from None

    def lives() -> bool:
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    return lives


@contextmanager
def _stop_signals() -> Iterator[threading.Event]:
    stop = threading.Event()
    earlier = {
        number: signal.signal(number, lambda *_: stop.set())
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield stop
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
