"""One result file for each input: the loop behind `segment` and `reconstruct`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from shapekin_training.distributed import share_of

from ..files import find_shape_files, read_shape
from ..library import Library
from ..wire.errors import InputError
from ..wire.results import Progress
from ..wire.shape import Shape
from .outputs import Protected, output_names
from .terminal import Skipped, counted, note, progress_bar, show


class Outcome(NamedTuple):
    fields: dict[str, object]
    """For --json."""
    summary: str
    poor_fit: bool


def run_batch(
    library: Library,
    inputs: Sequence[Path],
    out: Path,
    suffix: str,
    stage: str,
    process: Callable[[Shape, Path], Outcome],
    as_json: bool,
) -> None:
    """`process` writes a shape's result to the path that it is given."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    paths = find_shape_files(inputs, ignored=out)
    protected, skipped = Protected(library, paths), Skipped()
    # Every torchrun rank names all outputs, so that they agree.
    jobs = share_of(list(zip(paths, output_names(paths, suffix), strict=True)))
    poor_fits = 0
    with progress_bar() as progress:
        for done, (path, name) in enumerate(jobs):
            progress(Progress(stage, done, len(jobs)))
            output = out / name
            try:
                protected.check(output)
                shape = read_shape(path)
                outcome = process(shape, output)
            except InputError as error:
                skipped.add(error)
                continue
            poor_fits += outcome.poor_fit
            record = {"source": shape.source, "output": str(output.absolute()), **outcome.fields}
            flag = ", POOR FIT" if outcome.poor_fit else ""
            line = f"{path} -> {output}: {outcome.summary}{flag}"
            show({**record, "poor_fit": outcome.poor_fit}, line, as_json)
    if poor_fits:
        note(f"The library has nothing like {poor_fits:,} of the shapes. Check the poor fits.")
    summary = f"Wrote {counted(len(jobs) - skipped.count, 'file')} to {out}"
    skipped.check(summary)
    note(f"{summary}.")
