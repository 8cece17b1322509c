"""What is installed, what will compute, and what to do about anything that is amiss."""

import os
import platform
import shutil
import sys
import sysconfig
from collections.abc import Iterator
from importlib import util
from pathlib import Path
from typing import NamedTuple

from ..wire.connection import CONNECTION_FILE, default_home
from ..wire.errors import ServerError, ShapekinError
from ..wire.version import VERSION
from .options import AsJson
from .terminal import counted, say, show

_PACKAGES = ("torch", "numpy", "numba", "pyzmq")
_SERVER_SECONDS = 3


class Finding(NamedTuple):
    check: str
    value: str
    problem: str | None = None
    """With its remedy."""


def doctor(*, as_json: AsJson = False) -> None:
    """Check the installation: versions, devices, kernels, folders and the server."""
    problems = 0
    for examine in (_versions, _devices, _folders, _server):
        try:
            findings = list(examine())
        except (ImportError, OSError) as error:
            findings = [Finding("installation", "broken", f"{error}. Install Shapekin again.")]
        for finding in findings:
            record = {"source": finding.check, "value": finding.value, "problem": finding.problem}
            show(record, f"{finding.check:<14}  {finding.value}", as_json)
            problems += bool(finding.problem)
            if finding.problem and not as_json:
                say(f"{'':<14}  PROBLEM: {finding.problem}")
    if problems:
        raise ShapekinError(f"Found {counted(problems, 'problem')}.")


def _versions() -> Iterator[Finding]:
    from importlib import metadata

    yield Finding("shapekin", VERSION)
    yield Finding("python", f"{platform.python_version()} at {sys.executable}")
    yield Finding("system", platform.platform())
    for package in _PACKAGES:
        yield Finding(package, metadata.version(package))


def _devices() -> Iterator[Finding]:
    import torch

    from ..kernels import backend_status

    yield Finding("cpu", counted(torch.get_num_threads(), "thread"))
    cards = [torch.cuda.get_device_properties(card) for card in range(torch.cuda.device_count())]
    for number, card in enumerate(cards):
        yield Finding(f"cuda:{number}", f"{card.name}, {card.total_memory / 2**30:.0f} GiB")
    if not cards:
        why = "no card or driver was found" if torch.version.cuda else "torch was built without it"
        remedy = (
            "An NVIDIA driver is installed, but torch can't use it. Update the driver, and install "
            "torch's CUDA build as https://pytorch.org/get-started/locally/ shows."
        )
        yield Finding("cuda", f"not used: {why}", remedy if shutil.which("nvidia-smi") else None)
    for status in backend_status():
        yield Finding(f"kernels ({status.device})", status.backend, status.problem)
    yield from _triton_tools(needed=bool(cards))


def _triton_tools(needed: bool) -> Iterator[Finding]:
    """Triton builds a small C module on first use. Its Windows build brings its own compiler."""
    found = {"triton": ("installed" if util.find_spec("triton") else None, "the triton package")}
    if sys.platform == "linux":
        compiler = os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")
        header = Path(sysconfig.get_config_var("INCLUDEPY"), "Python.h")
        found["C compiler"] = compiler and shutil.which(compiler), "gcc or clang"
        found["Python.h"] = str(header) if header.is_file() else None, "python3-dev"
    for check, (value, package) in found.items():
        if value or not needed:
            yield Finding(check, value or "missing (only CUDA needs it)")
        else:
            yield Finding(check, "missing", f"The fast CUDA kernels need it. Install {package}.")


def _folders() -> Iterator[Finding]:
    from shapekin_training.cache import SampleCache

    from ..kernels.rows import nearest_in_rows

    folders = {
        "home": default_home(),
        "sample cache": SampleCache().folder,
        "kernel cache": Path(nearest_in_rows.stats.cache_path),
    }
    for check, folder in folders.items():
        existing = next(path for path in (folder, *folder.parents) if path.exists())
        writable = existing.is_dir() and os.access(existing, os.W_OK)
        problem = None if writable else f"Make {existing} a folder that you may write to."
        yield Finding(check, str(folder), problem)


def _server() -> Iterator[Finding]:
    from ..wire.client import Client
    from ..wire.messages import GetStatus

    if not (default_home() / CONNECTION_FILE).exists():
        yield Finding("server", "not running (Blender or `shapekin serve` starts one)")
        return
    try:
        with Client(connect_timeout=_SERVER_SECONDS) as client:
            status = client.submit(GetStatus()).result(timeout=2 * _SERVER_SECONDS)
    except ServerError as error:
        yield Finding("server", f"not reached. {error}")
    else:
        state = f"ready on {status.device}" if status.ready else "warming up"
        yield Finding("server", f"{status.version}, {state}, {counted(len(status.jobs), 'job')}")
