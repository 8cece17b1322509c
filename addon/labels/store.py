"""A mesh's parts. The face attribute is the authority; vertex groups and colours follow it."""

from dataclasses import dataclass

import bpy
import numpy as np

from ..scene.arrays import read_or_zeros, remove_attribute, write_attribute
from ..wire.shape import UNKNOWN

PART = "shapekin_part"
"""Integer attribute on faces, or on a cloud's points: 1 for the first of NAMES, 0 for no part."""
NAMES = "shapekin_parts"
"""Custom property of the mesh. It only grows, so a number never changes its meaning."""
PINNED = ".shapekin_pinned"
"""The elements that the artist labelled. Segmenting leaves them alone."""
STRADDLING = ".shapekin_straddling"


@dataclass(frozen=True, eq=False)
class Parts:
    names: tuple[str, ...]
    indices: np.ndarray
    """(P,) positions in `names`, or UNKNOWN."""
    pinned: np.ndarray
    """(P,) bool."""

    def with_names(self, names: tuple[str, ...]) -> "Parts":
        """The same parts, with these names added to the end where they are new."""
        return Parts(tuple(dict.fromkeys((*self.names, *names))), self.indices, self.pinned)

    def used(self) -> np.ndarray:
        """(L,) whether any element has each part."""
        return np.bincount(self.indices + 1, minlength=len(self.names) + 1)[1:] > 0


def domain(mesh: bpy.types.Mesh) -> str:
    return "FACE" if len(mesh.polygons) else "POINT"


def names(mesh: bpy.types.Mesh) -> tuple[str, ...]:
    return tuple(mesh.get(NAMES, ()))


def has_parts(obj: bpy.types.Object | None) -> bool:
    return obj is not None and obj.type == "MESH" and NAMES in obj.data


def read(mesh: bpy.types.Mesh, part_names: tuple[str, ...]) -> Parts:
    """`part_names` is apart from `mesh`, as a copy made in Edit Mode may lack custom properties."""
    indices = read_or_zeros(mesh, PART, "INT", domain(mesh)) - 1
    indices[(indices < 0) | (indices >= len(part_names))] = UNKNOWN
    pinned = read_or_zeros(mesh, PINNED, "BOOLEAN", domain(mesh))
    return Parts(part_names, indices, pinned & (indices != UNKNOWN))


def write(mesh: bpy.types.Mesh, parts: Parts) -> None:
    mesh[NAMES] = list(parts.names)
    write_attribute(mesh, PART, "INT", domain(mesh), parts.indices + 1)
    write_flags(mesh, PINNED, parts.pinned)


def write_flags(mesh: bpy.types.Mesh, name: str, flags: np.ndarray) -> None:
    if flags.any():
        write_attribute(mesh, name, "BOOLEAN", domain(mesh), flags)
    else:
        remove_attribute(mesh, name)


def clear(mesh: bpy.types.Mesh) -> None:
    mesh.pop(NAMES, None)
    for name in (PART, PINNED, STRADDLING):
        remove_attribute(mesh, name)
