"""Commands that apply a library to shapes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from .options import AsJson, Device, Inputs, LibraryPath, OutFolder

if TYPE_CHECKING:
    from ..wire.shape import Shape


def segment(
    lib: LibraryPath,
    inputs: Inputs,
    /,
    *,
    out: OutFolder,
    format: Literal["seg", "ply", "glb"] = "seg",
    method: Literal["combined", "prototype"] = "combined",
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Give each shape the parts of the library's examples.

    Args:
        format: seg has a part name a line, ply has colours and labels, glb an object a part.
        method: prototype is the paper's transfer: quicker, with rougher borders.
    """
    import numpy as np

    from ..files import write_glb, write_ply, write_seg
    from ..library import Library
    from .batch import Outcome, run_batch

    library = Library(lib, device)

    def process(shape: "Shape", output: Path) -> Outcome:
        result = library.segment(shape, method)
        labels = result.labels
        if format == "seg":
            write_seg(output, labels)
        else:
            (write_ply if format == "ply" else write_glb)(output, shape, labels)
        counts = np.bincount(labels.indices + 1)[1:].tolist()
        parts = {name: count for name, count in zip(labels.names, counts, strict=False) if count}
        fields = {
            "parts": parts,
            "confidence": float(result.confidence),
            "straddling": result.straddling.tolist(),
            "prototype": result.prototype,
            "fit": float(result.fit),
        }
        summary = f"{', '.join(parts)}; confidence {result.confidence:.0%}"
        return Outcome(fields, summary, bool(result.poor_fit))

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
