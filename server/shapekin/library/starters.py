"""Libraries that work with no training, built on the user's machine from generated shapes.

The files are a cache. Whoever teaches or retrains a starter works on a copy of it.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..generators import generate
from ..generators.remeshing import remesh
from ..wire.errors import LibraryError
from ..wire.shape import Labels, Shape
from ..wire.version import VERSION
from .library import Library


class _Recipe(NamedTuple):
    generators: tuple[str, ...]
    """They take turns."""
    examples: int


_RECIPES = {
    "Chairs": _Recipe(("chair", "seating"), 48),
    "Tables": _Recipe(("table",), 40),
    "Mugs": _Recipe(("mug",), 24),
    "Airplanes": _Recipe(("airplane",), 20),
}
NAMES = tuple(_RECIPES)

MEMBERS = 80
PROTOTYPES = 6
STEPS = 200


def is_built(name: str, folder: Path) -> bool:
    return _place(name, folder).exists()


def starter_path(name: str, folder: Path) -> Path:
    """The starter's file in `folder`, which is built first if it is missing."""
    if not is_built(name, folder):
        with tempfile.TemporaryDirectory() as scratch:
            _build(name, Path(scratch) / "starter.shapekin").copy_to(_place(name, folder))
    return _place(name, folder)


def _place(name: str, folder: Path) -> Path:
    if name not in NAMES:
        raise LibraryError(f"There is no starter {name!r}. Choose from {', '.join(NAMES)}.")
    return folder / VERSION / f"{name}.shapekin"


def _build(name: str, path: Path) -> Library:
    kinds, count = _RECIPES[name]
    made = [generate(kinds[seed % len(kinds)], seed) for seed in range(MEMBERS)]
    # On the CPU every machine gets the same library, and no GPU kernel has to be compiled.
    shapes = [shape for shape, _ in made]
    library = Library.train(shapes, path, device="cpu", prototypes=PROTOTYPES, steps=STEPS)
    for shape, labels in _examples(made[:count], len(kinds)):
        library.teach(shape, labels)
    return library


def _examples(made: list[tuple[Shape, Labels]], kinds: int) -> Iterator[tuple[Shape, Labels]]:
    """Real meshes are as often one smooth skin as a heap of solids, and have Y up as often as Z."""
    for number, (shape, labels) in enumerate(made):
        if number // kinds % 2:
            shape, labels = remesh(shape, labels)
        if number // kinds % 4 > 1:
            shape = replace(shape, vertices=shape.vertices[:, [0, 2, 1]] * (1, 1, -1))
        yield shape, labels
