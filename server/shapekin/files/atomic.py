"""Writing a file so that a kill or a full disk leaves the old one or the new one, whole."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFTS = ".shapekin-*.tmp*"
"""Matches the temporary files that a kill leaves behind."""


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """A temporary path to write to. It takes the place of `path` if the block succeeds."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".shapekin-{secrets.token_hex(8)}.tmp")
    try:
        yield temporary
        temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        temporary.unlink(missing_ok=True)
