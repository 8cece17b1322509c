"""The largest input that is accepted. Anything larger is refused before memory is taken."""

from .errors import InputError

MAX_TRIANGLES = 20_000_000
MAX_VERTICES = 30_000_000
MAX_PARTS = 256
MAX_CORNERS = 10_000
MAX_FILE_BYTES = 4_000_000_000
MAX_FRAME_BYTES = 1 << 20
MAX_MESSAGE_BYTES = 1_500_000_000
MAX_LIBRARY_BYTES = 20_000_000_000
MAX_JOB_SHAPES = 200_000
MAX_JOBS = 8
MAX_TRANSFERS = 16
MAX_NAME_BYTES = 120
MAX_QUEUED_BYTES = 3_000_000_000
MAX_QUEUED_BYTES_PER_CLIENT = 64 << 20
IDLE_SECONDS = 600
TRANSFER_CHUNK_BYTES = 4 << 20
MAX_REQUESTS_PER_CLIENT = 64


def check_limit(count: int, limit: int, what: str, source: str) -> None:
    if count > limit:
        raise InputError(f"{source} has {count:,} {what}. Reduce them to at most {limit:,}.")
