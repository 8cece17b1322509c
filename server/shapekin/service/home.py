"""The server's folder: the only place where it reads and writes."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from ..files.atomic import DRAFTS
from ..wire.connection import CONNECTION_FILE, KEY_BYTES, Connection
from ..wire.errors import ServerError


class AlreadyRunning(ServerError):
    """Another server has this folder."""


@dataclass(frozen=True)
class Identity:
    """What stays the same from run to run, so that a connection string stays valid."""

    server_secret: bytes
    client_secret: bytes
    port: int | None = None


class Home:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.libraries = self.folder / "libraries"
        self.starters = self.folder / "starters"
        self.scratch = self.folder / "scratch"
        self._identity_file = self.folder / "keys.json"
        try:
            for path in (self.folder, self.libraries, self.starters):
                path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise ServerError(
                f"{self.folder} can't be the server's folder: {error.strerror}. Choose another."
            ) from error

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Be the folder's only server. The system releases the claim of one that is killed."""
        lock = FileLock(self.folder / "server.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise AlreadyRunning(
                f"A server is already running from {self.folder}. Use it, or stop it first."
            ) from None
        try:
            self._clear_run_files()
            self.scratch.mkdir(mode=0o700, exist_ok=True)
            yield
        finally:
            self._clear_run_files()
            lock.release()

    def load_identity(self) -> Identity:
        if not self._identity_file.exists():
            return Identity(os.urandom(KEY_BYTES), os.urandom(KEY_BYTES))
        try:
            saved = json.loads(self._identity_file.read_bytes())
            server, client = bytes.fromhex(saved["server"]), bytes.fromhex(saved["client"])
            if len(server) != KEY_BYTES or len(client) != KEY_BYTES:
                raise ValueError("a key has the wrong length")
            return Identity(server, client, int(saved["port"]))
        except (ValueError, KeyError, TypeError) as error:
            raise ServerError(
                f"{self._identity_file} is damaged. Delete it to get new keys."
            ) from error

    def save_identity(self, identity: Identity) -> None:
        keys = {"server": identity.server_secret.hex(), "client": identity.client_secret.hex()}
        self._write_secret(self._identity_file, json.dumps({**keys, "port": identity.port}))

    def publish(self, connection: Connection) -> None:
        self._write_secret(self.folder / CONNECTION_FILE, connection.to_text())

    def _write_secret(self, path: Path, text: str) -> None:
        # mkstemp makes a file that is its user's alone from the first moment.
        descriptor, temporary = tempfile.mkstemp(dir=self.scratch)
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            print(text, file=file)
        Path(temporary).replace(path)

    def _clear_run_files(self) -> None:
        (self.folder / CONNECTION_FILE).unlink(missing_ok=True)
        for draft in self.libraries.glob(DRAFTS):
            draft.unlink(missing_ok=True)
        shutil.rmtree(self.scratch, ignore_errors=True)
