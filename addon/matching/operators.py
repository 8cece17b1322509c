"""Match Scan, and flipping through its candidates."""

from dataclasses import replace

import bpy
from bpy.props import BoolProperty, FloatProperty, IntProperty

from .. import catalogue
from ..job_operator import ONCE, JobOperator, ShapesOperator
from ..jobs import Job, Steps, counted
from ..properties import CANDIDATES, FLEXIBILITY, KEEP_UPRIGHT, REMOVE_ROOM
from ..scene import assets, sources
from ..scene.assets import Handle
from ..wire import messages
from ..wire.errors import InputError, LibraryError
from ..wire.matches import MatchOptions
from . import fitting, originals, records, scans
from .fitting import Choice
from .records import Candidate, Record
from .scans import Scan

_UP = (0.0, 0.0, 1.0)


def _automatic_libraries() -> list[str]:
    """All of the artist's own that have something to match, or failing those the starters."""
    infos = [(entry.starter, entry.info) for entry in catalogue.entries.values() if entry.info]
    stocked = [(starter, i.name) for starter, i in infos if i.members or i.assets or i.examples]
    if not stocked:
        raise LibraryError("No library has assets yet. Use Add Assets or Learn first.")
    return [name for starter, name in stocked if not starter] or [name for _, name in stocked]


def _search(job: Job, scan: Scan, libraries: list[str], options: MatchOptions) -> Steps[Choice]:
    scan, shape = yield from scans.read(scan)
    found = []
    for library in libraries:
        matches = yield from job.ask(messages.MatchScan(library, shape, options))
        found += [(Candidate.of(library, match), match.asset) for match in matches.candidates]
    if len(libraries) > 1:
        found.sort(key=lambda pair: pair[0].score)
        found = list({pair[0].source: pair for pair in found}.values())
        found.sort(key=lambda pair: -pair[0].score)
    candidates = tuple(candidate for candidate, _ in found[: options.count])
    names = tuple(handle.name for handle in scan.asset.objects)
    record = Record(names, scan.region or scans.WHOLE, candidates)
    return (yield from fitting.prepare(job, record, found[0][1]))


def _scan_of(root: bpy.types.Object) -> Scan:
    record = records.read(root)
    objects = [bpy.data.objects.get(name) for name in record.scan]
    if not all(obj and obj.type in ("MESH", "POINTCLOUD") for obj in objects):
        raise InputError(f'The scan of "{root.name}" was renamed or deleted. Select a scan.')
    return scans.of_objects(objects, record.region)


def _retire(job: Job, root: bpy.types.Object) -> None:
    """Make room for another candidate. A copy that the artist has worked on is theirs."""
    if records.was_edited(root):
        del root[records.KEY]
        job.problems.append(f'You have edited "{root.name}", so it stays. Delete it if you wish.')
    else:
        originals.discard(records.objects_of(root))


def _show(job: Job, roots: list[bpy.types.Object]) -> None:
    bpy.context.view_layer.update()
    if not assets.select(obj for root in roots for obj in records.objects_of(root)):
        job.problems.append(f'The collection "{fitting.COLLECTION}" is hidden. Show it.')


def _verdict(choice: Choice) -> str:
    return f"{sources.display_name(choice.candidate.source)}, score {choice.candidate.score:.0%}"


class SHAPEKIN_OT_match(ShapesOperator, bpy.types.Operator):
    bl_idname = "shapekin.match"
    bl_label = "Match Scan"
    bl_description = (
        "Put a fitted copy of the closest asset in the place of the selected scan, or in Edit "
        "Mode of the selected region"
    )

    candidates: IntProperty(**CANDIDATES, options=ONCE)
    flexibility: FloatProperty(**FLEXIBILITY, options=ONCE)
    keep_upright: BoolProperty(**KEEP_UPRIGHT, options=ONCE)
    remove_room: BoolProperty(**REMOVE_ROOM, options=ONCE)

    def steps(self, job: Job) -> Steps[str]:
        wanted, library = self._scans(), self.given("library")
        options = MatchOptions(
            count=self.given("candidates"),
            flexibility=self.given("flexibility"),
            up=_UP if self.given("keep_upright") else None,
            remove_room=self.given("remove_room"),
        )
        if not library:
            yield from catalogue.refresh(job)
        libraries = [library] if library else _automatic_libraries()
        choices = yield from job.each(
            "Matching", wanted, lambda scan: _search(job, scan, libraries, options)
        )

        def place(choice: Choice) -> Steps[bpy.types.Object]:
            roots = {records.root_of(obj) for obj in bpy.context.scene.objects} - {None}
            for root in [root for root in roots if records.is_of(root, choice.record)]:
                _retire(job, root)
            return (yield from fitting.place(job, choice))

        yield from self.begin_writing(job, return_to_mode=False)
        _show(job, (yield from job.each("Placing", choices, place, at_once=1)))
        job.problems.extend(
            f'"{choice.record.scan[0]}" is unlike every asset, so its match is a poor one. '
            "Crop the scan closer, or add assets of its kind."
            for choice in choices
            if choice.candidate.poor_fit
        )
        if len(choices) == 1:
            return f"Matched {_verdict(choices[0])}."
        return f"Matched {counted(len(choices), 'scan')}."

    def _scans(self) -> list[Scan]:
        """A selected match stands for its scan, so that it can be tried with other options."""
        if self.collection:
            objects = list(assets.named_collection(self.collection).all_objects)
        elif bpy.context.mode == "EDIT_MESH":
            edited = [obj for obj in bpy.context.view_layer.objects if obj.mode == "EDIT"]
            return [scans.of_objects(edited, region=None)]
        else:
            objects = assets.selected_objects()
        roots = dict.fromkeys(filter(None, map(records.root_of, objects)))
        found = [*scans.point_clouds(objects), *([] if self.collection else map(_scan_of, roots))]
        if not found or any(obj.type == "MESH" and not records.root_of(obj) for obj in objects):
            shapes = self.assets()
            found += [Scan(each) for each in shapes if not records.root_of(each.objects[0].get())]
        if not found:
            raise InputError(f'Collection "{self.collection}" holds only matches. Pick the scans.')
        return list({(scan.asset.objects, scan.region): scan for scan in found}.values())


class SHAPEKIN_OT_choose_match(JobOperator, bpy.types.Operator):
    bl_idname = "shapekin.choose_match"
    bl_label = "Choose Match"
    bl_description = "Put this candidate in the place of the present one"

    rank: IntProperty(name="Rank", description="1 is the best", default=1, min=1, options=ONCE)

    def steps(self, job: Job) -> Steps[str]:
        root = records.root_of(bpy.context.view_layer.objects.active)
        if root is None:
            raise InputError("The active object is no match. Use Match Scan, or select its result.")
        handle, record = Handle.of(root), records.read(root)
        if self.rank > len(record.candidates):
            raise InputError(f"Choose a rank from 1 to {len(record.candidates)}.")
        choice = yield from fitting.prepare(job, replace(record, chosen=self.rank - 1))
        yield from self.begin_writing(job, return_to_mode=False)
        if records.root_of(root := handle.get()) is None:
            raise InputError(f'"{root.name}" is no longer a match. Use Match Scan again.')
        _retire(job, root)
        _show(job, [(yield from fitting.place(job, choice))])
        return f"Chose {_verdict(choice)}."


CLASSES = (SHAPEKIN_OT_match, SHAPEKIN_OT_choose_match)
