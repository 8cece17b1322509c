"""Requests without waiting and without threads: submit any number, then poll."""

import itertools
import time
from collections import deque
from collections.abc import Callable, Generator
from functools import partial
from pathlib import Path
from typing import Any, Generic, Self

from . import codec
from .connection import Connection
from .errors import InputError, ServerError, ShapekinError
from .limits import MAX_FRAME_BYTES, MAX_MESSAGE_BYTES, check_limit
from .link import Link
from .messages import Hello, Reply, Request
from .version import VERSION

Steps = Generator[Request, Any, Reply]
"""Yields requests and is sent their replies, or has their errors thrown in."""

# Enough in flight to keep the server's workers fed. The rest wait here, and can be cancelled.
_WINDOW_REQUESTS = 8
_WINDOW_BYTES = 32 << 20
_POLL_SECONDS = 0.01
_WAIT_SECONDS = 0.1


class Pending(Generic[Reply]):
    """An answer that is still to come."""

    _value: Reply

    def __init__(self, channel: "Channel", steps: Steps[Reply]) -> None:
        self.finished = False
        self._channel = channel
        self._steps = steps
        self._error: ShapekinError | None = None

    def poll(self) -> bool:
        """Move all of the channel's requests along, and say whether this one has finished."""
        if not self.finished:
            self._channel.pump()
        return self.finished

    def result(self, timeout: float | None = None) -> Reply:
        """The reply, waiting if need be. A lost server ends the wait with an error."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while not self.poll():
            if deadline is not None and time.monotonic() > deadline:
                self._end(ServerError(f"The server gave no answer in {timeout:g} s. Try again."))
            else:
                self._channel.wait(_WAIT_SECONDS)
        if self._error:
            raise self._error
        return self._value

    def cancel(self) -> None:
        """Stop caring. A request that has been sent is still carried out."""
        self._end(ShapekinError("The request was cancelled."))

    def _advance(self, reply: Callable[[], Any]) -> None:
        """Hand a reply, or the error that `reply` raises, to the steps, and queue their next."""
        if self.finished:
            return
        try:
            try:
                value = reply()
            except ShapekinError as error:
                request = self._steps.throw(error)
            else:
                request = self._steps.send(value)
            self._channel._enqueue(request, self)
        except StopIteration as stop:
            self._value, self.finished = stop.value, True
        except ShapekinError as error:
            self._end(error)

    def _end(self, error: ShapekinError) -> None:
        if not self.finished:
            self._error, self.finished = error, True
            self._steps.close()


class _Call:
    def __init__(self, number: int, request: Request, pending: Pending) -> None:
        self.number, self.kind, self.pending = number, type(request), pending
        self.frames = codec.encode(number, self.kind.__name__, request)
        self.size = codec.size_of(self.frames)
        # ZeroMQ drops what is too large without a word, so the refusal must come from this side.
        check_limit(self.size, MAX_MESSAGE_BYTES, "bytes", "The request")
        check_limit(len(self.frames[1]), MAX_FRAME_BYTES, "bytes of names", "The request")


class Channel:
    """A connection that opens when first needed, and again after a break. Use from one thread.

    `connection` is a Connection, its string, or a server's folder on this machine; by default,
    this user's own.
    """

    def __init__(
        self, connection: Connection | str | Path | None = None, *, connect_timeout: float = 10.0
    ) -> None:
        self._target = (
            Connection.from_text(connection) if isinstance(connection, str) else connection
        )
        self._connect_timeout = connect_timeout
        self._link: Link | None = None
        self._greeting: Pending[None] | None = None
        # Ids are never reused, so a late reply can't answer another request.
        self._numbers = itertools.count(1)
        self._prompt: deque[_Call] = deque()
        self._queued: deque[_Call] = deque()
        self._sent: dict[int, _Call] = {}

    def submit(self, work: Request[Reply] | Steps[Reply]) -> Pending[Reply]:
        """Start a request. Its arrays are read later, so leave them alone until it has finished.

        Errors are raised by the result, not here.
        """
        pending = Pending(self, _single(work) if isinstance(work, Request) else work)
        pending._advance(lambda: None)
        self._pump(receive=False)
        return pending

    def pump(self) -> None:
        """Take in replies for a few milliseconds at most, and send what there is room for."""
        self._pump(receive=True)

    def wait(self, seconds: float) -> None:
        """Sleep until a reply comes, or for this long."""
        if self._link:
            self._link.wait(seconds)

    def close(self) -> None:
        self._break(ServerError("The connection was closed before the server answered."))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _pump(self, receive: bool) -> None:
        try:
            if self._link and (receive or not self._sent):
                self._receive(self._link)
            if self._link and self._sent and receive:
                self._link.check_alive()
            if not self._link and (self._prompt or self._queued):
                self._open()
            if self._link and self._greeting and self._greeting.finished:
                self._greeting.result()
                self._send_what_fits(self._link)
        except ShapekinError as error:
            self._break(error)

    def _open(self) -> None:
        target = self._target
        connection = target if isinstance(target, Connection) else Connection.find(target)
        self._link = Link(connection, self._connect_timeout)
        self._greeting = Pending(self, _single(Hello(VERSION)))
        self._greeting._advance(lambda: None)
        self._send(self._link, self._prompt.pop())

    def _receive(self, link: Link) -> None:
        deadline = time.monotonic() + _POLL_SECONDS
        while time.monotonic() < deadline:
            try:
                frames = link.receive()
            except ServerError:
                if self._sent:
                    raise
                # Nothing was lost, so what is queued can go to the server's next run.
                link.close()
                self._link = None
                return
            if frames is None:
                return
            if call := self._sent.pop(codec.read_envelope(frames)[0], None):
                call.pending._advance(partial(codec.decode_reply, frames, call.kind))

    def _enqueue(self, request: Request, pending: Pending) -> None:
        try:
            call = _Call(next(self._numbers), request, pending)
        except (TypeError, OverflowError) as error:
            raise InputError(f"{type(request).__name__} can't be sent: {error}.") from error
        (self._prompt if request.prompt else self._queued).append(call)

    def _send_what_fits(self, link: Link) -> None:
        while self._prompt and len(self._sent) < 2 * _WINDOW_REQUESTS:
            self._send(link, self._prompt.popleft())
        while (
            self._queued
            and len(self._sent) < _WINDOW_REQUESTS
            and sum(call.size for call in self._sent.values()) < _WINDOW_BYTES
        ):
            self._send(link, self._queued.popleft())

    def _send(self, link: Link, call: _Call) -> None:
        if not call.pending.finished:
            link.send(call.frames)
            call.frames = []
            self._sent[call.number] = call

    def _break(self, error: ShapekinError) -> None:
        for call in (*self._sent.values(), *self._prompt, *self._queued):
            call.pending._end(error)
        for calls in (self._sent, self._prompt, self._queued):
            calls.clear()
        if self._link:
            self._link.close()
            self._link = None


def _single(request: Request[Reply]) -> Steps[Reply]:
    return (yield request)
