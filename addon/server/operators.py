"""The buttons that look after the server."""

import time

import bpy
from bpy.props import BoolProperty

from ..wire.errors import ShapekinError
from . import session


class SHAPEKIN_OT_set_up_server(bpy.types.Operator):
    bl_idname = "shapekin.set_up_server"
    bl_label = "Set Up Server"
    bl_description = (
        "Download Python and PyTorch into a folder of Shapekin's own. "
        "Nothing is installed into Blender, and you can work meanwhile"
    )

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if not bpy.app.online_access:
            cls.poll_message_set(session.OFFLINE)
            return False
        return not session.installation().running

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        self._start()
        return {"FINISHED"}

    def execute(self, context: bpy.types.Context) -> set[str]:
        """A script waits for the end."""
        self._start()
        installation = session.installation()
        try:
            while installation.running:
                time.sleep(0.1)
                installation.poll()
        finally:
            installation.cancel()
        if installation.problem:
            self.report({"ERROR"}, f"{installation.problem} The log is {installation.log}.")
            return {"CANCELLED"}
        return {"FINISHED"}

    def _start(self) -> None:
        session.disconnect()  # A running server would hold the old files.
        session.installation().start()


class SHAPEKIN_OT_cancel_set_up(bpy.types.Operator):
    bl_idname = "shapekin.cancel_set_up"
    bl_label = "Cancel Set-Up"
    bl_description = "Stop setting up. Finished downloads are kept for the next try"
    bl_options = {"INTERNAL"}

    def execute(self, context: bpy.types.Context) -> set[str]:
        session.installation().cancel()
        return {"FINISHED"}


class SHAPEKIN_OT_restart_server(bpy.types.Operator):
    bl_idname = "shapekin.restart_server"
    bl_label = "Restart Server"
    bl_description = "Start the server afresh, or connect again to one that Blender did not start"

    def execute(self, context: bpy.types.Context) -> set[str]:
        session.disconnect()
        try:
            session.connect()
        except ShapekinError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


class SHAPEKIN_OT_open_log(bpy.types.Operator):
    bl_idname = "shapekin.open_log"
    bl_label = "Open Log"
    bl_description = "Open the log in your text viewer"
    bl_options = {"INTERNAL"}

    of_set_up: BoolProperty(options={"SKIP_SAVE"})

    def execute(self, context: bpy.types.Context) -> set[str]:
        log = session.installation().log if self.of_set_up else session.supervisor().log
        if not log.exists():
            self.report({"INFO"}, "There is no log yet.")
            return {"CANCELLED"}
        return bpy.ops.wm.path_open(filepath=str(log))


CLASSES = (
    SHAPEKIN_OT_set_up_server,
    SHAPEKIN_OT_cancel_set_up,
    SHAPEKIN_OT_restart_server,
    SHAPEKIN_OT_open_log,
)
