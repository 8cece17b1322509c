"""Whatever goes wrong in a request, its client hears a cause and a remedy."""

import logging

from ..wire.errors import ServerError, ShapekinError

log = logging.getLogger(__name__)


def as_user_error(error: Exception, doing: str) -> ShapekinError:
    if isinstance(error, ShapekinError):
        return error
    log.error("Failed at %s.", doing, exc_info=error)
    if isinstance(error, MemoryError):
        return ServerError("The server ran out of memory. Close other programs, or decimate.")
    if isinstance(error, OSError):
        return ServerError(
            f"The server could not use its folder: {error.strerror}. "
            "Check its free space and permissions."
        )
    return ServerError(
        f"The server failed at {doing} ({type(error).__name__}: {error}). "
        "This is a bug: please report it with the server's log."
    )
