"""Commands that match scans to a library's assets, and that use ShapeMatcher's other answers."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from .options import AsJson, Device, Inputs, LibraryPath, OutFolder, PartsFormat
from .terminal import counted, note, progress_bar, show

if TYPE_CHECKING:
    from ..library import Library
    from ..wire.shape import Shape

Axis = Literal["x", "y", "z", "-x", "-y", "-z"]


def match(
    lib: LibraryPath,
    scans: Annotated[
        list[Path], Parameter(name="SCAN", help="Clouds, meshes, or folders of them.")
    ],
    /,
    *,
    out: OutFolder,
    count: int = 3,
    flexibility: float = 1.0,
    up: Annotated[Axis | None, Parameter(allow_leading_hyphen=True)] = None,
    keep_room: bool = False,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Find the asset closest to each partial scan, and write it as PLY, fitted to the scan.

    If the library has examples, the asset comes with its parts.

    Args:
        count: How many assets to rank.
        flexibility: How far an asset may deform, from 0 (not at all) to 3.
        up: The axis that points up in the scans, to keep assets upright. By default any pose.
        keep_room: Take all points as the object's. By default a floor and walls are left out.
    """
    from ..files import write_ply
    from ..library import Library
    from ..wire.matches import MatchOptions
    from .batch import Outcome, run_batch

    options = MatchOptions(count, flexibility, up and _direction(up), not keep_room)
    library = Library(lib, device)
    is_taught = bool(library.info().examples)

    def process(scan: "Shape", output: Path) -> Outcome:
        found = library.match(scan, options)
        best = found.best
        write_ply(output, best.fitted, library.segment(best.asset).labels if is_taught else None)
        ranking = [
            {
                "asset": each.asset.source,
                "score": float(each.score),
                "distance": float(each.distance),
                "transform": each.transform.tolist(),
                "on_floor": bool(each.on_floor),
            }
            for each in found.candidates
        ]
        fields = {"asset": best.asset.source, "ranking": ranking, "removed": float(found.removed)}
        summary = ", ".join(
            f"{place}. {each.asset.source} ({each.score:.2f})"
            for place, each in enumerate(found.candidates, start=1)
        )
        return Outcome(fields, summary, bool(found.poor_fit))

    run_batch(library, scans, out, ".ply", "Matching", process, as_json, library.prepare_matching)


def _direction(axis: Axis) -> tuple[float, ...]:
    sign = -1.0 if axis.startswith("-") else 1.0
    return tuple(sign if name == axis[-1] else 0.0 for name in "xyz")


def add(
    lib: LibraryPath, inputs: Inputs, /, *, device: Device = None, as_json: AsJson = False
) -> None:
    """Add assets for scans to match, or replace them, without training.

    A library that does not exist is made. Training again keeps the added assets.
    """
    from .batch import take_into

    def take(path: Path, shape: "Shape", library: Callable[[], "Library"]) -> None:
        library().add_asset(shape)
        show({"source": shape.source}, str(path), as_json)

    filled = take_into(
        lib, device, inputs, "Adding", take, lambda n: f"Added {counted(n, 'asset')}"
    )
    with progress_bar() as progress:
        filled.prepare_matching(progress)


def remove(lib: LibraryPath, sources: Annotated[list[str], Parameter(name="SOURCE")], /) -> None:
    """Remove added assets from a library. Their files stay.

    Args:
        sources: The assets' files, or their names as `shapekin info --json` lists them.
    """
    from ..library import Library
    from .batch import among

    library = Library(lib, "cpu")
    refusal = f"was not added to {lib}. `shapekin info --json` lists the assets that were."
    names = among(sources, library.info().assets, refusal)
    for name in names:
        library.remove_asset(name)
    note(f"Removed {counted(len(names), 'asset')}.")


def canonicalize(
    lib: LibraryPath,
    inputs: Inputs,
    /,
    *,
    out: OutFolder,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Stand each shape in the library's pose, centred and at its own size, and write it as PLY."""
    from dataclasses import replace

    import numpy as np

    from ..files import write_ply
    from ..library import Library
    from .batch import Outcome, run_batch

    library = Library(lib, device)

    def process(shape: "Shape", output: Path) -> Outcome:
        result = library.canonicalize(shape)
        rotation, shift = result.transform[:3, :3], result.transform[:3, 3]
        write_ply(output, replace(shape, vertices=shape.vertices @ rotation.T + shift))
        degrees = np.degrees(np.arccos(np.clip((np.trace(rotation) - 1) / 2, -1, 1)))
        fields = {"transform": result.transform.tolist(), "fit": float(result.fit)}
        return Outcome(fields, f"turned by {degrees:.0f} degrees", bool(result.poor_fit))

    run_batch(library, inputs, out, ".ply", "Standing", process, as_json)


def regions(
    lib: LibraryPath,
    inputs: Inputs,
    /,
    *,
    out: OutFolder,
    format: PartsFormat = "seg",
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Split each shape into regions that agree across shapes. It needs no examples."""
    from ..library import Library
    from .batch import Outcome, run_batch, write_parts

    library = Library(lib, device)

    def process(shape: "Shape", output: Path) -> Outcome:
        return write_parts(output, shape, library.regions(shape))

    run_batch(library, inputs, out, f".{format}", "Splitting", process, as_json)
