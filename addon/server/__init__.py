"""The add-on's server: setting it up, starting and watching it, and showing how it is."""

import bpy

from . import operators, session
from .session import connect, on_ready
from .status import draw_status

__all__ = ["connect", "draw_status", "on_ready", "register", "unregister"]


def _classes() -> tuple[type, ...]:
    from ..preferences import SHAPEKIN_AP_preferences  # It imports this package.

    return (*operators.CLASSES, SHAPEKIN_AP_preferences)


def register() -> None:
    for kind in _classes():
        bpy.utils.register_class(kind)
    session.begin()


def unregister() -> None:
    session.end()
    for kind in reversed(_classes()):
        bpy.utils.unregister_class(kind)
