"""From files and shapes to training clouds, on several threads and with bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from shapekin.files import find_shape_files, read_labels, read_shape, source_of
from shapekin.files.packed import pack_shape
from shapekin.geometry.sampling import triangle_areas
from shapekin.geometry.welding import piece_numbers
from shapekin.linear.sample import sample_of
from shapekin.wire.errors import InputError
from shapekin.wire.results import Progress
from shapekin.wire.shape import Labels, Shape

from .cache import SampleCache
from .settings import Settings

ShapeLike = Shape | str | Path

_LEAST_PIECE = 1e-3  # of a mesh's area; smaller pieces are debris


class Entrant(NamedTuple):
    source: str
    packed_shape: bytes
    cloud: np.ndarray
    """(N, 3) normalised, in spread order."""
    category: str
    """The folder that its file lies in, under class supervision."""
    labels: Labels | None
    """A part for each point of the cloud, under part supervision."""


def take_in(
    inputs: Iterable[ShapeLike],
    settings: Settings,
    progress: Callable[[Progress], None],
    on_bad_input: Callable[[InputError], None] | None,
) -> Iterator[Entrant]:
    """Every shape of the inputs, in order. Shapes from a generator are never all held at once."""
    shapes = _expand(inputs)
    total = len(shapes) if isinstance(shapes, list) else 0
    cache = SampleCache()
    threads = torch.get_num_threads()
    with ThreadPoolExecutor(threads) as pool:
        futures = (pool.submit(_entrants, shape, settings, cache) for shape in shapes)
        for done, future in enumerate(_read_ahead(futures, 2 * threads), start=1):
            try:
                yield from future.result()
            except InputError as error:
                if on_bad_input is None:
                    raise
                on_bad_input(error)
            progress(Progress("Reading", done, max(total, done)))
    cache.prune()


def _expand(inputs: Iterable[ShapeLike]) -> Iterable[Shape | Path]:
    def lazily() -> Iterator[Shape | Path]:
        seen = set()
        for given in [inputs] if isinstance(inputs, ShapeLike) else inputs:
            if isinstance(given, Shape):
                yield given
                continue
            files = [source_of(file) for file in find_shape_files([given])]
            yield from (file for file in files if file not in seen)
            seen.update(files)

    return lazily() if isinstance(inputs, Iterator) else list(lazily())


def _read_ahead(futures: Iterator[Future], depth: int) -> Iterator[Future]:
    waiting: deque[Future] = deque()
    for future in futures:
        waiting.append(future)
        if len(waiting) > depth:
            yield waiting.popleft()
    yield from waiting


def _entrants(given: Shape | Path, settings: Settings, cache: SampleCache) -> list[Entrant]:
    source = given.source if isinstance(given, Shape) else str(given)
    category = Path(source).parent.name if settings.supervision == "classes" else ""
    if settings.supervision == "parts":
        shape = given if isinstance(given, Shape) else read_shape(given)
        labels = read_labels(source, shape)
        sample = sample_of(shape, settings.points)
        labels = Labels(labels.names, labels.indices[sample.elements])
        return [Entrant(source, pack_shape(shape), sample.cloud, category, labels)]

    entry = None
    if isinstance(given, Path):
        entry = cache.entry(given, settings.points, settings.split_pieces)
    arrays = cache.read(entry) if entry else None
    if arrays is None:
        arrays = _sample(given if isinstance(given, Shape) else read_shape(given), settings)
        if entry:
            cache.write(entry, arrays)
    count = len(arrays["clouds"])
    sources = [f"{source}#{piece + 1}" for piece in range(count)] if count > 1 else [source]
    return [
        Entrant(name, arrays[f"shape.{piece}"].tobytes(), arrays["clouds"][piece], category, None)
        for piece, name in enumerate(sources)
    ]


def _sample(shape: Shape, settings: Settings) -> dict[str, np.ndarray]:
    pieces = _pieces(shape) if settings.split_pieces and not shape.is_cloud else [shape]
    arrays = {f"shape.{n}": np.frombuffer(pack_shape(p), np.uint8) for n, p in enumerate(pieces)}
    return {**arrays, "clouds": np.stack([sample_of(p, settings.points).cloud for p in pieces])}


def _pieces(shape: Shape) -> list[Shape]:
    numbers = piece_numbers(shape)
    areas = np.bincount(numbers, triangle_areas(shape))
    pieces = []
    for number in np.flatnonzero(areas >= min(_LEAST_PIECE * areas.sum(), areas.max())):
        inside = numbers == number
        used, corners = np.unique(shape.triangles[inside].ravel(), return_inverse=True)
        polygons = np.unique(shape.triangle_polygons[inside], return_inverse=True)[1]
        pieces.append(
            Shape(shape.vertices[used], corners.reshape(-1, 3), polygons, source=shape.source)
        )
    return pieces
