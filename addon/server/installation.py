"""The server's own Python environment, made by the uv that travels in the add-on's zip.

It lies in Shapekin's folder and shares nothing with Blender's Python, so it outlives an upgrade.
"""

import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Generator, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ..wire.errors import ServerError, ShapekinError
from . import indexes, processes
from .processes import Command

PAYLOAD = Path(__file__).with_name("payload")
_PYTHON = "3.12"
_OTHER_PYTHONS = ">=3.11,<3.14"


class Installation:
    """What is on disk, and the set-up that puts it there. Call `poll` while it is `running`."""

    def __init__(self, home: Path, payload: Path = PAYLOAD) -> None:
        self.log = home / "set-up.log"
        self.status = ""
        self.fraction = 0.0
        self.problem = ""
        self._home, self._payload = home, payload
        self._environment = home / "environment"
        self._receipt = self._environment / "shapekin-wheel.sha256"
        self._steps: Generator[None, None, None] | None = None

    @property
    def running(self) -> bool:
        return self._steps is not None

    @property
    def python(self) -> Path | None:
        """The Python to run the server with, if it holds the server that matches this add-on."""
        if named := os.environ.get("SHAPEKIN_PYTHON"):
            return Path(named).absolute()
        try:
            current = self._receipt.read_text(encoding="ascii") == self._fingerprint
        except (OSError, ValueError, ShapekinError):
            return None
        return self._own_python if current and self._own_python.exists() else None

    @property
    def outdated(self) -> bool:
        return self._receipt.exists() and not self.python

    def start(self) -> None:
        self.cancel()
        self.problem = ""
        self._steps = self._set_up()
        self.poll()

    def poll(self) -> None:
        if self._steps:
            try:
                next(self._steps)
            except StopIteration:
                self._steps = None
            except (ShapekinError, OSError) as error:
                self._steps, self.problem = None, str(error)

    def cancel(self) -> None:
        """Stop. What was downloaded is kept for the next try."""
        if self._steps:
            self._steps.close()
            self._steps = None

    @property
    def _own_python(self) -> Path:
        windows = sys.platform == "win32"
        return self._environment / ("Scripts/python.exe" if windows else "bin/python")

    @cached_property
    def _fingerprint(self) -> str:
        return hashlib.sha256(self._wheel("shapekin").read_bytes()).hexdigest()

    def _wheel(self, name: str) -> Path:
        for wheel in self._payload.glob(f"{name}-*.whl"):
            return wheel
        raise ServerError(f"This copy of the add-on lacks its {name} wheel. Install a release zip.")

    def _set_up(self) -> Generator[None, None, None]:
        uv_wheel, server_wheel = self._wheel("uv"), self._wheel("shapekin")
        processes.begin_log(self.log)
        self._receipt.unlink(missing_ok=True)
        tools = self._home / "tools" / uv_wheel.stem
        variables = {
            **indexes.uv_variables(os.environ, indexes.pip_files()),
            # One folder to delete; and on one disk, the cache's files are linked, not copied.
            "UV_CACHE_DIR": os.environ.get("UV_CACHE_DIR", str(self._home / "downloads")),
            "UV_PYTHON_INSTALL_DIR": str(self._home / "python"),
            "NO_COLOR": "1",
        }

        def step(title: str, start: float, end: float, *attempts: Command) -> Iterator[None]:
            for command in attempts:
                since = self.log.stat().st_size
                if (yield from self._run(title, start, end, command, variables)):
                    return
            raise ServerError(
                f"{title} failed: {_cause(processes.last_lines(self.log, since))} Check the "
                "connection and the free disk space, then try again."
            )

        unzip: Command = [sys.executable, "-I", "-m", "zipfile", "--extract", uv_wheel, tools]
        yield from step("Unpacking the installer", 0, 0.02, unzip)
        uv = next(
            tools.glob("*.data/scripts/uv.exe" if sys.platform == "win32" else "*/scripts/uv")
        )
        uv.chmod(0o755)

        # uv's own Python has the headers that Triton needs, and no system update can remove it.
        venv: Command = [uv, "venv", "--clear", "--no-project", self._environment, "--python"]
        managed: Command = [*venv, _PYTHON, "--managed-python"]
        yield from step("Getting Python", 0.02, 0.1, managed, [*venv, _OTHER_PYTHONS])

        install: Command = [uv, "pip", "install", "--python", self._own_python, server_wheel]
        install += ["--only-binary", ":all:"]  # Artists have no compiler.
        choices = indexes.torch_choices(
            {**os.environ, **variables}, sys.platform, indexes.has_nvidia_card()
        )
        yield from step("Getting PyTorch", 0.1, 0.75, *([*install, *torch] for torch in choices))

        serve: Command = [self._own_python, "-m", "shapekin.service", "--home", self._home]
        yield from step("Preparing the starter libraries", 0.75, 1, [*serve, "--prepare"])
        self._receipt.write_text(self._fingerprint, encoding="ascii")

    def _run(
        self, title: str, start: float, end: float, command: Command, variables: dict[str, str]
    ) -> Generator[None, None, bool]:
        self.status, self.fraction = title, start
        since = self.log.stat().st_size
        process = processes.start(command, self.log, variables)
        try:
            while process.poll() is None:
                detail, done = progress_in(processes.last_lines(self.log, since))
                self.status = detail or title
                self.fraction = max(self.fraction, start + done * (end - start))
                yield
        finally:
            process.kill()
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout=1)
        return process.returncode == 0


def progress_in(lines: list[str]) -> tuple[str, float]:
    """What uv or the server says that it is doing, and the share of that which is done."""
    sizes: dict[str, float] = {}
    waiting: set[str] = set()
    for line in lines:
        if found := re.fullmatch(r"Downloading (.+) \(([\d.]+)([KMG])iB\)", line):
            sizes[found[1]] = float(found[2]) * {"K": 1e-3, "M": 1, "G": 1024}[found[3]]
            waiting.add(found[1])
        elif found := re.fullmatch(r"Downloaded (.+)", line):
            waiting.discard(found[1])
    if waiting:
        total, left = sum(sizes.values()), sum(sizes[name] for name in waiting)
        return f"Downloading: {total - left:,.0f} of {total:,.0f} MB", 1 - left / total
    for line in reversed(lines):
        if found := re.search(r"(Preparing .+) \((\d+) of (\d+)\)", line):
            return found[1], (int(found[2]) - 1) / int(found[3])
    return "", float(bool(sizes))


def _cause(lines: list[str]) -> str:
    """uv and Python both end on the root cause, but for hints. uv says first what it was doing."""
    told = [line for line in lines if not line.lower().startswith("hint")] or ["no reason given"]
    headlines = [line for line in told if line.startswith("error: ")]
    chosen = dict.fromkeys([*headlines[-1:], told[-1]])
    plain = (re.sub(r"^\W*((Caused by|cause|error): )?", "", line)[:150] for line in chosen)
    return ": ".join(plain).rstrip(".") + "."
