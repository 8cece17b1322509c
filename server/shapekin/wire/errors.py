"""Errors that users can act on. Each message names the cause and the remedy."""


class ShapekinError(Exception):
    """The base of every error that is meant for the user's eyes."""


class InputError(ShapekinError, ValueError):
    """A shape, a file, labels or a setting can't be used."""


class LibraryError(ShapekinError):
    """A library is missing, damaged, too new, or lacks what the call needs."""
