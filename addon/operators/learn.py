"""Learn: train a library on a collection, the selection or a folder."""

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty

from .. import catalogue
from ..job_operator import ONCE
from ..jobs import Job, Steps, counted, pause
from ..properties import MATCHER, PRESETS
from ..wire import messages
from ..wire.errors import ServerError
from .gathering import GatheringOperator, Reader, remember
from .libraries import choose

POLL_SECONDS = 0.2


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


class SHAPEKIN_OT_learn(GatheringOperator, bpy.types.Operator):
    bl_idname = "shapekin.learn"
    bl_label = "Learn"
    bl_description = "Learn prototypes from shapes of one kind. It needs no labels"

    preset: EnumProperty(name="Effort", items=PRESETS, options=ONCE)
    matcher: BoolProperty(**MATCHER, options=ONCE)
    prototypes: IntProperty(
        name="Prototypes", description="0 follows the number of shapes", min=0, options=ONCE
    )
    training_steps: IntProperty(min=0, options={"HIDDEN", "SKIP_SAVE"})

    def default_library(self) -> str:
        return self.own_name()

    def library_note(self) -> tuple[str, str]:
        if catalogue.has(self.library):
            return "This library will be learnt anew. Its examples stay.", "ERROR"
        return "Starts a new library.", "INFO"

    def steps(self, job: Job) -> Steps[str]:
        readers, shapes = self.gather()
        preset, matcher = self.given("preset"), self.given("matcher")
        yield from catalogue.refresh(job)
        library = self.library.strip() or self.default_library()
        # Left out, `matcher` keeps the networks of an earlier training.
        chosen = {"prototypes": self.prototypes, "steps": self.training_steps, "matcher": matcher}
        chosen["matcher_steps"] = matcher and self.training_steps
        settings = {name: value for name, value in chosen.items() if value}
        yield from train(job, messages.OpenJob(library, preset, settings), readers)
        yield from catalogue.refresh(job)
        info = yield from job.ask(messages.GetInfo(library))
        yield from self.safe_moment()
        choose(info.name)
        remember(shapes)
        learnt = f"{counted(info.prototypes, 'prototype')} from {counted(info.members, 'shape')}"
        return f"{info.name} has learnt {learnt}."


CLASSES = (SHAPEKIN_OT_learn,)
