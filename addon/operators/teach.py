"""Teach: hand labelled shapes to a library as examples."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import bpy
import numpy as np
from bpy.props import EnumProperty, StringProperty

from .. import catalogue
from ..job_operator import ONCE, LibraryOperator, ShapesOperator
from ..jobs import Job, Steps, counted
from ..labels import existing, mesh_parts, store
from ..scene import sources, verdicts
from ..scene.assets import Asset
from ..scene.capture import Piece, capture
from ..scene.verdicts import Verdict
from ..wire import messages
from ..wire.errors import InputError
from ..wire.shape import UNKNOWN, Labels
from .libraries import choose, unused_name

_AUTOMATIC = ("AUTO", "Automatic", "The mesh's parts if it has any, or else its vertex groups", 0)


def read_labels(
    piece: Piece, origin: str, renames: Mapping[str, str], known: Collection[str]
) -> Steps[Labels]:
    if origin == "PARTS":
        state = yield from mesh_parts.read(
            piece, known if store.has_parts(piece.current()) else None
        )
        return Labels(state.parts.names, state.parts.indices)
    return (yield from existing.read(piece, origin, renames))  # type: ignore[arg-type]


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
        used = verdicts.read(context.active_object)
        self.library = used.library if used else unused_name("My Library")
        return context.window_manager.invoke_props_dialog(self, confirm_text="Teach")

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.prop(self, "library")
        known = self.library in catalogue.entries
        self.layout.label(text="Adds to this library." if known else "Starts a new library.")

    def steps(self, job: Job) -> Steps[str]:
        library, settings = self.library_name(), bpy.context.scene.shapekin
        renames = {row.name: row.part for row in settings.renames}
        known = settings.parts.keys()
        identities = sources.Sources()
        shapes = [(asset, identities.of(asset.anchor.get())) for asset in self.assets()]

        def teach(shape: tuple[Asset, str]) -> Steps[tuple[Asset, str, tuple[str, ...]]]:
            asset, source = shape
            captured = yield from capture(asset, source)
            origin = self.origin
            if origin == "AUTO":
                ours = any(store.has_parts(piece.handle.get()) for piece in captured.pieces)
                origin = "PARTS" if ours else "GROUPS"
            found = []
            for piece in captured.pieces:
                found.append((yield from read_labels(piece, origin, renames, known)))
            labels = join_labels(asset, captured.pieces, found)
            yield from job.ask(messages.Teach(library, captured.shape, labels))
            return asset, source, labels.names

        taught = yield from job.each("Teaching", shapes, teach, at_once=1)
        yield from catalogue.refresh(job)
        yield from self.begin_writing(job)
        choose(library)
        for asset, source, _ in taught:
            _mark_taught(asset, source, library)
        parts = ", ".join(dict.fromkeys(name for *_, names in taught for name in names))
        return f"Taught {library} {counted(len(taught), 'example')}: {parts}."


def _mark_taught(asset: Asset, source: str, library: str) -> None:
    try:
        sources.remember(asset.anchor.get(), source)
        objects = [handle.get() for handle in asset.objects]
    except InputError:
        return  # Deleted meanwhile. The library has its own copy.
    earlier = verdicts.read(objects[0])
    verdict = earlier if earlier and earlier.library == library else Verdict(library)
    verdicts.write(objects, replace(verdict, confidence=1.0, taught=True, grouping=asset.grouping))


class SHAPEKIN_OT_forget(LibraryOperator, bpy.types.Operator):
    bl_idname = "shapekin.forget"
    bl_label = "Remove Example"
    bl_description = "Take this example out of the library. Its object is not changed"

    source: StringProperty(options=ONCE)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        message = f'Remove "{sources.display_name(self.source)}" from the library?'
        return context.window_manager.invoke_confirm(
            self, event, message=message, confirm_text="Remove"
        )

    def steps(self, job: Job) -> Steps[str]:
        library = self.library_name()
        yield from job.ask(messages.Forget(library, self.source))
        yield from catalogue.refresh(job)
        yield from self.begin_writing(job)
        for asset in sources.Sources().find([self.source], "HIERARCHY").values():
            for obj in (handle.get() for handle in asset.objects):
                if (verdict := verdicts.read(obj)) and verdict.library == library:
                    obj[verdicts.KEY]["taught"] = False
        return f'Removed "{sources.display_name(self.source)}" from {library}.'


CLASSES = (SHAPEKIN_OT_teach, SHAPEKIN_OT_forget)
