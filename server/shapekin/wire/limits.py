"""The largest input that is accepted. Anything larger is refused before memory is taken."""

from .errors import InputError

MAX_TRIANGLES = 20_000_000
MAX_VERTICES = 30_000_000
MAX_PARTS = 256


def check_limit(count: int, limit: int, what: str, source: str) -> None:
    if count > limit:
        raise InputError(f"{source} has {count:,} {what}. Reduce them to at most {limit:,}.")
