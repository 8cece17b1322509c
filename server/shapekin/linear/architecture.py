"""The sizes and variants of a model. A library stores these beside its weights."""

from dataclasses import dataclass
from typing import Literal

Alignment = Literal["none", "rigid", "isotropic", "anisotropic", "linear", "affine"]
Basis = Literal["implicit", "pointwise"]


@dataclass(frozen=True)
class Architecture:
    prototypes: int
    dimensions: int
    points: int
    alignment: Alignment
    basis: Basis
    encoder_points: int
    """The encoder reads this many of a cloud's points, from the start of its spread order."""
    encoder_widths: tuple[int, ...]
    head_width: int
    shared_field_widths: tuple[int, ...]
    """Hidden layers that all of one prototype's implicit fields share."""
    own_field_widths: tuple[int, ...]
    """Hidden layers that each implicit field has to itself."""
