"""Learn: train a library on a collection, the selection or a folder."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import bpy
from bpy.props import EnumProperty, IntProperty, StringProperty

from .. import catalogue
from ..job_operator import ONCE, ShapesOperator
from ..jobs import Job, Steps, counted, pause, some_of
from ..properties import PRESETS
from ..scene import files, sources
from ..scene.assets import Asset
from ..scene.capture import capture
from ..wire import messages
from ..wire.errors import InputError, ServerError, ShapekinError
from ..wire.shape import Shape
from .libraries import FIRST_NAME, choose, unused_name

POLL_SECONDS = 0.2
_ROWS_SHOWN = 10
Reader = Callable[[], Steps[Shape]]


def train(job: Job, request: messages.OpenJob, readers: list[Reader]) -> Steps[messages.JobStatus]:
    """Upload the shapes and follow the training. Leaving early cancels it on the server."""
    client = yield from job.client()
    status = yield from job.ask(request)

    def upload(read: Reader) -> Steps[None]:
        shape = yield from read()
        yield from job.ask(messages.AddShapes(status.id, (shape,)))

    try:
        yield from job.each("Reading", readers, upload)
        job.show("Preparing")
        status = yield from job.ask(messages.StartJob(status.id))
        while not status.finished:
            yield from pause(POLL_SECONDS)
            status = yield from job.ask(messages.GetJob(status.id))
            if status.state == "queued":
                job.show("Waiting for another training")
            elif progress := status.progress:
                job.show(progress.stage.capitalize(), progress.done, progress.total)
    finally:
        if not status.finished:
            client.submit(messages.CancelJob(status.id)).poll()
    job.problems.extend(status.skipped)
    if status.state != "done":
        raise ServerError(status.error or "The training was cancelled on the server.")
    return status


def _read_objects(asset: Asset, source: str) -> Steps[Shape]:
    return (yield from capture(asset, source)).shape


def _read_file(path: Path) -> Steps[Shape]:
    yield None
    return files.read(path)


class SHAPEKIN_OT_learn(ShapesOperator, bpy.types.Operator):
    bl_idname = "shapekin.learn"
    bl_label = "Learn"
    bl_description = "Learn prototypes from shapes of one kind. It needs no labels"

    folder: StringProperty(
        name="Folder",
        description="Learn from these files instead",
        subtype="DIR_PATH",
        options=ONCE,
    )
    preset: EnumProperty(name="Effort", items=PRESETS, options=ONCE)
    prototypes: IntProperty(
        name="Prototypes", description="0 follows the number of shapes", min=0, options=ONCE
    )
    training_steps: IntProperty(min=0, options={"HIDDEN", "SKIP_SAVE"})

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        self._follow_panel()
        try:
            if self.folder:
                self._rows = [(path.name, "") for path in files.find(self.folder)]
            else:
                self._rows = [(asset.name, _members_text(asset)) for asset in self.assets()]
        except ShapekinError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        self.library = self.library or self._default_name()
        return context.window_manager.invoke_props_dialog(self, width=380, confirm_text="Learn")

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        layout.prop(self, "library")
        if self.library in catalogue.entries:
            layout.label(text="This library will be learnt anew. Its examples stay.", icon="ERROR")
        layout.label(text=f"{counted(len(self._rows), 'shape')}:")
        column = layout.box().column(align=True)
        for name, members in self._rows[:_ROWS_SHOWN]:
            row = column.split(factor=0.4 if members else 1)
            row.label(text=name, icon="FILE" if self.folder else "MESH_DATA", translate=False)
            if members:
                row.label(text=members, translate=False)
        if len(self._rows) > _ROWS_SHOWN:
            column.label(text=f"and {len(self._rows) - _ROWS_SHOWN:,} more", icon="BLANK1")

    def steps(self, job: Job) -> Steps[str]:
        self._follow_panel()
        identities = sources.Sources()
        found = [] if self.folder else self.assets()
        shapes = [(asset, identities.of(asset.anchor.get())) for asset in found]
        readers: list[Reader] = [partial(_read_objects, *shape) for shape in shapes]
        if self.folder:
            readers = [partial(_read_file, path) for path in files.find(self.folder)]
        yield from catalogue.refresh(job)
        library = self.library.strip() or self._default_name()
        chosen = {"prototypes": self.prototypes, "steps": self.training_steps}
        settings = {name: value for name, value in chosen.items() if value}
        yield from train(job, messages.OpenJob(library, self.given("preset"), settings), readers)
        yield from catalogue.refresh(job)
        info = yield from job.ask(messages.GetInfo(library))
        yield from self.safe_moment()
        choose(library)
        for asset, source in shapes:
            with suppress(InputError):  # Deleted meanwhile. The library has its own copy.
                sources.remember(asset.anchor.get(), source)
        learnt = f"{counted(info.prototypes, 'prototype')} from {counted(info.members, 'shape')}"
        return f"{library} has learnt {learnt}."

    def _follow_panel(self) -> None:
        settings = bpy.context.scene.shapekin
        if not any(map(self.properties.is_property_set, ("collection", "folder"))):
            name = settings.learn_from.lower()
            setattr(self, name, getattr(settings, name))

    def _default_name(self) -> str:
        """After the folder or collection. Only the chosen library is ever learnt anew unasked."""
        wish = Path(bpy.path.abspath(self.folder)).name if self.folder else self.collection
        wish = wish or FIRST_NAME
        return wish if wish == bpy.context.scene.shapekin.library else unused_name(wish)


def _members_text(asset: Asset) -> str:
    names = [handle.name for handle in asset.objects]
    return "" if names == [asset.name] else some_of(names)


CLASSES = (SHAPEKIN_OT_learn,)
