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
