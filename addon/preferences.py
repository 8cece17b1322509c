"""The add-on's preferences: which server to use, and its set-up."""

from contextlib import suppress

import bpy
from bpy.props import EnumProperty, StringProperty

from . import server
from .server import session
from .wire.connection import default_home
from .wire.errors import ShapekinError


def _server_changed(self: "SHAPEKIN_AP_preferences", context: bpy.types.Context) -> None:
    session.disconnect()
    if self.location == "REMOTE" and not bpy.app.background:
        # Show at once whether the pasted string works. The status row explains a failure.
        with suppress(ShapekinError):
            server.connect()


class SHAPEKIN_AP_preferences(bpy.types.AddonPreferences):
    bl_idname = session.ADDON

    location: EnumProperty(
        name="Server",
        items=[
            ("LOCAL", "This Computer", "Blender starts the server when it is first needed"),
            ("REMOTE", "Remote", "Use a server on another machine, such as one with a GPU"),
        ],
        update=_server_changed,
    )
    connection_string: StringProperty(
        name="Connection",
        description="The line that `shapekin serve --host 0.0.0.0` prints. It is a secret",
        subtype="PASSWORD",
        update=_server_changed,
    )

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        layout.row().prop(self, "location", expand=True)
        if self.location == "REMOTE":
            layout.prop(self, "connection_string")
        usable = server.draw_status(layout)
        if self.location == "REMOTE":
            return
        row = layout.row()
        if usable:
            row.operator("shapekin.restart_server", icon="FILE_REFRESH")
            row.operator("shapekin.open_log", icon="TEXT")
        if session.installation().python:
            row.operator("shapekin.set_up_server", text="Set Up Again", icon="IMPORT")
        if default_home().exists():
            folder = row.operator("wm.path_open", text="Open Folder", icon="FILE_FOLDER")
            folder.filepath = str(default_home())
