"""The loops over a command's inputs: a result file for each, or each into the library."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shapekin_training.distributed import share_of

from ..files import find_shape_files, read_shape, spelled_as, write_glb, write_ply, write_seg
from ..library import Library
from ..library.database import is_vacant
from ..wire.errors import InputError
from ..wire.results import Progress, Segmentation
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
    prepare: Callable[[Callable[[Progress], None]], None] = lambda progress: None,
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
        prepare(progress)
        for done, (path, name) in enumerate(jobs):
            progress(Progress(stage, done, len(jobs)))
            output = out / name
            with skipped.on_bad_input(), protected.writing(output):
                shape = read_shape(path)
                outcome = process(shape, output)
                poor_fits += outcome.poor_fit
                record = {"source": shape.source, "output": str(output.absolute())}
                flag = ", POOR FIT" if outcome.poor_fit else ""
                line = f"{path} -> {output}: {outcome.summary}{flag}"
                show({**record, **outcome.fields, "poor_fit": outcome.poor_fit}, line, as_json)
    if poor_fits:
        note(f"The library has nothing like {poor_fits:,} of the shapes. Check the poor fits.")
    summary = f"Wrote {counted(len(jobs) - skipped.count, 'file')} to {out}"
    skipped.check(summary)
    note(f"{summary}.")


def write_parts(output: Path, shape: Shape, result: Segmentation) -> Outcome:
    """In the format that the output's suffix names."""
    labels = result.labels
    if output.suffix == ".seg":
        write_seg(output, labels)
    else:
        (write_ply if output.suffix == ".ply" else write_glb)(output, shape, labels)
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


def take_into(
    lib: Path,
    device: str | None,
    inputs: Sequence[Path],
    stage: str,
    take: Callable[[Path, Shape, Callable[[], Library]], None],
    summary: Callable[[int], str],
) -> Library:
    """A new library is made only once `take` asks for it. `summary` words the number taken."""
    paths, skipped = find_shape_files(inputs), Skipped()
    opened = [] if is_vacant(lib) else [Library(lib, device)]

    def library() -> Library:
        if not opened:
            opened.append(Library.create(lib, device))
            note(f"Made the new library {lib}.")
        return opened[0]

    with progress_bar() as progress:
        for number, path in enumerate(paths):
            progress(Progress(stage, number, len(paths)))
            with skipped.on_bad_input():
                take(path, read_shape(path), library)
    done = summary(len(paths) - skipped.count)
    skipped.check(done)
    note(f"{done}.")
    return library()


def among(given: Sequence[str], sources: Collection[str], refusal: str) -> list[str]:
    """The sources that are meant. All are checked first, so that a slip changes nothing."""
    names = list(dict.fromkeys(spelled_as(name, sources) for name in given))
    for name in names:
        if name not in sources:
            raise InputError(f"{name} {refusal}")
    return names
