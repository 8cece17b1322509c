"""The colours of parts, the same in Blender, in exported files and in reports."""

import colorsys

import numpy as np

# Orange comes last, as it is the colour of Blender's selection.
_PALETTE = ("3d8fd1", "4cb273", "c767b0", "e9c845", "55c6d0", "d9534f", "8a76d6", "e8833a")
_UNLABELLED = (0.77, 0.77, 0.77)


def part_colours(count: int) -> np.ndarray:
    """(count + 1, 3) sRGB from 0 to 1. The last row is for UNKNOWN, so part numbers index it."""
    colours = [tuple(byte / 255 for byte in bytes.fromhex(code)) for code in _PALETTE[:count]]
    # After the palette, hues step by the golden angle and so stay apart.
    for index in range(len(colours), count):
        colours.append(colorsys.hsv_to_rgb(index * 0.618034 % 1, 0.4 + index % 3 * 0.2, 0.8))
    return np.array([*colours, _UNLABELLED])


def to_linear(srgb: np.ndarray) -> np.ndarray:
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
