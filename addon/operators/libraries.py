"""Choosing, listing, renaming, deleting, importing and exporting libraries."""

import itertools
from pathlib import Path

import bpy
from bpy.props import BoolProperty, StringProperty

from .. import catalogue, colours
from ..job_operator import ONCE, JobOperator, LibraryOperator
from ..jobs import Job, Steps, counted
from ..scene import sources, verdicts
from ..wire import messages, transfers
from ..wire.errors import InputError

SUFFIX = ".shapekin"
FIRST_NAME = "My Library"


def choose(library: str) -> None:
    """Make it the panel's library, and offer its parts for labelling."""
    scene = bpy.context.scene
    scene.shapekin.library = library = catalogue.spelling(library)
    entry = catalogue.entries.get(library)
    names = entry.info.parts if entry and entry.info else ()
    for name in names:
        colours.add_part(scene, name).by_hand = False
    if names and scene.shapekin.active_part not in map(scene.shapekin.parts.find, names):
        scene.shapekin.active_part = scene.shapekin.parts.find(names[0])


def unused_name(wish: str) -> str:
    names = itertools.chain([wish], (f"{wish} {number}" for number in itertools.count(2)))
    return next(name for name in names if not catalogue.has(name))


class SHAPEKIN_OT_choose_library(bpy.types.Operator):
    bl_idname = "shapekin.choose_library"
    bl_label = "Choose Library"
    bl_options = {"UNDO"}

    library: StringProperty(options=ONCE)

    @classmethod
    def description(cls, context: bpy.types.Context, call: bpy.types.OperatorProperties) -> str:
        entry = catalogue.entries.get(call.library)
        if entry is None:
            return "Let Segment pick the library that fits each shape best"
        if entry.info is None:
            return entry.problem
        return "Parts: " + (", ".join(entry.info.parts) or "none taught yet")

    def execute(self, context: bpy.types.Context) -> set[str]:
        choose(self.library)
        return {"FINISHED"}


class SHAPEKIN_OT_list_libraries(JobOperator, bpy.types.Operator):
    bl_idname = "shapekin.list_libraries"
    bl_label = "Refresh List"
    bl_description = "Ask the server for its libraries again"
    bl_options: set[str] = set()

    def steps(self, job: Job) -> Steps[str]:
        yield from catalogue.refresh(job)
        return f"Libraries: {', '.join(catalogue.entries) or 'none'}."


class SHAPEKIN_OT_rename_library(LibraryOperator, bpy.types.Operator):
    bl_idname = "shapekin.rename_library"
    bl_label = "Rename Library"
    bl_description = "Give the library another name"

    new_name: StringProperty(name="Name", options=ONCE)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        self.new_name = self.given("library")
        return context.window_manager.invoke_props_dialog(self, confirm_text="Rename")

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.activate_init = True
        self.layout.prop(self, "new_name")

    def steps(self, job: Job) -> Steps[str]:
        old, new = self.library_name(), self.new_name.strip()
        if new == old:
            return f"{old} keeps its name."
        yield from job.ask(messages.RenameLibrary(old, new))
        yield from catalogue.refresh(job)
        yield from self.safe_moment()
        _replace_choice(old, new)
        for obj in bpy.data.objects:
            if (verdict := verdicts.read(obj)) and verdict.library == old and not obj.library:
                obj[verdicts.KEY]["library"] = new
        return f"Renamed {old} to {new}."


class SHAPEKIN_OT_delete_library(LibraryOperator, bpy.types.Operator):
    bl_idname = "shapekin.delete_library"
    bl_label = "Delete Library"
    bl_description = "Delete the library with its examples. Meshes keep their parts"
    bl_options: set[str] = set()

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        entry = catalogue.entries.get(self.given("library"))
        examples = counted(len(entry.info.examples) if entry and entry.info else 0, "example")
        message = f"Delete {self.given('library')} and its {examples}? This can't be undone."
        return context.window_manager.invoke_confirm(
            self, event, message=message, confirm_text="Delete", icon="WARNING"
        )

    def steps(self, job: Job) -> Steps[str]:
        library = self.library_name()
        yield from job.ask(messages.DeleteLibrary(library))
        yield from catalogue.refresh(job)
        _replace_choice(library, "")
        return f"Deleted {library}."


class SHAPEKIN_OT_import_library(LibraryOperator, bpy.types.Operator):
    bl_idname = "shapekin.import_library"
    bl_label = "Import Library"
    bl_description = "Add a library from a .shapekin file"

    filepath: StringProperty(subtype="FILE_PATH", options=ONCE)
    filter_glob: StringProperty(default=f"*{SUFFIX}", options={"HIDDEN"})

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.label(text="The library is named after the file.")

    def steps(self, job: Job) -> Steps[str]:
        path = Path(bpy.path.abspath(self.filepath))
        yield from catalogue.refresh(job)
        library = self.library or unused_name(path.stem)
        yield from job.ask(transfers.upload_library(library, path))
        yield from catalogue.refresh(job)
        yield from self.safe_moment()
        choose(library)
        return f"Imported {library}."


class SHAPEKIN_OT_export_library(LibraryOperator, bpy.types.Operator):
    bl_idname = "shapekin.export_library"
    bl_label = "Export Library"
    bl_description = "Save the library as one .shapekin file. It includes the meshes it has seen"
    bl_options: set[str] = set()

    filepath: StringProperty(subtype="FILE_PATH", options=ONCE)
    filter_glob: StringProperty(default=f"*{SUFFIX}", options={"HIDDEN"})
    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        self.filepath = bpy.path.clean_name(self.given("library")) + SUFFIX
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, context: bpy.types.Context) -> bool:
        """Add the suffix in the file browser, so that its overwrite warning is about this file."""
        typed = self.filepath
        if bpy.path.basename(typed):
            self.filepath = bpy.path.ensure_ext(typed, SUFFIX)
        return self.filepath != typed

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.label(text="The file includes the library's meshes.")

    def steps(self, job: Job) -> Steps[str]:
        if not bpy.path.basename(self.filepath):
            raise InputError("The file has no name. Give it one.")
        library = self.library_name()
        path = bpy.path.ensure_ext(bpy.path.abspath(self.filepath), SUFFIX)
        yield from job.ask(transfers.download_library(library, path))
        return f"Exported {library} to {path}."


class SourceRemover(LibraryOperator):
    """Takes one shape out of a library. Undo can't bring it back, so it asks."""

    source: StringProperty(options=ONCE)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        message = f'Remove "{sources.display_name(self.source)}" from the library?'
        return context.window_manager.invoke_confirm(
            self, event, message=message, confirm_text="Remove"
        )

    def remove(self, job: Job, request: messages.Forget | messages.RemoveAsset) -> Steps[str]:
        yield from job.ask(request)
        yield from catalogue.refresh(job)
        return f'Removed "{sources.display_name(self.source)}" from {request.library}.'


def _replace_choice(old: str, new: str) -> None:
    for scene in bpy.data.scenes:
        if scene.shapekin.library == old:
            scene.shapekin.library = new


CLASSES = (
    SHAPEKIN_OT_choose_library,
    SHAPEKIN_OT_list_libraries,
    SHAPEKIN_OT_rename_library,
    SHAPEKIN_OT_delete_library,
    SHAPEKIN_OT_import_library,
    SHAPEKIN_OT_export_library,
)
