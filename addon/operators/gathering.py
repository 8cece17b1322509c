"""What Learn and Add Assets share: shapes from a collection, the selection or a folder."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import bpy
from bpy.props import StringProperty

from ..job_operator import ONCE, ShapesOperator
from ..jobs import Steps, counted, some_of
from ..scene import files, sources, whereabouts
from ..scene.assets import Asset
from ..scene.capture import capture
from ..wire.errors import InputError, ShapekinError
from ..wire.shape import Shape
from .libraries import FIRST_NAME, unused_name

Reader = Callable[[], Steps[Shape]]

_ROWS_SHOWN = 10


def read_objects(asset: Asset, source: str) -> Steps[Shape]:
    return (yield from capture(asset, source)).shape


def _read_file(path: Path) -> Steps[Shape]:
    yield None
    return files.read(path)


def remember(shapes: dict[str, Asset]) -> None:
    """Tie the objects to what a library now holds of them."""
    for source, asset in list(shapes.items()):
        with suppress(InputError):  # Deleted meanwhile. The library has its own copy.
            sources.remember(asset, source)
            continue
        del shapes[source]
    whereabouts.note(shapes)


class GatheringOperator(ShapesOperator):
    """Its dialog shows which objects count as one shape before anything is sent."""

    folder: StringProperty(
        name="Folder", description="Use these files instead", subtype="DIR_PATH", options=ONCE
    )

    def default_library(self) -> str:
        raise NotImplementedError

    def library_note(self) -> tuple[str, str]:
        """What will become of the library that is named, and an icon."""
        raise NotImplementedError

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        self._follow_panel()
        try:
            if self.folder:
                root = files.folder_path(self.folder)
                self._rows = [(str(path.relative_to(root)), "") for path in files.find(self.folder)]
            else:
                self._rows = [(asset.name, _members_text(asset)) for asset in self.assets()]
                # Shapes of several objects are the ones that may be grouped wrongly.
                self._rows.sort(key=lambda row: not row[1])
        except ShapekinError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        self.library = self.library or self.default_library()
        manager = context.window_manager
        return manager.invoke_props_dialog(self, width=380, confirm_text=self.bl_label)

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        layout.prop(self, "library")
        text, icon = self.library_note()
        layout.label(text=text, icon=icon)
        layout.label(text=f"{counted(len(self._rows), 'shape')}:")
        column = layout.box().column(align=True)
        for name, members in self._rows[:_ROWS_SHOWN]:
            row = column.split(factor=0.5 if members else 1)
            row.label(text=name, icon="FILE" if self.folder else "MESH_DATA", translate=False)
            if members:
                row.label(text=members, translate=False)
        if len(self._rows) > _ROWS_SHOWN:
            column.label(text=f"and {len(self._rows) - _ROWS_SHOWN:,} more", icon="BLANK1")

    def gather(self) -> tuple[list[Reader], dict[str, Asset]]:
        """A reader for each shape, and those that are objects. Call it before the first yield."""
        self._follow_panel()
        if self.folder:
            return [partial(_read_file, path) for path in files.find(self.folder)], {}
        identities = sources.Sources()
        shapes = {identities.of(asset.anchor.get()): asset for asset in self.assets()}
        return [partial(read_objects, asset, source) for source, asset in shapes.items()], shapes

    def own_name(self) -> str:
        """After the folder or collection. Only the chosen library is ever reused unasked."""
        wish = files.folder_path(self.folder).name if self.folder else self.collection
        wish = wish or FIRST_NAME
        return wish if wish == bpy.context.scene.shapekin.library else unused_name(wish)

    def _follow_panel(self) -> None:
        settings = bpy.context.scene.shapekin
        if not any(map(self.properties.is_property_set, ("collection", "folder"))):
            name = settings.learn_from.lower()
            setattr(self, name, getattr(settings, name))


def _members_text(asset: Asset) -> str:
    names = [handle.name for handle in asset.objects]
    return "" if names == [asset.name] else some_of(names)
