"""Threads that take the clients' requests in turn, so that a flood from one delays no other."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from ..wire.codec import Frame, size_of
from ..wire.errors import ServerError
from ..wire.limits import MAX_QUEUED_BYTES, MAX_QUEUED_BYTES_PER_CLIENT, MAX_REQUESTS_PER_CLIENT


@dataclass
class _Account:
    """What one client has in the server: waiting, or being worked on."""

    waiting: deque[list[Frame]] = field(default_factory=deque)
    running: int = 0
    size: int = 0


class Workers:
    """Runs `answer` on messages, at most `width` at once for a client, and calls `deliver`."""

    def __init__(
        self,
        width: int,
        answer: Callable[[list[Frame]], list[Frame]],
        deliver: Callable[[bytes, list[Frame]], None],
    ) -> None:
        self._width, self._answer, self._deliver = width, answer, deliver
        self._accounts: dict[bytes, _Account] = {}  # In the order of their turns.
        self._changed = threading.Condition()
        self._closed = False
        # One more than any client may take, so that slow requests never fill them all.
        self._threads = [
            threading.Thread(target=self._work, name="worker", daemon=True)
            for _ in range(width + 1)
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, client: bytes, frames: list[Frame]) -> None:
        size = size_of(frames)
        with self._changed:
            account = self._accounts.get(client) or _Account()
            if (
                len(account.waiting) + account.running >= MAX_REQUESTS_PER_CLIENT
                or account.size >= MAX_QUEUED_BYTES_PER_CLIENT
            ):
                raise ServerError("Too many of your requests are waiting. Read the replies first.")
            if size + sum(other.size for other in self._accounts.values()) > MAX_QUEUED_BYTES:
                raise ServerError("The server is busy with other large shapes. Try again shortly.")
            account.waiting.append(frames)
            account.size += size
            self._accounts[client] = account
            self._changed.notify()

    def drop(self, client: bytes) -> None:
        """Forget what a client that has gone was waiting for."""
        with self._changed:
            if account := self._accounts.get(client):
                account.size -= sum(map(size_of, account.waiting))
                account.waiting.clear()
                self._tidy(client)

    def close(self, patience: float) -> None:
        """Start nothing more, and give the requests under way this many seconds."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        deadline = time.monotonic() + patience
        for thread in self._threads:
            thread.join(deadline - time.monotonic())

    def _work(self) -> None:
        while self._work_once():
            pass

    def _work_once(self) -> bool:
        with self._changed:
            while not self._closed and (client := self._next_client()) is None:
                self._changed.wait()
            if self._closed or client is None:
                return False
            account = self._accounts[client] = self._accounts.pop(client)
            frames = account.waiting.popleft()
            account.running += 1
        reply = self._answer(frames)
        with self._changed:
            account.running -= 1
            account.size -= size_of(frames)
            self._tidy(client)
            self._changed.notify()
        self._deliver(client, reply)
        return True

    def _next_client(self) -> bytes | None:
        """Of those who wait, the one with the least under way, and then the longest unserved."""
        waiting = {
            client: account.running
            for client, account in self._accounts.items()
            if account.waiting and account.running < self._width
        }
        return min(waiting, key=waiting.__getitem__, default=None)

    def _tidy(self, client: bytes) -> None:
        account = self._accounts[client]
        if not account.waiting and not account.running:
            del self._accounts[client]
