"""Library files to and from the server, a chunk at a time. Pass these to `Client.submit`."""

import os
from pathlib import Path

from .channel import Steps
from .errors import InputError
from .limits import TRANSFER_CHUNK_BYTES
from .messages import OpenExport, OpenImport, ReadChunk, WriteChunk


def upload_library(library: str, path: str | Path) -> Steps[None]:
    """Make the file at `path`, on this machine, a new library on the server."""
    try:
        with Path(path).open("rb") as file:
            transfer = yield OpenImport(library, os.fstat(file.fileno()).st_size)
            for offset in range(0, transfer.size, TRANSFER_CHUNK_BYTES):
                yield WriteChunk(transfer.id, offset, file.read(TRANSFER_CHUNK_BYTES))
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}. Choose another file.") from error


def download_library(library: str, path: str | Path) -> Steps[None]:
    """Save a library as `path` on this machine. A file already there stays until all has come."""
    partial = Path(f"{path}.{os.urandom(4).hex()}.part")
    try:
        file = partial.open("xb")
        try:
            with file:
                transfer = yield OpenExport(library)
                for offset in range(0, transfer.size, TRANSFER_CHUNK_BYTES):
                    file.write((yield ReadChunk(transfer.id, offset)))
                file.flush()
                os.fsync(file.fileno())
            # SQLite would replay what a kill left of the old file's last write onto the new one.
            Path(f"{path}-journal").unlink(missing_ok=True)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path} can't be written: {error.strerror}. Save elsewhere.") from error
