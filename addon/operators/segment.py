"""Segment: give shapes their parts."""

from dataclasses import dataclass

import bpy
import numpy as np
from bpy.props import BoolProperty, EnumProperty

from ..job_operator import ONCE, ShapesOperator, single_user_property
from ..jobs import Job, Steps, counted
from ..labels import mesh_parts, preview
from ..labels.mesh_parts import Prediction
from ..labels.shared import Claims
from ..properties import METHODS, WEIGHTS
from ..scene import verdicts
from ..scene.assets import Asset
from ..scene.capture import Snapshot, capture
from ..scene.verdicts import NO_PROTOTYPE, Verdict
from ..wire import messages
from ..wire.shape import Labels


@dataclass(frozen=True)
class Answer:
    asset: Asset
    verdict: Verdict
    meshes: list[tuple[Snapshot, Prediction]]


def predict(job: Job, asset: Asset, library: str | None, method: str) -> Steps[Answer]:
    captured = yield from capture(asset)
    reply = yield from job.ask(messages.Segment(library, captured.shape, method))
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
        straddling=sum(int(prediction.straddling.sum()) for _, prediction in meshes),
        grouping=asset.grouping,
    )
    return Answer(asset, verdict, meshes)


class SHAPEKIN_OT_segment(ShapesOperator, bpy.types.Operator):
    bl_idname = "shapekin.segment"
    bl_label = "Segment"
    bl_description = "Give the meshes their parts, as vertex groups and a face attribute"

    weights: EnumProperty(name="Weights", items=WEIGHTS, options=ONCE)
    method: EnumProperty(name="Method", items=METHODS, options=ONCE)
    keep_manual: BoolProperty(
        name="Keep My Labels",
        description="Leave the faces that you assigned and the weights that you painted",
        default=True,
        options=ONCE,
    )
    make_single_user: single_user_property()

    def steps(self, job: Job) -> Steps[str]:
        library, method = self.given("library") or None, self.given("method")
        soft = self.given("weights") == "SOFT"
        answers = yield from job.each(
            "Segmenting", self.assets(), lambda asset: predict(job, asset, library, method)
        )
        yield from self.begin_writing(job)
        claims = Claims(self.make_single_user)
        written = yield from job.each(
            "Writing", answers, lambda answer: self._write(answer, claims, soft), at_once=1
        )
        done = [answer for answer in written if answer]
        self.ask_for_copies(job, claims)
        job.problems.extend(
            f'"{answer.asset.name}" is unlike anything in {answer.verdict.library}. Check it.'
            for answer in done
            if answer.verdict.poor_fit
        )
        preview.show_result()
        return _summary(done)

    def _write(self, answer: Answer, claims: Claims, soft: bool) -> Steps[Answer | None]:
        objects = []
        for snapshot, _ in answer.meshes:
            objects.append(snapshot.current())
            yield None
        if not claims.admit(answer.asset, objects):
            return None
        objects = []
        for snapshot, prediction in answer.meshes:
            snapshot, wanted = claims.claim(answer.asset, snapshot, prediction.labels)
            if wanted:
                yield from mesh_parts.write_prediction(snapshot, prediction, soft, self.keep_manual)
            objects.append(snapshot.handle.get())
        verdicts.write(objects, answer.verdict)
        return answer


def _summary(done: list[Answer]) -> str:
    if not done:
        return "Nothing was segmented."
    libraries = ", ".join(sorted({answer.verdict.library for answer in done}))
    summary = f"Segmented {counted(len(done), 'shape')} with {libraries}."
    if straddling := sum(answer.verdict.straddling for answer in done):
        summary += f" Across two parts: {counted(straddling, 'face')}."
    return summary


CLASSES = (SHAPEKIN_OT_segment,)
