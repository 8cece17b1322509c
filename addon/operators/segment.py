"""Segment and Split into Regions: give shapes their parts."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

import bpy
import numpy as np
from bpy.props import BoolProperty, EnumProperty

from .. import colours
from ..job_operator import ONCE, ShapesOperator, single_user_property
from ..jobs import Job, Steps, counted, some_of
from ..labels import mesh_parts, preview
from ..labels.mesh_parts import Prediction
from ..labels.shared import Claims
from ..properties import METHODS, WEIGHTS
from ..scene import verdicts
from ..scene.assets import Asset
from ..scene.capture import Snapshot, capture
from ..scene.verdicts import NO_PROTOTYPE, Verdict
from ..wire import messages
from ..wire.shape import Labels, Shape

Meshed = tuple[Snapshot, Prediction]
Ask = Callable[[Shape], Steps[messages.Segmented]]


@dataclass(frozen=True)
class Answer:
    asset: Asset
    verdict: Verdict
    meshes: list[Meshed]


def predict(asset: Asset, ask: Ask) -> Steps[Answer]:
    captured = yield from capture(asset)
    reply = yield from ask(captured.shape)
    result = reply.segmentation
    straddling = np.zeros(captured.shape.element_count, bool)
    straddling[result.straddling] = True
    meshes = []
    for piece in captured.pieces:
        yield None
        prediction = Prediction(
            Labels(result.labels.names, piece.on_elements(result.labels.indices)),
            piece.on_vertices(result.weights).T,
            piece.on_elements(straddling),
        )
        meshes.append((Snapshot(piece.handle, piece.base), prediction))
    verdict = Verdict(
        library=reply.library,
        prototype=NO_PROTOTYPE if result.prototype is None else result.prototype,
        fit=result.fit,
        confidence=result.confidence,
        grouping=asset.grouping,
    )
    return Answer(asset, verdict, meshes)


class LabellingOperator(ShapesOperator):
    """Writes a library's labels to shapes, around the artist's own."""

    weights: EnumProperty(name="Weights", items=WEIGHTS, options=ONCE)
    keep_manual: BoolProperty(
        name="Keep My Labels",
        description="Leave the faces that you assigned and the weights that you painted",
        default=True,
        options=ONCE,
    )
    make_single_user: single_user_property()

    def label(self, job: Job, ask: Ask) -> Steps[str]:
        soft = self.given("weights") == "SOFT"
        answers = yield from job.each("Segmenting", self.assets(), lambda each: predict(each, ask))
        yield from self.begin_writing(job)
        claims = Claims(self.make_single_user)
        written = yield from job.each(
            "Writing", answers, lambda answer: self._write(answer, claims, soft), at_once=1
        )
        done = [(answer.asset, answer.verdict) for answer in written if answer]
        self.ask_for_copies(job, claims)
        done.sort(key=lambda pair: pair[1].fit)
        if poor := [asset.name for asset, verdict in done if verdict.poor_fit]:
            job.problems.append(f"Unlike anything in the library, so check: {some_of(poor)}.")
        preview.show_result()
        return _summary([verdict for _, verdict in done])

    def _write(self, answer: Answer, claims: Claims, soft: bool) -> Steps[Answer | None]:
        objects = []
        for snapshot, _ in answer.meshes:
            objects.append(snapshot.current())
            yield None
        if not claims.admit(answer.asset, objects):
            return None
        # Correcting the shape may need a part that it was not given.
        for name in answer.meshes[0][1].labels.names:
            colours.add_part(bpy.context.scene, name)
        objects, straddling = [], 0
        for snapshot, prediction in _most_typical_first(answer.meshes):
            snapshot, wanted = claims.claim(answer.asset, snapshot, prediction.labels)
            if wanted:
                write = mesh_parts.write_prediction(snapshot, prediction, soft, self.keep_manual)
                straddling += yield from write
            objects.append(snapshot.handle.get())
        earlier = verdicts.of_library(objects[0], answer.verdict.library)
        verdict = replace(
            answer.verdict, straddling=straddling, taught=earlier.taught, origin=earlier.origin
        )
        verdicts.write(objects, verdict)
        return replace(answer, verdict=verdict)


class SHAPEKIN_OT_segment(LabellingOperator, bpy.types.Operator):
    bl_idname = "shapekin.segment"
    bl_label = "Segment"
    bl_description = "Give the meshes their parts, as vertex groups and a face attribute"

    method: EnumProperty(name="Method", items=METHODS, options=ONCE)

    def steps(self, job: Job) -> Steps[str]:
        library, method = self.given("library") or None, self.given("method")
        return self.label(job, lambda shape: job.ask(messages.Segment(library, shape, method)))


class SHAPEKIN_OT_regions(LabellingOperator, bpy.types.Operator):
    bl_idname = "shapekin.regions"
    bl_label = "Split into Regions"
    bl_description = (
        "Split the selected shapes into regions that correspond, with no examples. "
        "Rename the regions to make parts of them, and teach"
    )

    def steps(self, job: Job) -> Steps[str]:
        library = self.library_name()

        def ask(shape: Shape) -> Steps[messages.Segmented]:
            regions = yield from job.ask(messages.GetRegions(library, shape))
            return messages.Segmented(library, regions)

        return (yield from self.label(job, ask))


def _most_typical_first(meshes: list[Meshed]) -> list[Meshed]:
    """A shared mesh gets its first object's labels. That must not be the odd wheel out."""
    instances = defaultdict(list)
    for snapshot, prediction in meshes:
        instances[snapshot.base.stamp].append(prediction.labels.indices)
    medians = {key: np.median(rows, axis=0) for key, rows in instances.items() if len(rows) > 2}

    def oddness(meshed: Meshed) -> float:
        median = medians.get(meshed[0].base.stamp)
        return 0.0 if median is None else np.mean(meshed[1].labels.indices != median)

    return sorted(meshes, key=oddness)


def _summary(done: list[Verdict]) -> str:
    if not done:
        return "Nothing was segmented."
    (library, count), *others = Counter(verdict.library for verdict in done).most_common()
    rest = "".join(f", {count:,} with {library}" for library, count in others)
    hint = " If they are of one kind, choose its library and segment again." if others else ""
    return f"Segmented {counted(count, 'shape')} with {library}{rest}.{hint}"


CLASSES = (SHAPEKIN_OT_segment, SHAPEKIN_OT_regions)
