"""Show Prototypes and Teach Prototypes: a library's prototypes as objects."""

import math
import zlib
from collections.abc import Iterable

import bpy
import numpy as np

from .. import catalogue
from ..job_operator import LibraryOperator
from ..jobs import Job, Steps, counted
from ..scene import assets, sharing, verdicts
from ..scene.assets import GENERATED, Handle
from ..scene.building import child_collection
from ..wire import messages
from ..wire.errors import InputError
from ..wire.results import Prototype
from ..wire.shape import UNKNOWN
from . import beads, keys

PROTOTYPE = "shapekin_prototype"
"""Custom property of a gallery's objects: library, index, members and stamp."""
_PITCH = 1.35
"""From one prototype to the next, in sizes of the largest."""
_ONE_ROW = 4


def sliders_of(prototype: Prototype, coefficients: np.ndarray | None = None) -> list[keys.Slider]:
    """Zero is the median member, and the ends are the 5th and 95th percentile."""
    low, middle, high = prototype.percentiles
    rests = 0 * middle if coefficients is None else coefficients - middle
    rows = zip(prototype.basis, low - middle, high - middle, rests, strict=True)
    return [keys.unit_slider(*row) for row in rows if row[2] - row[1] > 1e-6]


def is_prototype(obj: bpy.types.Object | None) -> bool:
    return obj is not None and obj.type == "MESH" and PROTOTYPE in obj


def _stamp(prototype: Prototype) -> str:
    """Tells a prototype from the one that has its number after the library has learnt again."""
    return f"{zlib.crc32(prototype.points.tobytes()):08x}"


def _median_shape(prototype: Prototype) -> np.ndarray:
    return prototype.points + np.tensordot(prototype.percentiles[1], prototype.basis, 1)


def boxes_of(objects: Iterable[bpy.types.Object]) -> list[np.ndarray]:
    """(8, 3) the corners of each mesh's box, in world space."""
    pairs = ((obj.bound_box, np.array(obj.matrix_world)) for obj in objects if obj.type == "MESH")
    return [np.array(box) @ matrix[:3, :3].T + matrix[:3, 3] for box, matrix in pairs]


def _places(count: int, ignored: set[bpy.types.Object]) -> tuple[np.ndarray, float]:
    """(count, 3) spots on the floor in front of all that is seen, and the size of its meshes."""
    seen = [o for o in bpy.context.visible_objects if o.type == "MESH" and o not in ignored]
    boxes = boxes_of(seen)
    sizes = [max(obj.dimensions) for obj in seen if GENERATED not in obj]
    size = float(np.median(sizes or [1])) or 1.0
    columns = count if count <= _ONE_ROW else math.ceil(math.sqrt(1.5 * count))
    row, column = np.divmod(np.arange(count), columns)
    places = np.column_stack([column - (columns - 1) / 2, -1.2 * row, 0 * row]) * _PITCH * size
    if boxes:
        low, high = np.min(boxes, axis=(0, 1)), np.max(boxes, axis=(0, 1))
        places += ((low[0] + high[0]) / 2, low[1] - _PITCH * size, low[2])
    return places, size


def _lay_out(library: str, prototypes: list[Prototype]) -> Steps[list[bpy.types.Object]]:
    """Prototypes that are there already keep their place, their sliders and the artist's labels."""
    home = child_collection(bpy.context.scene.collection, f"{library} Prototypes")
    stamps = [_stamp(prototype) for prototype in prototypes]
    present: dict[str, bpy.types.Object] = {}
    for obj in filter(is_prototype, list(home.objects)):
        if obj[PROTOTYPE]["stamp"] in stamps:
            present.setdefault(obj[PROTOTYPE]["stamp"], obj)
        else:
            beads.discard(obj)

    shapes = [_median_shape(prototype) for prototype in prototypes]
    places, size = _places(len(prototypes), set(present.values()))
    scale = size / max(np.ptp(points, axis=0).max() for points in shapes)
    for index, (prototype, stamp) in enumerate(zip(prototypes, stamps, strict=True)):
        if stamp not in present:
            points = shapes[index] - (0, 0, shapes[index][:, 2].min())
            name = f"Prototype {index + 1}"
            obj = yield from beads.new_object(name, home, points, sliders_of(prototype))
            obj.location, obj.scale = places[index], (scale,) * 3
            present[stamp] = obj
        facts = {"library": library, "index": index, "members": prototype.members, "stamp": stamp}
        present[stamp][PROTOTYPE] = facts
        if prototype.labels:
            yield from beads.colour(present[stamp], prototype.labels)
    return [present[stamp] for stamp in stamps]


class SHAPEKIN_OT_show_prototypes(LibraryOperator, bpy.types.Operator):
    bl_idname = "shapekin.show_prototypes"
    bl_label = "Show Prototypes"
    bl_description = "Lay out the library's prototypes, coloured by part and each with its sliders"

    def steps(self, job: Job) -> Steps[str]:
        used = verdicts.read(bpy.context.view_layer.objects.active)
        library = self.given("library") or (used.library if used else self.library_name())
        prototypes = yield from job.ask(messages.GetPrototypes(library))
        yield from self.begin_writing(job, return_to_mode=False)
        objects = yield from _lay_out(library, prototypes)
        bpy.context.view_layer.update()
        if assets.select(objects):
            assets.frame_selection()
            # The outline of a selected cloud of beads would hide their colours.
            for obj in objects if bpy.context.area else ():
                obj.select_set(False)
        else:
            job.problems.append("The prototypes are hidden. Unhide them in the Outliner.")
        return f"Laid out {counted(len(objects), 'prototype')} of {library}."


class SHAPEKIN_OT_teach_prototypes(LibraryOperator, bpy.types.Operator):
    bl_idname = "shapekin.teach_prototypes"
    bl_label = "Teach Prototypes"
    bl_description = "Teach the library the parts that the selected prototypes have now"

    def steps(self, job: Job) -> Steps[str]:
        chosen = [
            (Handle.of(obj), self.library or obj[PROTOTYPE]["library"], obj[PROTOTYPE]["stamp"])
            for obj in filter(is_prototype, assets.selected_objects())
        ]
        if not chosen:
            raise InputError("No prototype is selected. Use Show Prototypes, and label one.")
        known: dict[str, list[Prototype]] = {}

        def teach(item: tuple[Handle, str, str]) -> Steps[None]:
            handle, library, stamp = item
            if library not in known:
                known[library] = yield from job.ask(messages.GetPrototypes(library))
            stamps = [_stamp(prototype) for prototype in known[library]]
            if stamp not in stamps:
                raise InputError(
                    f'{library} has learnt again since "{handle.name}" was laid out. '
                    "Use Show Prototypes for the new ones."
                )
            index = stamps.index(stamp)
            labels = yield from beads.read_labels(handle, len(known[library][index].points))
            if (labels.indices == UNKNOWN).all():
                raise InputError(f'"{handle.name}" has no labels. Assign parts in Edit Mode.')
            yield from job.ask(messages.TeachPrototype(library, index, labels))

        taught = yield from job.each("Teaching", chosen, teach, at_once=1)
        yield from catalogue.refresh(job)
        for library in known:
            known[library] = yield from job.ask(messages.GetPrototypes(library))
        yield from self.begin_writing(job)
        labels = {_stamp(each): each.labels for listed in known.values() for each in listed}
        for obj in filter(is_prototype, list(bpy.context.scene.objects)):
            if (own := labels.get(obj[PROTOTYPE]["stamp"])) and not sharing.is_linked(obj):
                yield from beads.colour(obj, own)
        return f"Taught {', '.join(known)} {counted(len(taught), 'prototype')}."


CLASSES = (SHAPEKIN_OT_show_prototypes, SHAPEKIN_OT_teach_prototypes)
