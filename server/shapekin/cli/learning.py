"""Commands that make and change a library."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter, validators

from shapekin_training.distributed import is_leader
from shapekin_training.settings import Preset, Supervision

from ..linear.architecture import Alignment, Basis
from ..wire.errors import InputError
from .inspecting import example_line, info_record
from .options import AsJson, Device, Inputs, LibraryPath
from .terminal import Skipped, counted, note, progress_bar, say, show

if TYPE_CHECKING:
    from ..library import Library
    from ..wire.shape import Shape

_VARIANT = Parameter(group=Group("Variants of the model", sort_key=1))


def train(
    inputs: Inputs,
    /,
    *,
    out: Path,
    prototypes: int | None = None,
    dimensions: int | None = None,
    preset: Preset = "quick",
    matcher: Annotated[bool | None, Parameter(negative="--no-matcher")] = None,
    matcher_preset: Preset | None = None,
    settings: Path | None = None,
    seed: int | None = None,
    resume: bool = False,
    log_dir: Path | None = None,
    device: Device = None,
    as_json: AsJson = False,
    alignment: Annotated[Alignment | None, _VARIANT] = None,
    basis: Annotated[Basis | None, _VARIANT] = None,
    supervision: Annotated[Supervision | None, _VARIANT] = None,
    split_pieces: Annotated[bool | None, _VARIANT] = None,
    orient: Annotated[bool | None, _VARIANT, Parameter(negative="--no-orient")] = None,
) -> None:
    """Learn a library from shapes of one kind, without labels.

    Ctrl+C stops early and keeps a usable library.

    Args:
        out: The library to write. If it exists, its examples are kept.
        prototypes: How many prototypes. By default it follows the number of shapes.
        dimensions: How many sliders each prototype has. By default 5.
        preset: quick takes seconds, thorough minutes; paper is the paper's model and schedule.
        matcher: Also train ShapeMatcher's networks, for match, canonicalize and regions. By
            default the library keeps those that it has; --no-matcher drops them.
        matcher_preset: By default as --preset. On a processor, quick takes a minute or two and
            thorough a quarter of an hour. paper needs a graphics card.
        settings: A TOML file that changes the preset. Options given here win over it.
        seed: Runs with the same seed repeat. By default 0.
        resume: Go on from where an interrupted run with the same arguments stopped.
        log_dir: Write TensorBoard logs to this folder.
        alignment: How a prototype is aligned to a shape.
        basis: How its displacement fields are stored.
        supervision: classes takes each shape's folder as its class; parts reads its labels.
        split_pieces: Learn from each connected piece of a mesh as a shape of its own.
        orient: Search for each shape's orientation, for sets that are not aligned.
    """
    skipped, start = Skipped(), time.monotonic()
    with _reporting_interruption(out), progress_bar() as progress:
        from ..files import find_shape_files
        from ..library import Library

        library = Library.train(
            find_shape_files(inputs),
            out,
            preset=preset,
            settings_file=settings,
            device=device,
            resume=resume,
            log_dir=log_dir,
            progress=progress,
            on_bad_input=skipped.add if is_leader() else lambda error: None,
            prototypes=prototypes,
            dimensions=dimensions,
            seed=seed,
            matcher=matcher,
            matcher_preset=matcher_preset,
            alignment=alignment,
            basis=basis,
            supervision=supervision,
            split_pieces=split_pieces,
            orient=orient,
        )
    if is_leader():
        info, seconds = library.info(), time.monotonic() - start
        shapes = counted(info.members, "shape")
        line = f"{out}: {counted(info.prototypes, 'prototype')} from {shapes} in {seconds:.0f} s"
        line += ", with a trained matcher" if info.matcher else ""
        show({**info_record(out, info), "skipped": skipped.count}, line, as_json)
        skipped.check(f"Learned from {shapes}")


@contextmanager
def _reporting_interruption(out: Path) -> Iterator[None]:
    def written() -> int:
        return out.stat().st_mtime_ns if out.exists() else 0

    before = written()
    try:
        yield
    except KeyboardInterrupt:
        if is_leader() and written():
            state = "is as it was" if written() == before else "holds what was learned so far"
            note(f"{out} {state}. To finish a training that had begun, add --resume.")
        raise


def suggest(
    lib: LibraryPath,
    /,
    *,
    count: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 10,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """List the members that are most worth labelling, best first.

    Args:
        count: How many.
    """
    from ..library import Library

    sources = Library(lib, device).suggest(count)
    for source in sources:
        show({"source": source}, source, as_json)
    if len(sources) < count:
        note(f"The library has only {counted(len(sources), 'member')} left to label.")


def teach(
    lib: LibraryPath,
    files: Annotated[list[Path], Parameter(name="FILE")],
    /,
    *,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Add labelled shapes as examples, or replace them.

    A library that does not exist is made, and segments at once, without training.

    Args:
        files: Shapes or folders. Labels come from a .seg beside each, or from its own groups.
    """
    from ..files import read_labels
    from .batch import take_into

    def take(path: Path, shape: "Shape", library: Callable[[], "Library"]) -> None:
        labels = read_labels(path, shape)
        library().teach(shape, labels)
        record = {"source": shape.source, "parts": labels.names}
        show(record, example_line(str(path), labels.names), as_json)

    taught = take_into(
        lib, device, files, "Teaching", take, lambda n: f"Taught {counted(n, 'example')}"
    )
    note(f"The library's parts are: {', '.join(taught.info().parts)}.")


def forget(lib: LibraryPath, sources: Annotated[list[str], Parameter(name="SOURCE")], /) -> None:
    """Remove examples from a library. Their files stay.

    Args:
        sources: The examples' files, or their names as `shapekin examples` lists them.
    """
    from ..library import Library
    from .batch import among

    library = Library(lib, "cpu")
    taught = {example.source for example in library.info().examples}
    names = among(sources, taught, f"is no example of {lib}. `shapekin examples` lists them.")
    for name in names:
        library.forget(name)
    note(f"Forgot {counted(len(names), 'example')}.")


def starters(name: str | None = None, /, *, out: Path | None = None) -> None:
    """List the ready-made libraries, or make a copy of one to segment with and teach.

    Args:
        name: The starter to copy. The first time, it is built from generated shapes.
        out: The new library. By default its name in lower case, with .shapekin.
    """
    from ..library import Library
    from ..library.starters import NAMES, is_built, starter_path
    from ..service.home import Home
    from ..wire.connection import default_home

    if name is None:
        for each in NAMES:
            say(each)
        return
    name = next((each for each in NAMES if each.lower() == name.lower()), name)
    out, folder = out or Path(f"{name.lower()}.shapekin"), Home(default_home()).starters
    if out.exists():
        raise InputError(f"{out} exists, and stays as it is. Choose another --out.")
    if not is_built(name, folder):
        note(f"Building the starter {name}...")
    Library(starter_path(name, folder), "cpu").copy_to(out)
    say(str(out))
