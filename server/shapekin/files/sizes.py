"""Refusing a file that is too large, before it is read into memory.

Formats with a header have it checked by their readers. The others are counted in passing.
"""

from collections.abc import Mapping
from pathlib import Path

from ..wire.limits import check_limit

HEAD_BYTES = 1 << 20
_CHUNK_BYTES = 1 << 22


def read_head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def check_counts(path: Path, limits: Mapping[bytes, tuple[int, str]]) -> None:
    """Each marker may occur up to its limit, which comes with the name of what it marks."""
    size = path.stat().st_size
    counts = {marker: 0 for marker, (limit, _) in limits.items() if size > limit * len(marker)}
    with path.open("rb") as file:
        # A marker that lies across two chunks is missed, and left to the exact check after reading.
        while counts and (chunk := file.read(_CHUNK_BYTES)):
            for marker in counts:
                counts[marker] += chunk.count(marker)
    for marker, count in counts.items():
        check_limit(count, *limits[marker], str(path))
