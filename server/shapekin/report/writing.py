"""Putting the page's files and a library's contents into one HTML file."""

import base64
import hashlib
import html
import json
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from string import Template

from ..files import replacing
from ..library import Library
from ..wire.results import Progress
from .contents import contents_of

_SCRIPTS = ("elements.js", "painter.js", "views.js", "charts.js", "report.js")


def write_report(
    library: Library, path: str | Path, progress: Callable[[Progress], None] | None = None
) -> None:
    """Write a page with the prototypes in 3D, their sliders and members, and the worst fits."""
    contents = contents_of(library, progress or (lambda _: None))
    script = "\n".join(map(_read, _SCRIPTS))
    page = Template(_read("report.html")).substitute(
        name=html.escape(library.path.stem),
        style=_read("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # Without "<", no name can end the script element that holds the data.
        contents=json.dumps(contents, allow_nan=False, separators=(",", ":")).replace(
            "<", r"\u003c"
        ),
    )
    with replacing(path) as temporary:
        temporary.write_bytes(page.encode(errors="replace"))


def _read(name: str) -> str:
    return (resources.files(__package__) / "page" / name).read_text("utf-8")
