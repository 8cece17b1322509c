"""This Blender's one installation and one supervisor, and the timer that polls them."""

from collections.abc import Callable
from functools import cache
from typing import Any

import bpy

from ..wire.client import Client
from ..wire.connection import Connection, default_home
from ..wire.errors import ServerError
from .installation import Installation
from .supervisor import State, Supervisor

ADDON = (__package__ or "").rpartition(".")[0]
OFFLINE = "Online access is off. Allow it in Preferences > System > Network"

on_ready: list[Callable[[], None]] = []
"""Called in the interface each time a server has warmed up. It may have other libraries."""

_BUSY_SECONDS = 0.25
_IDLE_SECONDS = 1.0

_supervisor: Supervisor | None = None
_shown: object = None
_was_ready = False


def preferences() -> Any:
    """None where the package was imported rather than enabled as an add-on."""
    entry = bpy.context.preferences.addons.get(ADDON)
    return entry and entry.preferences


def remote() -> Connection | None:
    """The server that the preferences name, if they do. Raises if the string is not whole."""
    chosen = preferences()
    if not chosen or chosen.location != "REMOTE":
        return None
    return Connection.from_text(chosen.connection_string)


def is_forbidden(connection: Connection | None) -> bool:
    """Loopback never leaves this computer, so only other hosts need online access."""
    return bool(connection and not connection.is_local and not bpy.app.online_access)


@cache
def installation() -> Installation:
    return Installation(default_home())


def supervisor() -> Supervisor:
    global _supervisor
    if _supervisor is None:
        _supervisor = Supervisor(default_home(), installation(), remote())
    return _supervisor


def connect() -> Client | None:
    """A client, or None while the server starts. Raises if there is no server to be had."""
    if is_forbidden(remote()):
        raise ServerError(f"{OFFLINE} to reach the remote server.")
    return supervisor().connect()


def disconnect() -> None:
    """Let go of the server, as when the preferences name another."""
    global _supervisor
    if _supervisor:
        _supervisor.stop()
    _supervisor = None


def begin() -> None:
    # Timers never fire in background mode, where `connect` does the polling.
    if not bpy.app.background:
        bpy.app.timers.register(tick, persistent=True)


def end() -> None:
    if bpy.app.timers.is_registered(tick):
        bpy.app.timers.unregister(tick)
    disconnect()
    installation().cancel()
    installation.cache_clear()


def tick() -> float:
    global _was_ready
    set_up = installation()
    if _supervisor and _supervisor.state is State.STOPPED and not set_up.python:
        _supervisor.notice_other()
    if set_up.running:
        set_up.poll()
        if not set_up.running and set_up.python and _supervisor:
            _supervisor.start()
    if _supervisor and is_forbidden(_supervisor.remote):
        disconnect()
    state, status = State.STOPPED, None
    if _supervisor:
        _supervisor.poll()
        state, status = _supervisor.state, _supervisor.status
    ready = bool(status and status.ready)
    if ready and not _was_ready:
        for callback in on_ready:
            callback()
    _was_ready = ready
    _redraw_if_changed((set_up.running, set_up.status, state, status and status.device, ready))
    return _BUSY_SECONDS if set_up.running or state is State.STARTING else _IDLE_SECONDS


def _redraw_if_changed(shown: object) -> None:
    global _shown
    if shown == _shown:
        return
    _shown = shown
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type in ("VIEW_3D", "PREFERENCES"):
                area.tag_redraw()
