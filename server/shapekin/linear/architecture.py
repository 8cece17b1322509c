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
    pooled_widths: tuple[int, ...]
    """Layers after the max-pool. All prototypes share them, so they learn from every shape."""
    head_widths: tuple[int, ...]
    """Hidden layers of each prototype's own alignment and projection heads."""
    field_waves: int
    """Implicit fields read this many fixed waves of a point's position; 0, the position itself."""
    shared_field_widths: tuple[int, ...]
    """Hidden layers that all of one prototype's implicit fields share."""
    own_field_widths: tuple[int, ...]
    """Hidden layers that each implicit field has to itself."""
