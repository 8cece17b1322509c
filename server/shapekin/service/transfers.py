"""Library files on their way to or from a client, parked in the scratch folder."""

import secrets
import shutil
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

from ..wire.errors import InputError, ServerError
from ..wire.limits import (
    IDLE_SECONDS,
    MAX_LIBRARY_BYTES,
    MAX_TRANSFERS,
    TRANSFER_CHUNK_BYTES,
    check_limit,
)
from ..wire.messages import Transfer
from .names import SUFFIX
from .shelf import Shelf


@dataclass
class _Parked:
    path: Path
    size: int
    library: str | None
    """The name that an import will take. None for an export."""
    touched: float = field(default_factory=time.monotonic)
    lock: threading.Lock = field(default_factory=threading.Lock)


class Transfers:
    def __init__(self, shelf: Shelf, scratch: Path) -> None:
        self._shelf, self._scratch = shelf, scratch
        self._parked: dict[str, _Parked] = {}
        self._lock = threading.Lock()

    def open_export(self, name: str) -> Transfer:
        path = self._new_path()
        with self._shelf.using(name) as library:
            library.copy_to(path)
        return self._park(_Parked(path, path.stat().st_size, None))

    def read(self, transfer: str, offset: int) -> bytes:
        parked = self._find(transfer)
        if parked.library is not None or not 0 <= offset < parked.size:
            raise InputError(f"The transfer has nothing to read at byte {offset}. Export again.")
        with parked.lock, parked.path.open("rb") as file:
            file.seek(offset)
            data = file.read(TRANSFER_CHUNK_BYTES)
        if offset + len(data) == parked.size:
            self._discard(transfer)
        return data

    def open_import(self, name: str, size: int) -> Transfer:
        self._shelf.free_path(name)
        if size <= 0:
            raise InputError(f"The file for {name!r} is empty. Choose a {SUFFIX} file.")
        check_limit(size, MAX_LIBRARY_BYTES, "bytes", f"The file for {name!r}")
        if size > shutil.disk_usage(self._scratch).free:
            raise ServerError(f"The server's disk has no room for {name!r}. Free some space.")
        path = self._new_path()
        path.touch()
        return self._park(_Parked(path, size, name))

    def write(self, transfer: str, offset: int, data: bytes) -> None:
        parked = self._find(transfer)
        end = offset + len(data)
        with parked.lock:
            if parked.library is None or offset != parked.path.stat().st_size or end > parked.size:
                raise InputError(f"The transfer expects no chunk at byte {offset}. Import again.")
            with parked.path.open("ab") as file:
                file.write(data)
            if end == parked.size:
                try:
                    self._shelf.adopt(parked.path, parked.library)
                finally:
                    self._discard(transfer)

    def discard_abandoned(self) -> None:
        for transfer, parked in self._parked.copy().items():
            if time.monotonic() - parked.touched > IDLE_SECONDS:
                self._discard(transfer)

    def _new_path(self) -> Path:
        return self._scratch / (secrets.token_hex(8) + SUFFIX)

    def _park(self, parked: _Parked) -> Transfer:
        with self._lock:
            self._parked[parked.path.stem] = parked
            # The stalest gives way, so that abandoned transfers never lock others out.
            if len(self._parked) > MAX_TRANSFERS:
                everything = self._parked.copy()
                self._discard(min(everything, key=lambda other: everything[other].touched))
        return Transfer(parked.path.stem, parked.size)

    def _find(self, transfer: str) -> _Parked:
        if (parked := self._parked.get(transfer)) is None:
            raise ServerError("The transfer has ended or lapsed. Import or export again.")
        parked.touched = time.monotonic()
        return parked

    def _discard(self, transfer: str) -> None:
        if parked := self._parked.pop(transfer, None):
            parked.path.unlink(missing_ok=True)
