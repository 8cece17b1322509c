"""Each part's colour. The scene's list of parts holds them, so the artist can change any."""

from collections.abc import Sequence

import bpy
import numpy as np

from .wire import colours as palette

UNLABELLED = (*palette.to_linear(palette.part_colours(0)[-1]), 1.0)


def add_part(scene: bpy.types.Scene, name: str) -> bpy.types.PropertyGroup:
    """The scene's part of this name. A new one gets the first colour that no other has."""
    parts = scene.shapekin.parts
    if name in parts:
        return parts[name]
    taken = np.array([part.colour for part in parts]).reshape(-1, 3)
    colours = palette.to_linear(palette.part_colours(len(parts) + 1))
    colour = next(c for c in colours if not (abs(taken - c).max(axis=1) < 1e-4).any())
    part = parts.add()
    part.colour = colour
    part.known_as = name
    part.name = name
    return part


def part_colours(scene: bpy.types.Scene, names: Sequence[str]) -> np.ndarray:
    """(L + 1, 4) linear RGBA. The last row is for UNKNOWN, so part numbers index it directly.

    Parts that are new to the scene join its list.
    """
    rows = [(*add_part(scene, name).colour, 1.0) for name in names]
    return np.array([*rows, UNLABELLED], np.float32)
