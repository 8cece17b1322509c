"""From a path to a Shape and its Labels, or to an error that names the file and the remedy."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ..wire.errors import InputError
from ..wire.limits import MAX_CORNERS, MAX_FILE_BYTES, MAX_PARTS, MAX_TRIANGLES, check_limit
from ..wire.shape import Labels, Shape
from .contents import Contents, FileFault, damaged
from .gltf import read_gltf
from .obj import read_obj
from .off import read_off
from .ply import read_ply
from .points import read_npy, read_point_list
from .polygons import triangulate
from .seg import label_paths, read_seg
from .stl import read_stl

GENERAL_TEXT = (".txt", ".csv", ".tsv", ".asc")
"""Suffixes that point lists share with files of other kinds."""
READERS: dict[str, Callable[[Path], Contents]] = {
    ".obj": read_obj,
    ".ply": read_ply,
    ".stl": read_stl,
    ".off": read_off,
    ".glb": read_gltf,
    ".gltf": read_gltf,
    ".npy": read_npy,
    **dict.fromkeys((".xyz", ".xyzn", ".xyzrgb", ".pts", *GENERAL_TEXT), read_point_list),
}
THROUGH_BLENDER = (".fbx", ".blend", ".dae", ".abc", ".usd", ".usda", ".usdc", ".usdz", ".3ds")


def source_of(path: str | Path) -> Path:
    """The one spelling of a file's path. A link keeps its name, as its labels lie beside it."""
    path = Path(path)
    return path.parent.resolve() / path.name


def spelled_as(name: str | Path, sources: Collection[str]) -> str:
    """The name if it is one of the sources, and otherwise the source that it has as a path."""
    return str(name if str(name) in sources else source_of(name))


def read_shape(path: str | Path) -> Shape:
    """The mesh or cloud in a file, with its vertices and polygons in the file's frame and order."""
    path = source_of(path)
    with _naming(path):
        contents = _read_contents(path)
        vertices, corners, sizes = contents.vertices, contents.corners, contents.sizes
        if not len(vertices):
            raise FileFault("holds no geometry. Export it again with a mesh selected")
        if not len(sizes):
            return Shape(vertices, source=str(path))
        if not sizes.all():
            raise damaged("has a face with no corners")
        if corners.min() < 0 or corners.max() >= len(vertices):
            raise damaged("has a face on a vertex that does not exist")
        check_limit(int(sizes.max()), MAX_CORNERS, "corners in one polygon", str(path))
        check_limit(len(corners) - 2 * len(sizes), MAX_TRIANGLES, "triangles", str(path))
        materials = contents.materials
        # One material throughout hints at nothing.
        materials = (
            materials - materials.min() if len(materials) and np.ptp(materials) else materials[:0]
        )
        return Shape(vertices, *triangulate(vertices, corners, sizes), materials, source=str(path))


def read_labels(path: str | Path, shape: Shape) -> Labels:
    """The parts of the shape in `path`: from its `.seg` neighbour, or else from its own groups."""
    path = source_of(path)
    for neighbour in label_paths(path):
        if neighbour.is_file():
            with _naming(neighbour):
                check_limit(neighbour.stat().st_size, MAX_FILE_BYTES, "bytes", str(neighbour))
                return read_seg(neighbour, shape)
    with _naming(path):
        groups = _read_contents(path).groups
        if groups is None or not (groups.is_labelling or groups.divides):
            raise FileFault(
                f"has no labels. Write a part name a line into {path.stem}.seg beside it, "
                "or export it with each part as a named group or object"
            )
        if len(groups.indices) != shape.element_count:
            raise FileFault("has changed since its shape was read. Read it again")
        names, indices = groups.numbered()
        check_limit(len(names), MAX_PARTS, "parts", str(path))
        return Labels(names, indices)


def _read_contents(path: Path) -> Contents:
    suffix = path.suffix.lower()
    if not path.exists():
        raise FileFault("does not exist. Check the path")
    if not path.is_file():
        raise FileFault("is not a file. Name a mesh or a point cloud")
    if suffix in THROUGH_BLENDER:
        raise FileFault(
            f"is a {suffix} file, which takes Blender to read. Open it there and use the "
            "Shapekin add-on, or export it as GLB or OBJ"
        )
    if suffix not in READERS:
        raise FileFault(f"is not a shape file. Use one of {', '.join(READERS)}")
    check_limit(path.stat().st_size, MAX_FILE_BYTES, "bytes", str(path))
    with path.open("rb") as file:
        if file.read(24) == b"version https://git-lfs.":
            raise FileFault("is only a Git LFS pointer. Fetch its contents with `git lfs pull`")
    return READERS[suffix](path)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        # Numbers that overflow end as non-finite coordinates, which are refused by name.
        with np.errstate(all="ignore"):
            yield
    except FileFault as fault:
        raise InputError(f"{path} {fault}.") from fault
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}.") from error
    except MemoryError as error:
        raise InputError(f"{path} does not fit into the free memory. Decimate it.") from error
