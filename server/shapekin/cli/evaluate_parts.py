"""`shapekin evaluate parts`: how well a few examples segment the rest of a labelled folder."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, validators

from .options import AsJson, Device
from .terminal import progress_bar, show

_Many = Parameter(consume_multiple=True)


def parts(
    *folders: Annotated[Path, Parameter(name="FOLDER", required=True)],
    examples: Annotated[tuple[int, ...], _Many] = (10,),
    method: Annotated[tuple[Literal["combined", "prototype"], ...], _Many] = (
        "combined",
        "prototype",
    ),
    disturb: Annotated[
        tuple[Literal["none", "turned", "scaled", "unwelded", "flipped"], ...], _Many
    ] = ("none",),
    every: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 1,
    steps: int | None = None,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Train without labels, teach the suggested shapes, and score the parts of the rest.

    Args:
        folders: Each holds shapes of one kind, with their labels in .seg files beside them.
        examples: How many shapes are taught. Several numbers give a row each.
        method: prototype is the paper's transfer. By default both are scored.
        disturb: What is done at random to each shape before it is segmented.
        every: Score only every nth shape.
        steps: At most this many steps of training. The combined method needs just one.
    """
    from ..evaluation.parts import score_parts

    for folder in folders:
        with progress_bar() as progress:
            rows = score_parts(
                folder, examples, method, disturb, every, progress, steps=steps, device=device
            )
        for row in rows:
            change = "" if row.disturbance == "none" else f", {row.disturbance}"
            line = (
                f"{folder}, {row.examples} taught, {row.method}{change}: "
                f"accuracy {row.accuracy:.1f}, mIoU {row.miou:.1f}, "
                f"confidence {row.confidence:.1f}, poor fits {row.poor_fits} of {row.shapes}"
            )
            show({"source": str(folder), **asdict(row)}, line, as_json)
