"""What a library said about an object, kept in a custom property that outlives the add-on."""

from dataclasses import asdict, dataclass, fields

import bpy

from ..wire.results import POOR_FIT
from .assets import Grouping

KEY = "shapekin_result"
NO_PROTOTYPE = -1


@dataclass(frozen=True)
class Verdict:
    library: str
    prototype: int = NO_PROTOTYPE
    fit: float = 1.0
    confidence: float = 1.0
    straddling: int = 0
    """How many of the shape's polygons lie across two parts."""
    taught: bool = False
    origin: str = "PARTS"
    """Where the labels were read from when it was taught."""
    grouping: Grouping = "HIERARCHY"
    listed: bool = False
    """Whether this object stands for its shape in the list of results."""

    @property
    def poor_fit(self) -> bool:
        return self.fit < POOR_FIT


def read(obj: bpy.types.Object | None) -> Verdict | None:
    stored = obj.get(KEY) if obj else None
    if stored is None:
        return None
    return Verdict(
        **{each.name: stored[each.name] for each in fields(Verdict) if each.name in stored}
    )


def of_library(obj: bpy.types.Object, library: str) -> Verdict:
    """What is known of the object in this library, which may be nothing."""
    verdict = read(obj)
    return verdict if verdict and verdict.library == library else Verdict(library)


def write(objects: list[bpy.types.Object], verdict: Verdict) -> None:
    """Mark the objects of one shape."""
    for index, obj in enumerate(obj for obj in objects if obj.library is None):
        obj[KEY] = asdict(verdict) | {"listed": index == 0}
