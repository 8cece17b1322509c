"""Make Variations: baked copies of a shape, drawn from its sliders."""

from .operator import CLASSES

__all__ = ["CLASSES"]
