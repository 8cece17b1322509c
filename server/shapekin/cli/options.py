"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

LibraryPath = Annotated[Path, Parameter(name="LIB", help="The library's .shapekin file.")]
Inputs = Annotated[
    list[Path], Parameter(name="INPUT", help="Shape files, or folders to search for them.")
]
OutFolder = Annotated[
    Path, Parameter(help="The folder for the results. Earlier results in it are replaced.")
]
PartsFormat = Annotated[
    Literal["seg", "ply", "glb"],
    Parameter(help="seg has a part name a line, ply has colours and labels, glb an object a part."),
]
Device = Annotated[
    str | None, Parameter(help="cpu, cuda, cuda:1 or mps. By default a CUDA card if there is one.")
]
AsJson = Annotated[
    bool, Parameter(name="--json", help="Print one JSON object a line.", show_default=False)
]
