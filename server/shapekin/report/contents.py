"""What the page shows of a library, as JSON. Its size is bounded, however many members it has."""

import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..kernels.pool import side_by_side
from ..library import Library
from ..wire.colours import part_colours
from ..wire.results import POOR_FIT, Member, Progress, Prototype
from .geometry import member_geometry, prototype_geometry

WORST = 12
PICTURED = 240
PICTURED_A_PROTOTYPE = 12
LISTED = 20_000
_BLOCK = 16
_PROTOTYPE_POINTS = 2048
_ALL_PROTOTYPE_ROWS = 600_000  # Points times (1 + dimensions), over all prototypes.
_CURVE_POINTS = 1000
_HISTOGRAM_BINS = 16
_NAME_LENGTH = 120
_USUALLY_Y_UP = (".glb", ".gltf", ".obj", ".off", ".pts", ".txt")


def contents_of(library: Library, progress: Callable[[Progress], None]) -> dict[str, Any]:
    prototypes, info = library.prototypes(), library.info()
    members = sorted(library.members(), key=lambda member: member.error)
    families: list[list[Member]] = [[] for _ in prototypes]
    for member in members:
        families[member.prototype].append(member)
    share = PICTURED_A_PROTOTYPE
    while sum(min(share, len(family)) for family in families) > PICTURED:
        share -= 1
    pictured = {member.source for family in families for member in _evenly(family, share)}
    pictured |= {member.source for member in members[-WORST:]}
    listed = pictured | {member.source for member in members[-LISTED:]}
    pictures: dict[str, dict[str, Any]] = {}
    sources = sorted(pictured)
    for start in range(0, len(sources), _BLOCK):
        block = sources[start : start + _BLOCK]
        pictures.update(zip(block, side_by_side(partial(_picture, library), block), strict=True))
        progress(Progress("drawing members", len(pictures), len(pictured)))

    folder = _common_folder([member.source for member in members])
    rows = len(prototypes) * (1 + info.dimensions)
    points = min(_PROTOTYPE_POINTS, max(64, _ALL_PROTOTYPE_ROWS // rows))
    y_up = sum(member.source.lower().endswith(_USUALLY_Y_UP) for member in members)
    curve = [point for point in library.training_curve() if 0 < point.loss < math.inf]
    return {
        "memberCount": len(members),
        "exampleCount": len(info.examples),
        "medianError": _median_error(members),
        "poorCount": sum(member.fit < POOR_FIT for member in members),
        "worstCount": WORST,
        "up": "y" if 2 * y_up > len(members) else "z",
        "parts": info.parts,
        "colours": (part_colours(len(info.parts)) * 255).round().tolist(),
        "prototypes": [
            _prototype(prototype, family, info.parts, points)
            for prototype, family in zip(prototypes, families, strict=True)
        ],
        # From the best fit to the worst.
        "members": [
            _member(member, folder, pictures.get(member.source))
            for member in members
            if member.source in listed
        ],
        "curve": [point._asdict() for point in _evenly(curve, _CURVE_POINTS)],
    }


def _prototype(
    prototype: Prototype, family: list[Member], parts: tuple[str, ...], points: int
) -> dict[str, Any]:
    coefficients = np.array([member.coefficients for member in family])
    coefficients = coefficients.reshape(len(family), len(prototype.basis))
    sliders = []
    for values, (low, middle, high) in zip(
        coefficients.T, prototype.percentiles.T.tolist(), strict=True
    ):
        counts, _ = np.histogram(
            values.astype(float), _HISTOGRAM_BINS, (low, max(high, low + 1e-6))
        )
        sliders.append({"low": low, "middle": middle, "high": high, "counts": counts.tolist()})
    return prototype_geometry(prototype, points) | {
        "memberCount": len(family),
        "medianError": _median_error(family),
        "parts": prototype.labels and prototype.labels.renumbered(parts)[:points].tolist(),
        "sliders": sliders,
    }


def _member(member: Member, folder: str, picture: dict[str, Any] | None) -> list[Any]:
    """A row without keys, as there are many: name, prototype, error, fit, is poor, picture."""
    name = member.source.removeprefix(folder)
    name = name if len(name) <= _NAME_LENGTH else "…" + name[1 - _NAME_LENGTH :]
    error, fit = round(member.error, 6), round(member.fit, 2)
    return [name, member.prototype, error, fit, member.fit < POOR_FIT, picture]


def _picture(library: Library, source: str) -> dict[str, Any]:
    shape = library.member_shape(source)
    fitted = library.reconstruct(shape)
    model = {"prototype": fitted.prototype, "coefficients": fitted.coefficients.tolist()}
    return model | member_geometry(shape, fitted)


def _evenly(items: Sequence[Any], count: int) -> list[Any]:
    """At most `count` items, spaced evenly from the first to the last."""
    positions = np.linspace(0, len(items) - 1, min(count, len(items)))
    return [items[round(position)] for position in positions]


def _median_error(members: list[Member]) -> float | None:
    return float(np.median([member.error for member in members])) if members else None


def _common_folder(sources: list[str]) -> str:
    """Left out of the names: it says nothing, and a report may be passed on to strangers."""
    first, last = min(sources), max(sources)
    folders = [first[: separator.end()] for separator in re.finditer(r"[/\\]", first)]
    return max(filter(last.startswith, folders), default="")
