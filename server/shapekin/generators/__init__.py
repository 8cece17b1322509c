"""Procedural shapes with named parts, in metres, with Z up and the front towards -Y."""

from ..wire.errors import InputError
from ..wire.shape import Labels, Shape
from .airplanes import airplane
from .chairs import chair
from .dice import Dice
from .mugs import mug
from .seating import seating
from .solids import assemble
from .tables import table

_BUILDERS = {"chair": chair, "table": table, "mug": mug, "airplane": airplane, "seating": seating}
KINDS = tuple(_BUILDERS)


def generate(kind: str, seed: int) -> tuple[Shape, Labels]:
    """A shape of overlapping solids, as an artist blocks one out. The seed decides everything."""
    if kind not in _BUILDERS:
        raise InputError(f"There is no generator for {kind!r}. Choose from {', '.join(KINDS)}.")
    source = f"{kind}_{seed:03}"
    return assemble(_BUILDERS[kind](Dice(source)), source)
