"""Commands that show what a library holds."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from .options import AsJson, Device, LibraryPath
from .terminal import note, progress_bar, show, show_table

if TYPE_CHECKING:
    from ..wire.results import LibraryInfo


def info_record(path: Path, about: "LibraryInfo") -> dict[str, object]:
    return {"source": str(path.resolve()), **asdict(about)}


def example_line(source: str, parts: Sequence[str]) -> str:
    return f"{source}: {', '.join(parts)}"


def info(lib: LibraryPath, /, *, as_json: AsJson = False) -> None:
    """Show what a library holds."""
    from ..library import Library

    about = Library(lib, "cpu").info()
    if as_json:
        show(info_record(lib, about), "", as_json)
        return
    show_table(
        {
            "library": f"{lib} ({lib.stat().st_size / 1e6:.1f} MB, format {about.format_version})",
            "members": about.members,
            "prototypes": about.prototypes or "none: not trained",
            "dimensions": about.dimensions,
            "examples": len(about.examples),
            "parts": ", ".join(about.parts) or "none: not taught",
            "added assets": len(about.assets),
            "matcher": "trained" if about.matcher else "not trained",
        }
    )


def examples(lib: LibraryPath, /, *, as_json: AsJson = False) -> None:
    """List a library's examples and their parts."""
    from ..library import Library

    taught = Library(lib, "cpu").info().examples
    for example in taught:
        show(asdict(example), example_line(example.source, example.parts), as_json)
    if not taught:
        note(f"{lib} has no examples. Add some with `shapekin teach`.")


def report(lib: LibraryPath, /, *, out: Path, device: Device = None) -> None:
    """Write one offline page with the prototypes in 3D, their members and the worst fits.

    Args:
        out: The HTML file to write.
    """
    from ..library import Library
    from ..report import write_report
    from .outputs import Protected

    library = Library(lib, device)
    Protected(library).check(out)
    with progress_bar() as progress:
        write_report(library, out, progress)
    note(f"Wrote {out}.")
