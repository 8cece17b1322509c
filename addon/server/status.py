"""The server's state, and the one button that helps, for the sidebar and the preferences."""

import bpy
from bpy.types import UILayout

from ..ui.common import paragraph
from ..wire.errors import InputError
from . import indexes, session
from .installation import Installation
from .supervisor import State, Supervisor


def draw_status(layout: UILayout) -> bool:
    """Returns whether commands can be used. A stopped server can: it starts when needed."""
    try:
        remote = session.remote()
    except InputError as error:
        paragraph(layout, str(error), "ERROR")
        return False
    if session.is_forbidden(remote):
        _draw_offline(layout, "The remote server needs online access.")
        return False
    supervisor, installation = session.supervisor(), session.installation()
    if not remote and installation.running:
        row = layout.row(align=True)
        row.progress(factor=installation.fraction, text=installation.status)
        row.operator("shapekin.cancel_set_up", text="", icon="X")
        return False
    if not (remote or installation.python or supervisor.status):
        _draw_set_up(layout, installation)
        return False
    if supervisor.state is State.FAILED:
        _draw_failure(layout, supervisor)
        return False
    ready = supervisor.status and supervisor.status.ready
    layout.label(text=_summary(supervisor), icon="CHECKMARK" if ready else "TIME")
    return True


def _summary(supervisor: Supervisor) -> str:
    name = supervisor.remote.host if supervisor.remote else "Server"
    if supervisor.state is State.STOPPED:
        return f"{name}: {'connects' if supervisor.remote else 'starts'} when needed"
    if not supervisor.status or not supervisor.status.ready:
        return f"{name}: starting"
    return f"{name}: ready on {supervisor.status.device}"


def _draw_set_up(layout: UILayout, installation: Installation) -> None:
    if installation.problem:
        paragraph(layout, installation.problem, "ERROR", lines=12)
        layout.operator("shapekin.open_log", icon="TEXT").of_set_up = True
    elif installation.outdated:
        paragraph(layout, "The server needs an update to match this add-on.", "INFO")
    else:
        size = "3 GB" if indexes.has_nvidia_card() else "400 MB"
        paragraph(layout, f"Shapekin needs its server: one download of about {size}.", "INFO")
    if not bpy.app.online_access:
        _draw_offline(layout, "Online access is off.")
    row = layout.row()
    row.scale_y = 1.4
    text = "Update Server" if installation.outdated else "Set Up Server"
    row.operator("shapekin.set_up_server", text=text, icon="IMPORT")


def _draw_offline(layout: UILayout, text: str) -> None:
    paragraph(layout, text, "INTERNET_OFFLINE")
    if bpy.app.online_access_override:
        paragraph(layout, "Start Blender without --offline-mode.", "BLANK1")
    else:
        layout.prop(bpy.context.preferences.system, "use_online_access", text="Allow Online Access")


def _draw_failure(layout: UILayout, supervisor: Supervisor) -> None:
    box = layout.box()
    paragraph(box, supervisor.problem, "ERROR", lines=12)
    if supervisor.remote:
        box.operator("shapekin.restart_server", text="Connect Again", icon="FILE_REFRESH")
    else:
        column = box.column(align=True)
        column.operator("shapekin.open_log", icon="TEXT")
        column.operator("shapekin.restart_server", icon="FILE_REFRESH")
