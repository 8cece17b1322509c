"""Teach: hand labelled shapes to a library as examples."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import cast

import bpy
import numpy as np
from bpy.props import EnumProperty

from .. import catalogue
from ..job_operator import ONCE, ShapesOperator
from ..jobs import Job, Steps, counted
from ..labels import existing, mesh_parts, store
from ..scene import assets, sources, verdicts
from ..scene.assets import Asset
from ..scene.capture import Capture, Piece, capture
from ..wire import messages
from ..wire.errors import InputError
from ..wire.shape import UNKNOWN, Labels
from .gathering import remember
from .libraries import FIRST_NAME, SourceRemover, choose

_AUTOMATIC = ("AUTO", "Automatic", "The mesh's parts if it has any, or else its vertex groups", 0)


@dataclass(frozen=True)
class Lesson:
    asset: Asset
    source: str
    origin: str
    parts: tuple[str, ...]


def read_labels(captured: Capture, origin: str, library: str) -> Steps[tuple[str, Labels]]:
    """The shape's labels, and where they were found."""
    settings, pieces = bpy.context.scene.shapekin, captured.pieces
    renames, known = {row.name: row.part for row in settings.renames}, settings.parts.keys()
    found = []
    if origin == "AUTO" and any(store.has_parts(piece.handle.get()) for piece in pieces):
        assigned = False
        for piece in pieces:
            parts = (yield from mesh_parts.read(piece, known)).parts
            found.append(Labels(parts.names, parts.indices))
            assigned |= bool(parts.pinned.any())
        # An example that was taught from the artist's own groups, say, and only then segmented
        # must not start to teach the library its own guesses.
        origin = (
            "PARTS" if assigned else verdicts.of_library(pieces[0].handle.get(), library).origin
        )
    if origin != "PARTS":
        kind = cast(existing.Origin, "GROUPS" if origin == "AUTO" else origin)
        origin, found = kind, []
        for piece in pieces:
            found.append((yield from existing.read(captured.asset, piece, kind, renames)))
    return origin, join_labels(captured.asset, pieces, found)


def join_labels(asset: Asset, pieces: tuple[Piece, ...], labels: list[Labels]) -> Labels:
    """The labels of a shape's base meshes as one labelling of what is seen."""
    used = (each.names[part] for each in labels for part in _used(each))
    names = tuple(dict.fromkeys(used))
    if not names:
        raise InputError(
            f'"{asset.name}" has no labels. Assign parts in Edit Mode, or give it vertex groups.'
        )
    stretches = zip(pieces, labels, strict=True)
    return Labels(
        names, np.concatenate([p.labels_as_seen(x.renumbered(names)) for p, x in stretches])
    )


def _used(labels: Labels) -> np.ndarray:
    return np.flatnonzero(np.bincount(labels.indices - UNKNOWN)[1:])


class SHAPEKIN_OT_teach(ShapesOperator, bpy.types.Operator):
    bl_idname = "shapekin.teach"
    bl_label = "Teach"
    bl_description = (
        "Add the selected shapes to the library as examples. Faces without a part count as unknown"
    )

    origin: EnumProperty(name="Labels From", items=(_AUTOMATIC, *existing.ORIGINS), options=ONCE)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if self.given("library"):
            return self.start(context)
        self.library = self._library()
        return context.window_manager.invoke_props_dialog(self, confirm_text="Teach")

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.prop(self, "library")
        known = catalogue.has(self.library)
        self.layout.label(text="Adds to this library." if known else "Starts a new library.")

    def steps(self, job: Job) -> Steps[str]:
        library, identities = self._library(), sources.Sources()
        shapes = {asset: identities.of(asset.anchor.get()) for asset in self.assets()}

        def teach(asset: Asset) -> Steps[Lesson]:
            captured = yield from capture(asset, shapes[asset])
            origin, labels = yield from read_labels(captured, self.origin, library)
            yield from job.ask(messages.Teach(library, captured.shape, labels))
            return Lesson(asset, shapes[asset], origin, labels.names)

        lessons = yield from job.each("Teaching", list(shapes), teach, at_once=1)
        yield from catalogue.refresh(job)
        yield from self.safe_moment()
        choose(library := catalogue.spelling(library))
        remember({lesson.source: lesson.asset for lesson in lessons})
        for lesson in lessons:
            with suppress(InputError):  # Deleted meanwhile. The library has its own copy.
                _mark_taught(lesson, library)
        parts = ", ".join(dict.fromkeys(name for lesson in lessons for name in lesson.parts))
        return f"Taught {library} {counted(len(lessons), 'example')}: {parts}."

    def _library(self) -> str:
        used = verdicts.read(bpy.context.view_layer.objects.active)
        return self.given("library").strip() or (used.library if used else FIRST_NAME)


def _mark_taught(lesson: Lesson, library: str) -> None:
    objects = assets.objects_of([lesson.asset])
    verdict = verdicts.of_library(objects[0], library)
    grouping = lesson.asset.grouping
    verdicts.write(objects, replace(verdict, taught=True, origin=lesson.origin, grouping=grouping))


class SHAPEKIN_OT_forget(SourceRemover, bpy.types.Operator):
    bl_idname = "shapekin.forget"
    bl_label = "Remove Example"
    bl_description = "Take this example out of the library. Its object is not changed"

    def steps(self, job: Job) -> Steps[str]:
        library = self.library_name()
        summary = yield from self.remove(job, messages.Forget(library, self.source))
        yield from self.safe_moment()
        for asset in sources.Sources().find([self.source]).values():
            for obj in assets.objects_of([asset]):
                if verdicts.of_library(obj, library).taught:
                    obj[verdicts.KEY]["taught"] = False
        return summary


CLASSES = (SHAPEKIN_OT_teach, SHAPEKIN_OT_forget)
