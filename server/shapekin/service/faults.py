"""Whatever goes wrong in a request, its client hears a cause and a remedy."""

import logging

from ..wire.errors import OUT_OF_MEMORY, ServerError, ShapekinError, is_out_of_memory

log = logging.getLogger(__name__)


def as_user_error(error: Exception, doing: str) -> ShapekinError:
    if isinstance(error, ShapekinError):
        return error
    log.error("Failed at %s.", doing, exc_info=error)
    if is_out_of_memory(error):
        return ServerError(OUT_OF_MEMORY)
    if isinstance(error, OSError):
        return ServerError(
            f"The server could not use its folder: {error.strerror}. "
            "Check its free space and permissions."
        )
    return ServerError(
        f"The server failed at {doing} ({type(error).__name__}: {error}). "
        "This is a bug: please report it with the server's log."
    )
