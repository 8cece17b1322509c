"""Adding assets to a library for matching, and taking them out, with no training."""

import bpy

from .. import catalogue
from ..jobs import Job, Steps, counted
from ..operators.gathering import GatheringOperator, Reader, remember
from ..operators.libraries import SourceRemover, choose
from ..wire import messages


class SHAPEKIN_OT_add_assets(GatheringOperator, bpy.types.Operator):
    bl_idname = "shapekin.add_assets"
    bl_label = "Add Assets"
    bl_description = "Let Match Scan choose these shapes too. They may be of any kind"

    def default_library(self) -> str:
        return self.given("library").strip() or self.own_name()

    def library_note(self) -> tuple[str, str]:
        known = catalogue.has(self.library)
        return (
            "Adds to this library, with no training." if known else "Starts a new library.",
            "INFO",
        )

    def steps(self, job: Job) -> Steps[str]:
        readers, shapes = self.gather()
        yield from catalogue.refresh(job)
        library = self.default_library()

        def add(read: Reader) -> Steps[None]:
            shape = yield from read()
            yield from job.ask(messages.AddAsset(library, shape))

        added = yield from job.each("Adding", readers, add)
        yield from catalogue.refresh(job)
        yield from self.safe_moment()
        choose(library)
        remember(shapes)
        return f"Added {counted(len(added), 'asset')} to {catalogue.spelling(library)}."


class SHAPEKIN_OT_remove_asset(SourceRemover, bpy.types.Operator):
    bl_idname = "shapekin.remove_asset"
    bl_label = "Remove Asset"
    bl_description = "Take this added asset out of the library. Its object is not changed"
    bl_options: set[str] = set()

    def steps(self, job: Job) -> Steps[str]:
        return self.remove(job, messages.RemoveAsset(self.library_name(), self.source))


CLASSES = (SHAPEKIN_OT_add_assets, SHAPEKIN_OT_remove_asset)
