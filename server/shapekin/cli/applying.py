"""Commands that apply a library to shapes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from .options import AsJson, Device, Inputs, LibraryPath, OutFolder, PartsFormat

if TYPE_CHECKING:
    from ..wire.shape import Shape


def segment(
    lib: LibraryPath,
    inputs: Inputs,
    /,
    *,
    out: OutFolder,
    format: PartsFormat = "seg",
    method: Literal["combined", "prototype"] = "combined",
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Give each shape the parts of the library's examples.

    Args:
        method: prototype is the paper's transfer: quicker, with rougher borders.
    """
    from ..library import Library
    from .batch import Outcome, run_batch, write_parts

    library = Library(lib, device)

    def process(shape: "Shape", output: Path) -> Outcome:
        return write_parts(output, shape, library.segment(shape, method))

    run_batch(library, inputs, out, f".{format}", "Segmenting", process, as_json)


def reconstruct(
    lib: LibraryPath,
    inputs: Inputs,
    /,
    *,
    out: OutFolder,
    refine: Annotated[bool, Parameter(negative="--no-refine")] = True,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Fit the nearest prototype to each shape, and write its points as PLY.

    Args:
        refine: Improve the networks' answer by optimising it on the shape.
    """
    from ..files import write_ply
    from ..library import Library
    from ..wire.shape import Shape
    from .batch import Outcome, run_batch

    library = Library(lib, device)

    def process(shape: Shape, output: Path) -> Outcome:
        result = library.reconstruct(shape, refine)
        write_ply(output, Shape(result.points, source=shape.source))
        fields = {
            "prototype": int(result.prototype),
            "coefficients": result.coefficients.tolist(),
            "error": float(result.error),
            "transform": result.transform.tolist(),
            "fit": float(result.fit),
        }
        coefficients = " ".join(f"{value:.3g}" for value in result.coefficients)
        summary = (
            f"prototype {result.prototype}, coefficients [{coefficients}], error {result.error:.3g}"
        )
        return Outcome(fields, summary, bool(result.poor_fit))

    run_batch(library, inputs, out, ".ply", "Reconstructing", process, as_json)
