"""Which scans the artist means, and reading them: a cloud, a mesh, or a region of either."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace

import bpy
import numpy as np

from ..jobs import Steps
from ..scene.arrays import read_or_zeros
from ..scene.assets import Asset, Handle
from ..scene.capture import Capture, capture
from ..wire.errors import InputError
from ..wire.shape import Shape

WHOLE = ""


@dataclass(frozen=True)
class Scan:
    asset: Asset
    region: str | None = WHOLE
    """A checksum of the selection that is meant. None is whatever is selected now."""


def of_objects(objects: Iterable[bpy.types.Object], region: str | None = WHOLE) -> Scan:
    handles = tuple(Handle.of(obj) for obj in sorted(objects, key=lambda obj: obj.name))
    return Scan(Asset(handles[0], handles, "SELECTION"), region)


def point_clouds(objects: Iterable[bpy.types.Object]) -> list[Scan]:
    """Point Cloud objects take no vertex groups, so no other command counts them as shapes."""
    return [of_objects([obj]) for obj in objects if obj.type == "POINTCLOUD"]


def read(scan: Scan) -> Steps[tuple[Scan, Shape]]:
    """The scan in world space, and with its region's checksum filled in."""
    first = scan.asset.objects[0].get()
    if first.type == "POINTCLOUD":
        return scan, _read_point_cloud(first)
    captured = yield from capture(scan.asset)
    if scan.region == WHOLE:
        return scan, captured.shape
    chosen = yield from _selection(captured)
    region = f"{zlib.crc32(chosen.data):08x}"
    if scan.region not in (None, region):
        raise InputError(
            f'The selection in "{scan.asset.name}" has changed. Select the region again in Edit '
            "Mode, and match it there."
        )
    if not chosen.any():
        what = "points" if captured.shape.is_cloud else "faces"
        raise InputError(f"No {what} are selected. Select a region, or leave Edit Mode for all.")
    yield None
    return replace(scan, region=region), _part_of(captured.shape, chosen)


def _read_point_cloud(obj: bpy.types.Object) -> Shape:
    evaluated = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    points = np.empty((len(evaluated.data.points), 3), np.float32)
    if len(points):
        evaluated.data.attributes["position"].data.foreach_get("vector", points.ravel())
    matrix = np.array(evaluated.matrix_world)
    return Shape(points @ matrix[:3, :3].T + matrix[:3, 3], source=f'"{obj.name}"')


def _selection(captured: Capture) -> Steps[np.ndarray]:
    """(P,) whether each element of the shape is selected."""
    masks = []
    for piece in captured.pieces:
        yield None
        flag = (".select_vert", "POINT") if piece.base.is_cloud else (".select_poly", "FACE")
        with piece.mesh() as mesh:
            selected = read_or_zeros(mesh, flag[0], "BOOLEAN", flag[1])
        masks.append(piece.labels_as_seen(selected.astype(np.int32)) == 1)
    return np.concatenate(masks)


def _part_of(shape: Shape, chosen: np.ndarray) -> Shape:
    if shape.is_cloud:
        return Shape(shape.vertices[chosen], source=shape.source)
    triangles = shape.triangles[chosen[shape.triangle_polygons]]
    used = np.zeros(len(shape.vertices), bool)
    used[triangles] = True
    return Shape(shape.vertices[used], (used.cumsum() - 1)[triangles], source=shape.source)
