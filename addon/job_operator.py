"""The base of every command that takes time: blocking for scripts, on a timer for people."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty

from . import server
from .jobs import WAITING, Job, Question, Steps, advance, finish
from .labels.shared import Claims
from .scene import assets, sources
from .scene.assets import Asset, Grouping
from .scene.modes import Mode
from .wire.errors import InputError, LibraryError, ShapekinError

# Blender registers inherited properties only from bases that are not operators themselves.
if TYPE_CHECKING:
    from bpy.types import Operator as Mixin
else:
    Mixin = object

TICK_SECONDS = 0.015
SLICE_SECONDS = 0.012
"""No new step is begun after this long, so Blender is held for this plus one step."""

ONCE = {"SKIP_SAVE"}
"""For operator properties: an argument holds for one call, and the panel's setting after it."""


@dataclass
class Outcome:
    """What the last command had to say. The panel shows it until the next one."""

    summary: str = ""
    failed: bool = False
    problems: list[str] = field(default_factory=list)
    question: Question | None = None
    operator: str = ""


running: dict[Job, Steps[str]] = {}
outcome = Outcome()


def redraw() -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "VIEW_3D":
                for region in area.regions:
                    if region.type == "UI":
                        region.tag_redraw()


def clear_outcome() -> None:
    global outcome
    outcome = Outcome()


def stop_all() -> None:
    """Unregistering drops running operators without a word, and a training would go on."""
    while running:
        running.popitem()[1].close()


def _tool_in_use() -> bool:
    """Whether the artist is in the middle of a grab, a cut or a stroke, which holds mesh data."""
    windows = bpy.context.window_manager.windows
    return any("BLOCKING" in tool.bl_options for w in windows for tool in w.modal_operators)


class JobOperator(Mixin):
    """A mixin. Operators write `steps`: read and ask, then `begin_writing`, then change the scene.

    Until `begin_writing` the artist works on and may cancel, and the scene is untouched. After it
    their input is held back, so that the changes make one undo step with nothing in between.
    """

    bl_options = {"UNDO"}
    edits_only = False
    """Whether it changes nothing but the meshes in Edit Mode, so that their own undo suffices."""
    _mode: Mode | None = None

    def steps(self, job: Job) -> Steps[str]:
        """The command. Returns a sentence for the status bar, or raises ShapekinError."""
        raise NotImplementedError

    def safe_moment(self) -> Steps[None]:
        """Wait until an undo step would cut into nothing. Enough for changing mere properties."""
        while self._interactive and (_tool_in_use() or any(other.writing for other in running)):
            yield WAITING

    def begin_writing(self, job: Job, return_to_mode: bool = True) -> Steps[None]:
        """Hold input back and go to Object Mode, by default until the command ends."""
        yield from self.safe_moment()
        job.writing = True
        mode = Mode.leave()
        self._mode = mode if return_to_mode else None
        yield None

    def end_in_mode(self, name: str) -> None:
        self._mode = Mode(name)

    def given(self, name: str) -> Any:
        """An argument of this call, or else the panel's setting of the same name."""
        owner = self if self.properties.is_property_set(name) else bpy.context.scene.shapekin
        return getattr(owner, name)

    def execute(self, context: bpy.types.Context) -> set[str]:
        if self.options.is_invoke and not bpy.app.background:
            return self.start(context)  # A dialog was confirmed.
        self._prepare(interactive=False)
        try:
            return self._conclude(finish(self._steps))
        except ShapekinError as error:
            return self._conclude(str(error), failed=True)
        finally:
            self._restore_mode()

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        return self.start(context)

    def start(self, context: bpy.types.Context) -> set[str]:
        """Run on a timer. The first slice runs at once, so it sees the selection of the click."""
        self._prepare(interactive=True)
        if self._replaces_outcome():
            clear_outcome()
        running[self._job] = self._steps
        self._timer = context.window_manager.event_timer_add(TICK_SECONDS, window=context.window)
        if ended := self._tick(context):
            return ended
        context.window_manager.modal_handler_add(self)
        redraw()
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if event.type != "TIMER":
            return {"RUNNING_MODAL"} if self._job.writing else {"PASS_THROUGH"}
        if self._job.cancelled and not self._job.writing:
            self.cancel(context)
            self.report({"INFO"}, f"{self._job.title} was cancelled.")
            return {"CANCELLED"}
        return self._tick(context) or {"PASS_THROUGH"}

    def cancel(self, context: bpy.types.Context) -> None:
        """Blender also calls this when it opens another file or quits."""
        self._steps.close()
        running.pop(self._job, None)
        context.window_manager.event_timer_remove(self._timer)
        redraw()

    def _prepare(self, interactive: bool) -> None:
        self._interactive = interactive
        self._job = Job(self.bl_label, server.connect)
        self._steps = self._all_steps()

    def _all_steps(self) -> Steps[str]:
        summary = yield from self.steps(self._job)
        if self._mode and self._mode.name != "OBJECT":
            # Going back converts whole meshes, so it gets a tick to itself.
            yield None
            bpy.context.view_layer.update()
            yield WAITING
        return summary

    def _tick(self, context: bpy.types.Context) -> set[str] | None:
        shown = self._job.status, self._job.fraction
        going = False
        try:
            advance(self._steps, SLICE_SECONDS)
            going = True
        except StopIteration as stop:
            return self._conclude(stop.value)
        except ShapekinError as error:
            return self._conclude(str(error), failed=True)
        finally:
            if not going:
                self.cancel(context)
                self._restore_mode()
        if shown != (self._job.status, self._job.fraction):
            redraw()
        return None

    def _restore_mode(self) -> None:
        if self._mode:
            self._mode.restore(self.edits_only)

    def _script_name(self) -> str:
        return self.bl_rna.identifier.replace("SHAPEKIN_OT_", "shapekin.")

    def _replaces_outcome(self) -> bool:
        """Small edits leave a message up: the artist is acting on it, and buttons stay put."""
        return not self.edits_only or outcome.operator == self._script_name()

    def _conclude(self, summary: str, failed: bool = False) -> set[str]:
        global outcome
        summary, *problems = map(sources.readable, (summary, *self._job.problems))
        question = self._job.question
        if self._replaces_outcome():
            outcome = Outcome(summary, failed, problems, question, self._script_name())
        notes = [*problems, *([question.text] if question else [])]
        for note in notes:
            self.report({"WARNING"}, note)
        self.report({"ERROR" if failed else "WARNING" if notes else "INFO"}, summary)
        return {"CANCELLED"} if failed else {"FINISHED"}


class LibraryOperator(JobOperator):
    """A command that needs a library."""

    library: StringProperty(
        name="Library", description="Left out, the one chosen in the panel", options=ONCE
    )

    def library_name(self) -> str:
        if name := self.given("library"):
            return name
        raise LibraryError("No library is chosen. Pick one at the top of the Shapekin tab.")


class ShapesOperator(LibraryOperator):
    """A command that works on the selection, or on a collection."""

    collection: StringProperty(
        name="Collection", description="Use this collection instead of the selection", options=ONCE
    )
    grouping: EnumProperty(name="One Shape Is", items=assets.GROUPINGS, options=ONCE)
    shapes: StringProperty(options={"HIDDEN", "SKIP_SAVE"})
    """A question's button names its shapes here, whatever is selected by then."""

    def assets(self) -> list[Asset]:
        """The shapes to work on. Call it before the first yield."""
        if self.shapes:
            return assets.from_text(self.shapes)
        grouping: Grouping = self.given("grouping")
        if self.collection:
            found = assets.in_collection(assets.named_collection(self.collection), grouping)
            if not found:
                raise InputError(f'Collection "{self.collection}" has no meshes. Pick another.')
        else:
            found = assets.around(assets.selected_objects(), grouping)
        if not found:
            raise assets.no_mesh_selected()
        return found

    def ask_artist(
        self, job: Job, text: str, button: str, about: list[Asset], **consent: Any
    ) -> None:
        """Leave a button in the panel that runs this command again on `about`, with `consent`."""
        names = self.properties.bl_rna.properties.keys()
        arguments = {n: getattr(self, n) for n in names if self.properties.is_property_set(n)}
        arguments.pop("rna_type", None)
        job.question = Question(
            text, button, arguments | consent | {"shapes": assets.to_text(about)}
        )

    def ask_for_copies(self, job: Job, claims: Claims) -> None:
        if claims.unsettled:
            button, about = "Make Single-User", list(claims.unsettled)
            self.ask_artist(job, claims.question(), button, about, make_single_user=True)


def single_user_property() -> Any:
    return BoolProperty(
        name="Make Single-User",
        description="Give an object its own copy of a shared or linked mesh where it needs one",
        options=ONCE,
    )


class SHAPEKIN_OT_cancel(bpy.types.Operator):
    bl_idname = "shapekin.cancel"
    bl_label = "Cancel"
    bl_description = "Stop this command. The scene stays as it is"
    bl_options = {"INTERNAL"}

    index: IntProperty()

    def execute(self, context: bpy.types.Context) -> set[str]:
        for job in list(running)[self.index : self.index + 1]:
            job.cancelled = True
        return {"FINISHED"}


class SHAPEKIN_OT_dismiss(bpy.types.Operator):
    bl_idname = "shapekin.dismiss"
    bl_label = "Dismiss"
    bl_description = "Hide this message"
    bl_options = {"INTERNAL"}

    def execute(self, context: bpy.types.Context) -> set[str]:
        clear_outcome()
        redraw()
        return {"FINISHED"}


CLASSES = (SHAPEKIN_OT_cancel, SHAPEKIN_OT_dismiss)
