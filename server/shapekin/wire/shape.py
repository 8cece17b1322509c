"""A shape and its labels, checked once on their way in.

Letters: V vertices, T triangles, P elements (the polygons of a mesh, or the points of a cloud).
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from .errors import InputError
from .limits import MAX_PARTS, MAX_TRIANGLES, MAX_VERTICES, check_limit

UNKNOWN = -1


def _no_indices() -> np.ndarray:
    return np.empty(0, np.int32)


@dataclass(frozen=True, eq=False)
class Shape:
    """One mesh, or a point cloud if it has no triangles, in the caller's own frame and order."""

    vertices: np.ndarray
    """(V, 3) float64."""
    triangles: np.ndarray = field(default_factory=_no_indices)
    """(T, 3) int32 vertex indices."""
    triangle_polygons: np.ndarray = field(default_factory=_no_indices)
    """(T,) the polygon that each triangle is a piece of. Left out, each triangle is a polygon."""
    materials: np.ndarray = field(default_factory=_no_indices)
    """(P,) a material number for each polygon, or empty. A hint for part borders."""
    sharp_edges: np.ndarray = field(default_factory=_no_indices)
    """(E, 2) vertex pairs that the artist marked sharp, or empty. A hint for part borders."""
    source: str = "shape"
    """The file or Blender object it came from. It identifies a member or an example."""

    def __post_init__(self) -> None:
        self._set_vertices()
        self._set_indices("triangles", 3, len(self.vertices))
        self._set_indices("sharp_edges", 2, len(self.vertices))
        count = len(self.triangles)
        check_limit(count, MAX_TRIANGLES, "triangles", self.source)
        if not np.size(self.triangle_polygons):
            object.__setattr__(self, "triangle_polygons", np.arange(count, dtype=np.int32))
        self._set_indices("triangle_polygons", None, count)
        self._set_indices("materials", None, np.iinfo(np.int32).max)
        if len(self.triangle_polygons) != count or not np.bincount(self.triangle_polygons).all():
            raise self._fault("needs a polygon for each triangle, and a triangle for each polygon")
        if len(self.materials) not in (0, self.element_count):
            raise self._fault("needs one material for each polygon, or none")

    @property
    def is_cloud(self) -> bool:
        return not len(self.triangles)

    @property
    def element_count(self) -> int:
        """How many labels the shape takes: one a polygon, or one a point of a cloud."""
        return len(self.vertices) if self.is_cloud else int(self.triangle_polygons.max()) + 1

    def _set_vertices(self) -> None:
        vertices = np.asarray(self.vertices)
        if not vertices.size:
            raise self._fault("is empty. Give it a mesh or a point cloud")
        if vertices.ndim != 2 or vertices.shape[1] != 3 or vertices.dtype.kind not in "fiu":
            raise self._fault(f"needs (V, 3) numbers as vertices, not {vertices.shape}")
        check_limit(len(vertices), MAX_VERTICES, "vertices", self.source)
        if not np.isfinite(vertices).all():
            first = np.flatnonzero(~np.isfinite(vertices).all(axis=1))[0]
            raise self._fault(f"has a non-finite coordinate at vertex {first}. Move or delete it")
        object.__setattr__(self, "vertices", np.ascontiguousarray(vertices, np.float64))

    def _set_indices(self, name: str, columns: int | None, bound: int) -> None:
        indices = np.asarray(getattr(self, name))
        row = () if columns is None else (columns,)
        if not indices.size:
            indices = np.empty((0, *row), np.int32)
        elif indices.dtype.kind not in "iu" or not indices.ndim or indices.shape[1:] != row:
            raise self._fault(f"needs {name} as rows of {columns or 1} integers")
        elif indices.min() < 0 or indices.max() >= bound:
            raise self._fault(f"has {name} outside 0 to {bound - 1}. Export it again")
        object.__setattr__(self, name, np.ascontiguousarray(indices, np.int32))

    def _fault(self, text: str) -> InputError:
        return InputError(f"{self.source} {text}.")


@dataclass(frozen=True, eq=False)
class Labels:
    """A part for each element of a shape."""

    names: tuple[str, ...]
    indices: np.ndarray
    """(P,) int32 positions in `names`, or UNKNOWN where nothing is labelled."""

    def __post_init__(self) -> None:
        names, indices = tuple(self.names), np.asarray(self.indices)
        check_limit(len(names), MAX_PARTS, "parts", "The labelling")
        if len(set(names)) < len(names) or not all(isinstance(n, str) and n for n in names):
            raise InputError("Part names must be text, not empty, and different from each other.")
        if indices.ndim != 1 or not indices.size or indices.dtype.kind not in "iu":
            raise InputError("Labels need one integer for each polygon or point.")
        if indices.min() < UNKNOWN or indices.max() >= len(names):
            raise InputError(f"Labels must lie between {UNKNOWN} and {len(names) - 1}.")
        object.__setattr__(self, "names", names)
        object.__setattr__(self, "indices", np.ascontiguousarray(indices, np.int32))

    @classmethod
    def from_text(cls, texts: Iterable[str]) -> "Labels":
        """Labels from a part name for each element. An empty name is unknown."""
        numbers = {"": UNKNOWN}
        indices = [numbers.setdefault(text, len(numbers) - 1) for text in texts]
        return cls(tuple(numbers)[1:], np.array(indices, np.int32))

    def to_text(self) -> list[str]:
        """The part name of each element, empty where unknown."""
        return np.array([*self.names, ""], object)[self.indices].tolist()

    def renumbered(self, names: tuple[str, ...]) -> np.ndarray:
        """(P,) positions in another list of names. Parts that it lacks become unknown."""
        table = [names.index(name) if name in names else UNKNOWN for name in self.names]
        return np.array([*table, UNKNOWN], np.int32)[self.indices]
