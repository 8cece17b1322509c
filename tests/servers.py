"""A real server process, for tests and benchmarks. Nothing here imports torch."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from shapekin.wire.client import Client
from shapekin.wire.connection import Connection
from shapekin.wire.errors import ServerError
from tests.waiting import wait_until


class Server:
    """Runs from `home` until it is stopped, or until the process that made it ends."""

    def __init__(self, home: Path, *, starters: bool = False, parent: int | None = None) -> None:
        self.home = home
        self.log = home / "server.log"
        python = os.environ.get("SHAPEKIN_PYTHON", sys.executable)
        self._command = [python, "-m", "shapekin.service", "--home", str(home)]
        self._command += ["--parent", str(parent or os.getpid())]
        self._command += [] if starters else ["--no-starters"]
        home.mkdir(parents=True, exist_ok=True)
        self.start()

    @property
    def connection(self) -> Connection:
        return Connection.find(self.home)

    def client(self) -> Client:
        return Client(self.home)

    def add_library(self, name: str, path: Path) -> None:
        shutil.copy(path, self.home / "libraries" / f"{name}.shapekin")

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log)
        wait_until(self._answers)

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait(60)

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def _answers(self) -> bool:
        assert self.process.poll() is None, self.log.read_text(errors="replace")
        with self.client() as client:
            try:
                return bool(client.status())
            except ServerError:
                return False


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Shared by all tests, so use library names of your own. It has no starters."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running
