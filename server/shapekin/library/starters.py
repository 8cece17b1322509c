"""Libraries that work with no training, built on the user's machine from generated shapes.

The files are a cache. Whoever teaches or retrains a starter works on a copy of it.
"""

import tempfile
from pathlib import Path

from ..generators import generate
from ..generators.remeshing import remesh
from ..wire.errors import LibraryError
from ..wire.version import VERSION
from .library import Library

KINDS = {"Chairs": "chair", "Tables": "table", "Mugs": "mug", "Airplanes": "airplane"}
NAMES = tuple(KINDS)

MEMBERS = 120
PROTOTYPES = 6
STEPS = 300
EXAMPLES = 16


def is_built(name: str, folder: Path) -> bool:
    return _place(name, folder).exists()


def starter_path(name: str, folder: Path) -> Path:
    """The starter's file in `folder`, which is built first if it is missing."""
    if not is_built(name, folder):
        with tempfile.TemporaryDirectory() as scratch:
            _build(KINDS[name], Path(scratch) / "starter.shapekin").copy_to(_place(name, folder))
    return _place(name, folder)


def _place(name: str, folder: Path) -> Path:
    if name not in KINDS:
        raise LibraryError(f"There is no starter {name!r}. Choose from {', '.join(NAMES)}.")
    return folder / VERSION / f"{name}.shapekin"


def _build(kind: str, path: Path) -> Library:
    made = [generate(kind, seed) for seed in range(MEMBERS)]
    # On the CPU every machine gets the same library, and no GPU kernel has to be compiled.
    library = Library.train(
        [shape for shape, _ in made], path, device="cpu", prototypes=PROTOTYPES, steps=STEPS
    )
    by_source = {shape.source: (shape, labels) for shape, labels in made}
    for number, source in enumerate(library.suggest(EXAMPLES)):
        # Real meshes are as often one smooth skin as a heap of solids.
        library.teach(*(remesh(*by_source[source]) if number % 2 else by_source[source]))
    return library
