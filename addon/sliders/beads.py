"""A point cloud as a mesh of small beads.

Unlike points or instances, real faces take colours in Solid view, can be labelled in Edit Mode, and
export with their shape keys.

Letters: M points, L parts.
"""

from collections.abc import Sequence
from dataclasses import replace

import bmesh
import bpy
import numpy as np

from ..jobs import Steps
from ..labels import conversions, mesh_parts, store
from ..labels.mesh_parts import Prediction
from ..scene.arrays import base_mesh, read_or_zeros, write_attribute
from ..scene.assets import GENERATED, Handle
from ..scene.building import new_mesh
from ..scene.capture import Snapshot
from ..wire.shape import UNKNOWN, Labels
from . import keys

POINT = "shapekin_point"
"""Integer attribute on faces: 1 for the first point, and 0 on a face that the artist added."""
_PROBES = 128


def new_object(
    name: str, home: bpy.types.Collection, points: np.ndarray, sliders: Sequence[keys.Slider]
) -> Steps[bpy.types.Object]:
    """Beads at (M, 3) points. The sliders have an offset for each point."""
    corners, triangles = _bead(_radius(points))
    numbers = np.arange(len(points))
    positions = (points[:, None] + corners).reshape(-1, 3)
    mesh = new_mesh(name, positions, np.add.outer(numbers * len(corners), triangles).reshape(-1, 3))
    mesh.shade_smooth()
    write_attribute(mesh, POINT, "INT", "FACE", numbers.repeat(len(triangles)) + 1)
    obj = bpy.data.objects.new(name, mesh)
    obj[GENERATED] = obj.name
    home.objects.link(obj)
    if sliders:
        spread = [replace(s, offsets=s.offsets.repeat(len(corners), axis=0)) for s in sliders]
        yield from keys.write(obj, spread)
    return obj


def discard(obj: bpy.types.Object) -> None:
    """Delete an outdated object, unless the artist made it theirs by renaming or duplicating."""
    if obj.get(GENERATED) == obj.name and not obj.children:
        mesh = obj.data
        bpy.data.objects.remove(obj)
        if not mesh.users:
            bpy.data.meshes.remove(mesh)


def colour(obj: bpy.types.Object, labels: Labels) -> Steps[None]:
    """Give each bead the part of its point, except where the artist has assigned one."""
    snapshot = Snapshot.take(Handle.of(obj))
    faces = np.append(UNKNOWN, labels.indices)[read_or_zeros(obj.data, POINT, "INT", "FACE")]
    weights = np.array([snapshot.base.vertices_of(faces == n) for n in range(len(labels.names))])
    prediction = Prediction(Labels(labels.names, faces), weights, np.zeros(len(faces), bool))
    yield from mesh_parts.write_prediction(snapshot, prediction, soft=False, keep_manual=True)
    conversions.write_materials(obj.data, store.read(obj.data, store.names(obj.data)))


def read_labels(handle: Handle, count: int) -> Steps[Labels]:
    """A part for each of `count` points.

    A box selection catches only the near side of a bead, so one assigned face decides for it all.
    """
    snapshot = Snapshot.take(handle)
    parts = (yield from mesh_parts.read(snapshot, bpy.context.scene.shapekin.parts.keys())).parts
    with base_mesh(snapshot.current()) as mesh:
        points = read_or_zeros(mesh, POINT, "INT", "FACE")
    strengths = (parts.indices != UNKNOWN) * np.where(parts.pinned, len(points), 1)
    votes = np.zeros((count + 1, len(parts.names) + 1))
    np.add.at(votes, (points, parts.indices + 1), strengths)
    return Labels(parts.names, votes[1:].argmax(axis=1) - 1)


def _radius(points: np.ndarray) -> float:
    """The radius at which beads close up into a surface."""
    probes = points[:: -(-len(points) // _PROBES)]
    distances = np.linalg.norm(probes[:, None] - points, axis=-1)
    return 0.45 * float(np.median(np.partition(distances, 6, axis=1)[:, 6]))


def _bead(radius: float) -> tuple[np.ndarray, np.ndarray]:
    ball = bmesh.new()
    bmesh.ops.create_icosphere(ball, subdivisions=1, radius=1)
    corners = np.array([vertex.co for vertex in ball.verts]) * radius
    triangles = np.array([[vertex.index for vertex in face.verts] for face in ball.faces])
    ball.free()
    return corners, triangles
