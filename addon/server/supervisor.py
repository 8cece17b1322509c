"""Finds a running server, or else starts one when it is first needed. Nothing here waits."""

import os
import subprocess
import time
from enum import Enum, auto
from pathlib import Path

from ..wire.channel import Pending
from ..wire.client import Client
from ..wire.connection import ALREADY_RUNNING_EXIT_CODE, CONNECTION_FILE, Connection
from ..wire.errors import ServerError, ShapekinError
from ..wire.messages import GetStatus, ServerStatus
from . import processes
from .installation import Installation

_START_SECONDS = 120.0
_RIVAL_SECONDS = 8.0
_ASK_EVERY_SECONDS = 1.0
_ASK_AGAIN_SECONDS = 0.1
_TRUSTED_SECONDS = 3.0


class State(Enum):
    STOPPED = auto()
    STARTING = auto()
    RUNNING = auto()
    FAILED = auto()


class Supervisor:
    """The server in `home`, or the remote one. `poll` keeps the public attributes current."""

    def __init__(self, home: Path, installation: Installation, remote: Connection | None) -> None:
        self.state = State.STOPPED
        self.status: ServerStatus | None = None
        self.problem = ""
        self.remote = remote
        self.log = home / "server.log"
        self._home, self._installation = home, installation
        self._client = Client(remote or home)
        self._process: subprocess.Popen | None = None
        self._asking: Pending[ServerStatus] | None = None
        self._heard = -_TRUSTED_SECONDS
        self._next_question = 0.0
        self._start_deadline: float | None = None
        self._launched = False
        self._told = False

    def connect(self) -> Client | None:
        """A client of a server that has just answered, or None while that is being seen to."""
        # A server of ours that failed waits for the artist. Looking for another is harmless.
        if self.state is State.STOPPED or (self._told and not self._launched):
            self.start()
        self.poll()
        if self.state is State.FAILED:
            self._told = True
            raise ServerError(self.problem)
        fresh = time.monotonic() - self._heard < _TRUSTED_SECONDS
        return self._client if self.state is State.RUNNING and fresh else None

    def start(self) -> None:
        self.state, self.problem, self._told = State.STARTING, "", False
        self._start_deadline, self._next_question, self._launched = None, 0.0, False

    def notice_other(self) -> None:
        """Use a server that was started by hand, for which no set-up is needed."""
        if not self.remote and (self._home / CONNECTION_FILE).exists():
            self._asking = self._asking or self._client.submit(GetStatus())

    def poll(self) -> None:
        self._check_process()
        if self.state in (State.STARTING, State.RUNNING) and time.monotonic() > self._next_question:
            self._asking = self._asking or self._client.submit(GetStatus())
        if self._asking and self._asking.poll():
            answer, self._asking = self._asking, None
            try:
                self._answered(answer.result())
            except ShapekinError as error:
                self._unanswered(error)

    def stop(self) -> None:
        """Let go of the server, and end it if it is ours. No write is ever left half done."""
        self._client.close()
        if self._process:
            self._process.terminate()
        self._process = self._asking = self.status = None
        self.state, self.problem = State.STOPPED, ""

    def _answered(self, status: ServerStatus) -> None:
        self.state, self.status, self._start_deadline = State.RUNNING, status, None
        self._heard = time.monotonic()
        self._next_question = self._heard + _ASK_EVERY_SECONDS

    def _unanswered(self, error: ShapekinError) -> None:
        if self.state is State.STOPPED:
            return
        self.status = None
        self._next_question = time.monotonic() + _ASK_AGAIN_SECONDS
        if self.remote:
            self._fail(str(error))
        elif self.state is State.RUNNING:
            # Ours is probably exiting, which `_check_process` reports. Another's has just gone.
            self.state = State.STARTING if self._process else State.STOPPED
            self._start_deadline = time.monotonic() + _RIVAL_SECONDS
        elif self._start_deadline is None:
            self._launch()
        elif time.monotonic() > self._start_deadline:
            self._fail(str(error))

    def _launch(self) -> None:
        python = self._installation.python
        if not python:
            return self._fail("The server is not set up yet. Press Set Up Server, and let it end.")
        self._launched = True
        command: processes.Command = [python, "-m", "shapekin.service", "--home", self._home]
        try:
            processes.begin_log(self.log)
            self._process = processes.start([*command, "--parent", str(os.getpid())], self.log)
        except ShapekinError as error:
            self._fail(str(error))
        self._start_deadline = time.monotonic() + _START_SECONDS

    def _check_process(self) -> None:
        if not self._process or (code := self._process.poll()) is None:
            return
        self._process = None
        if code == ALREADY_RUNNING_EXIT_CODE:
            # Another Blender was a moment quicker, or our last server is still on its way out.
            self._start_deadline = time.monotonic() + _RIVAL_SECONDS
        elif code == 0 and self._heard > 0:
            self.stop()
        else:
            self._fail(
                f"The server stopped unexpectedly ({_ending(code, self.log)}). Your libraries "
                f"are safe. See its log, {self.log}, then press Restart Server."
            )

    def _fail(self, problem: str) -> None:
        self.stop()
        self.state, self.problem = State.FAILED, problem


def _ending(code: int, log: Path) -> str:
    if code == -9:
        return "it was killed, perhaps for lack of memory"
    lines = processes.last_lines(log)
    return lines[-1].rstrip(".")[:300] if code == 1 and lines else f"exit code {code}"
