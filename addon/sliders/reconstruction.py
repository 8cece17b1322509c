"""Reconstruct: the nearest prototype, fitted and placed over a shape."""

from dataclasses import dataclass, replace

import bpy
import numpy as np

from ..job_operator import ShapesOperator
from ..jobs import Job, Steps, counted
from ..scene import assets
from ..scene.assets import Asset
from ..scene.building import child_collection
from ..scene.capture import capture
from ..wire import messages
from ..wire.results import Prototype, Reconstruction
from . import beads
from .gallery import sliders_of
from .library_choice import library_for

RECONSTRUCTION = "shapekin_reconstruction"
"""Custom property of the object: shape, library, index and fit."""


@dataclass(frozen=True)
class Answer:
    asset: Asset
    library: str
    fitted: Reconstruction
    prototype: Prototype


def _place(answer: Answer) -> Steps[bpy.types.Object]:
    fitted, name = answer.fitted, answer.asset.name
    home = child_collection(bpy.context.scene.collection, "Reconstructions")
    for old in [o for o in home.objects if o.get(RECONSTRUCTION, {}).get("shape") == name]:
        beads.discard(old)

    # An object's transform can't shear, so the fit goes into the mesh.
    linear, origin = fitted.transform[:3, :3], fitted.transform[:3, 3]
    turned = replace(answer.prototype, basis=answer.prototype.basis @ linear.T)
    sliders = sliders_of(turned, fitted.coefficients)
    points = np.subtract(fitted.points - origin, sum(each.rest * each.offsets for each in sliders))
    obj = yield from beads.new_object(f"{name} Reconstruction", home, points, sliders)
    obj.location = origin
    obj[RECONSTRUCTION] = {
        "shape": name,
        "library": answer.library,
        "index": fitted.prototype,
        "fit": fitted.fit,
    }
    if answer.prototype.labels:
        yield from beads.colour(obj, answer.prototype.labels)
    return obj


class SHAPEKIN_OT_reconstruct(ShapesOperator, bpy.types.Operator):
    bl_idname = "shapekin.reconstruct"
    bl_label = "Reconstruct"
    bl_description = "Place the nearest prototype over each shape, with its sliders as fitted"

    def steps(self, job: Job) -> Steps[str]:
        chosen = self.given("library")
        prototypes: dict[str, list[Prototype]] = {}

        def fit(asset: Asset) -> Steps[Answer]:
            captured = yield from capture(asset)
            library = chosen or (yield from library_for(job, captured))
            fitted = yield from job.ask(messages.Reconstruct(library, captured.shape))
            if library not in prototypes:
                prototypes[library] = yield from job.ask(messages.GetPrototypes(library))
            return Answer(asset, library, fitted, prototypes[library][fitted.prototype])

        answers = yield from job.each("Fitting", self.assets(), fit)
        yield from self.begin_writing(job, return_to_mode=False)
        objects = yield from job.each("Placing", answers, _place, at_once=1)
        bpy.context.view_layer.update()
        assets.select(objects)
        job.problems.extend(
            f'"{answer.asset.name}" resembles no prototype of {answer.library}.'
            for answer in answers
            if answer.fitted.poor_fit
        )
        return f"Reconstructed {counted(len(objects), 'shape')}."


CLASSES = (SHAPEKIN_OT_reconstruct,)
