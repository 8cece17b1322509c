"""The child process that trains. Whatever becomes of it, the server goes on serving."""

import multiprocessing
import os
import signal
import sys
import tempfile
import threading
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import msgpack
import psutil

from ..wire import codec
from ..wire.shape import Shape
from .faults import as_user_error


@dataclass(frozen=True)
class Order:
    shape_files: list[Path]
    library_file: Path
    scratch: Path
    preset: str
    settings: dict[str, Any]
    device: str | None


def spool(shape: Shape, path: Path) -> None:
    path.write_bytes(msgpack.packb(codec.encode(0, "Shape", shape)))


def train(order: Order, reports: Connection) -> None:
    """Reports are ("progress", Progress), ("skipped", text), then ("done" or "failed", text)."""
    # Ctrl+C in the server's terminal must not save half-trained networks over a library.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _give_way()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    tempfile.tempdir = str(order.scratch)
    from ..library import Library

    shapes = (codec.decode(msgpack.unpackb(path.read_bytes()), Shape) for path in order.shape_files)
    try:
        Library.train(
            shapes,
            order.library_file,
            preset=order.preset,
            device=order.device,
            progress=lambda progress: reports.send(("progress", progress)),
            on_bad_input=lambda error: reports.send(("skipped", str(error))),
            **order.settings,
        )
    except Exception as error:
        reports.send(("failed", str(as_user_error(error, "training"))))
    else:
        reports.send(("done", ""))
    os._exit(0)  # The job ends with this process, and tearing down torch is slow.


def _give_way() -> None:
    """Requests that an artist waits for come before the training."""
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(5)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
