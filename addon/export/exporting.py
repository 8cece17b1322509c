"""Export Parts: a GLB or an FBX file for each shape."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.props import BoolProperty, EnumProperty, StringProperty

from ..job_operator import ONCE, ShapesOperator
from ..jobs import Job, Steps, counted, finish, some_of
from ..scene.assets import Asset
from ..scene.capture import Capture, capture
from ..scene.files import scratch_scene
from ..sliders.reading import read_body, read_labels
from ..ui.common import split_properties
from ..wire.errors import InputError
from ..wire.shape import UNKNOWN, Labels
from . import destination, facing, staging

_EXPORTERS: dict[str, tuple[str, dict[str, Any]]] = {
    "GLB": ("gltf", {"export_format": "GLB", "use_active_scene": True, "export_animations": False}),
    "FBX": (
        "fbx",
        {
            # With these two, Unity and Unreal see no turn of 90° and no scale of 100.
            "bake_space_transform": True,
            "apply_scale_options": "FBX_SCALE_ALL",
            "mesh_smooth_type": "FACE",
            "path_mode": "COPY",
            "embed_textures": True,
            "bake_anim": False,
        },
    ),
}
_FORMATS = (
    ("GLB", "GLB", "Binary glTF, with its textures inside"),
    ("FBX", "FBX", "FBX, with its textures inside"),
)
_LAYOUTS = (
    ("OBJECTS", "Child Objects", "An object for each part, and for each wheel"),
    ("PIECES", "Loose Pieces", "An object for each loose piece of a part, such as each leg"),
    ("MATERIALS", "Material Slots", "One object, whose material slots are named after the parts"),
)
_FORWARDS = (
    ("KEEP", "As It Stands", "Turn nothing"),
    ("-Y", "-Y (glTF, Unity, Godot)", "Blender's front, which is +Z in the file"),
    ("X", "+X (Unreal)", ""),
    ("Y", "+Y", ""),
    ("-X", "-X", ""),
)


def read_parts(asset: Asset) -> Steps[tuple[Capture, Labels]]:
    captured = yield from capture(asset)
    if captured.shape.is_cloud:
        raise InputError(f'"{asset.name}" has no faces, so there is nothing to export.')
    labels = yield from read_labels(captured)
    if (labels.indices == UNKNOWN).all():
        raise InputError(f'"{asset.name}" has no parts. Segment it first.')
    return captured, labels


def _outline(asset: Asset) -> Steps[tuple[Asset, facing.Outline]]:
    captured, labels = yield from read_parts(asset)
    firsts = [piece.first_vertex for piece in captured.pieces[1:]]
    objects = zip(captured.pieces, np.split(captured.shape.vertices, firsts), strict=True)
    middles = {piece.handle.name: points.mean(axis=0) for piece, points in objects}
    return asset, facing.outline_of((yield from read_body(captured, labels)), middles)


class SHAPEKIN_OT_export_parts(ShapesOperator, bpy.types.Operator):
    bl_idname = "shapekin.export_parts"
    bl_label = "Export Parts"
    bl_description = "Write a file for each selected shape, with its parts named, for a game engine"
    bl_options: set[str] = set()

    directory: StringProperty(name="Folder", subtype="DIR_PATH")
    filter_folder: BoolProperty(default=True, options={"HIDDEN"})
    format: EnumProperty(name="Format", items=_FORMATS)
    parts_as: EnumProperty(name="Parts As", items=_LAYOUTS)
    forward: EnumProperty(name="Forward", items=_FORWARDS)
    replace: BoolProperty(
        name="Replace Files", description="Write over files of the same names", options=ONCE
    )

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if self.shapes:  # The artist has answered a question.
            return self.start(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def draw(self, context: bpy.types.Context) -> None:
        column = split_properties(self.layout)
        for option in ("format", "parts_as", "forward", "replace"):
            column.prop(self, option)

    def steps(self, job: Job) -> Steps[str]:
        shapes, folder = self.assets(), self._folder()
        turns = dict.fromkeys(shapes, np.eye(3))
        if self.forward != "KEEP":
            outlines = dict((yield from job.each("Turning", shapes, _outline, at_once=1)))
            found = facing.turns_to_face(list(outlines.values()), self.forward)
            turns = dict(zip(outlines, found, strict=True))
        taken: dict[str, str] = {}
        present: list[Asset] = []

        def export(asset: Asset) -> Steps[bool]:
            path = folder / destination.file_name(asset.name, f".{self.format.lower()}")
            if (other := taken.get(path.name.casefold())) is not None:
                raise InputError(f'"{asset.name}" and "{other}" would be one file. Rename one.')
            yield from self.safe_moment()
            # In one step, so that the artist can't edit between the labels and the polygons.
            model = staging.model_of(*finish(read_parts(asset)), turns[asset])
            taken[path.name.casefold()] = asset.name
            if path.exists() and not self.replace:
                present.append(asset)
                return False
            self._write(model, path)
            return True

        count = sum((yield from job.each("Exporting", list(turns), export, at_once=1)))
        if present:
            text = f"{some_of([asset.name for asset in present])}: the folder has such a file."
            # Which way a shape is turned can depend on the others.
            about = present if self.forward == "KEEP" else list(turns)
            self.ask_artist(job, text, "Replace Files", about, replace=True)
            if not count:
                return "Nothing was exported yet. See the question at the top of the Shapekin tab."
        return f"Exported {counted(count, 'shape')} to {folder}."

    def _folder(self) -> Path:
        if not self.directory:
            raise InputError("No folder is chosen. Pass one as `directory`.")
        if self.directory.startswith("//") and not bpy.data.filepath:
            raise InputError("The folder is relative to a file that is not saved. Save it first.")
        folder = Path(bpy.path.abspath(self.directory)).expanduser().resolve()
        destination.prepare(folder)
        return folder

    def _write(self, model: staging.Model, path: Path) -> None:
        exporter, options = _EXPORTERS[self.format]
        if exporter not in dir(bpy.ops.export_scene):
            raise InputError(f"Blender's {self.format} add-on is off. Enable it in Preferences.")
        units = bpy.context.scene.unit_settings
        with destination.replacing(path) as draft, scratch_scene() as scene:
            scene.unit_settings.system = units.system
            scene.unit_settings.scale_length = units.scale_length
            if self.parts_as == "MATERIALS":
                names = staging.stage_slots(model)
            else:
                names = staging.stage_objects(model, every_piece=self.parts_as == "PIECES")
            with staging.named(names):
                try:
                    getattr(bpy.ops.export_scene, exporter)(filepath=str(draft), **options)
                except RuntimeError as error:
                    reason = str(error).strip().splitlines()[-1].rstrip(".")
                    raise InputError(f"Blender could not write {path.name}: {reason}.") from None


CLASSES = (SHAPEKIN_OT_export_parts,)
