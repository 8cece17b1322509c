"""Other programs, started so that Blender never waits for them and no window opens."""

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from ..wire.errors import ServerError

Command = list[str | Path]

_TAIL_BYTES = 16_384


def start(
    command: Command, log: Path, variables: Mapping[str, str] | None = None
) -> subprocess.Popen:
    """Run a command in the log's folder, and append all that it prints to the log."""
    # What is set for Blender's Python would lead another astray, or have it recompile torch.
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PYTHON", "VIRTUAL_ENV"))
    }
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW
    try:
        with log.open("ab") as output:
            return subprocess.Popen(
                command,
                cwd=log.parent,
                env={**inherited, "PYTHONUTF8": "1", **(variables or {})},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                creationflags=flags,
            )
    except OSError as error:
        raise ServerError(
            f"{command[0]} can't be run: {error.strerror}. Set the server up again."
        ) from error


def begin_log(log: Path) -> None:
    """Empty a log. The one before is kept beside it, in case it explains a crash."""
    try:
        log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if log.exists():
            log.with_suffix(".previous.log").write_bytes(log.read_bytes())
        log.write_bytes(b"")
    except OSError as error:
        raise ServerError(
            f"{log.parent} can't be written: {error.strerror}. Check its space and permissions."
        ) from error


def last_lines(log: Path, since: int = 0) -> list[str]:
    try:
        with log.open("rb") as file:
            file.seek(max(since, log.stat().st_size - _TAIL_BYTES))
            text = file.read().decode(errors="replace")
    except OSError:
        return []
    return [line.strip() for line in text.splitlines() if line.strip()]
