"""Errors that users can act on. Each message names the cause and the remedy."""


class ShapekinError(Exception):
    """The base of every error that is meant for the user's eyes."""


class InputError(ShapekinError, ValueError):
    """A shape, a file, labels or a setting can't be used."""


class LibraryError(ShapekinError):
    """A library is missing, damaged, too new, or lacks what the call needs."""


class ServerError(ShapekinError):
    """The server can't be reached, is of another version, is too busy, or has failed."""


class MessageError(ShapekinError):
    """Bytes from the socket are not a valid message."""


OUT_OF_MEMORY = (
    "The machine or its graphics card ran out of memory. Close other programs, decimate the "
    "shape, or use the device cpu."
)


def is_out_of_memory(error: BaseException) -> bool:
    """torch has a class for it on a card, and only a RuntimeError's text on the processor."""
    named = type(error).__name__ == "OutOfMemoryError"
    return isinstance(error, MemoryError) or named or "can't allocate memory" in str(error)
