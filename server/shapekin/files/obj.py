"""Wavefront OBJ. Material files are never opened: only the materials' names matter."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..wire.limits import MAX_TRIANGLES, MAX_VERTICES
from .contents import Contents, FileFault, Groups, without_copy_numbers
from .sizes import check_counts
from .text import Lines, decode

# A Windows path can end a line in a backslash too, so none is joined to a comment or a statement.
_CONTINUATION = re.compile(
    rb"\\[ \t]*(?:\r\n?|\n)(?![ \t]*(?:[\r\n#]|(?:v[tnp]?|[fglops]|usemtl|mtllib|cstype)\s))", re.I
)
# What Maya and Blender call the faces that are in no group.
_NO_GROUP = ("default", "off", "(null)")


def read_obj(path: Path) -> Contents:
    check_counts(path, {b"\nv ": (MAX_VERTICES, "vertices"), b"\nf ": (MAX_TRIANGLES, "faces")})
    lines = Lines.of(_joined(path.read_bytes()))
    if len(lines.after(b"surf")):  # Their control points would pass for a cloud.
        raise FileFault("holds free-form surfaces, which are not read. Export it as polygons")
    vertex_lines, face_lines = lines.after(b"v"), lines.after(b"f")
    vertices = vertex_lines.numbers().points()
    if not len(face_lines):
        return Contents(vertices)

    faces = face_lines.numbers()
    face_lines.require(faces.counts > 0, "has a face with no corners")
    corners = faces.integers(slice(None))
    if corners.min() < 0:  # These count back from the vertices read so far.
        so_far = np.repeat(np.searchsorted(vertex_lines.starts, face_lines.starts), faces.counts)
        corners = np.where(corners < 0, corners + so_far + 1, corners)
    corners -= 1
    if corners.min() < 0 or corners.max() >= len(vertices):
        known = np.logical_and.reduceat((corners >= 0) & (corners < len(vertices)), faces.starts)
        face_lines.require(known, "has a face on a vertex that does not exist")

    materials = lines.after(b"usemtl")
    material_numbers = _in_force(materials.starts, materials.texts(), face_lines).numbered()[1]
    return Contents(vertices, corners, faces.counts, material_numbers, _groups(lines, face_lines))


def _joined(data: bytes) -> bytes:
    return _CONTINUATION.sub(b" ", decode(data).encode()) if b"\\" in data else data


def _groups(lines: Lines, faces: Lines) -> Groups:
    """The `g` groups if they divide the faces, and otherwise the `o` objects."""
    groups, objects = lines.after(b"g"), lines.after(b"o")
    names = ["" if name in _NO_GROUP else name for name in groups.texts()]
    # A new object ends the group before it.
    starts = np.concatenate([groups.starts, objects.starts])
    by_group = _in_force(starts, names + [""] * len(objects), faces)
    if by_group.divides:
        return by_group
    return _in_force(objects.starts, without_copy_numbers(objects.texts()), faces)


def _in_force(starts: np.ndarray, names: Sequence[str], faces: Lines) -> Groups:
    """For each face the last name that was stated above it."""
    order = np.argsort(starts)
    lengths = np.diff(np.searchsorted(faces.starts, starts[order]), prepend=0, append=len(faces))
    return Groups.of_runs(["", *(names[index] for index in order)], lengths)
