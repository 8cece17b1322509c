"""Leaving the artist's mode to write, and going back to it."""

from dataclasses import dataclass

import bpy


@dataclass(frozen=True)
class Mode:
    name: str

    @classmethod
    def leave(cls) -> "Mode":
        """Go to Object Mode, where a mesh's arrays can be written."""
        active = bpy.context.view_layer.objects.active
        mode = cls(active.mode if active else "OBJECT")
        if mode.name != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        return mode

    def restore(self, edits_only: bool) -> None:
        active = bpy.context.view_layer.objects.active
        if self.name != "OBJECT" and active and active.visible_get():
            if not edits_only:
                # An undo step of another mode holds only that mode's data, unless a data-block
                # has been made since the last one. Then Blender stores the whole file with it.
                bpy.data.texts.remove(bpy.data.texts.new("undo"))
            bpy.ops.object.mode_set(mode=self.name)
