"""A shape with its parts, as it is before any of our sliders has moved."""

import numpy as np

from ..jobs import Steps
from ..labels import mesh_parts, store
from ..scene.assets import Asset
from ..scene.capture import Capture, capture
from ..wire.shape import UNKNOWN, Labels
from . import keys
from .body import Body, survey


def capture_at_zero(asset: Asset) -> Steps[Capture]:
    """Earlier sliders are muted only within a step, so the artist never sees it."""
    steps = capture(asset)
    while True:
        with keys.muted([handle.get() for handle in asset.objects]):
            try:
                signal = next(steps)
            except StopIteration as stop:
                return stop.value
        yield signal


def read_labels(captured: Capture) -> Steps[Labels]:
    """The part of each element of the shape, with the artist's edits. It may have no parts."""
    names: tuple[str, ...] = ()
    indices = np.full(captured.shape.element_count, UNKNOWN, np.int32)
    for piece in captured.pieces:
        if store.has_parts(piece.handle.get()):
            parts = (yield from mesh_parts.read(piece)).parts
            names = tuple(dict.fromkeys((*names, *parts.names)))
            seen = piece.labels_as_seen(Labels(parts.names, parts.indices).renumbered(names))
            indices[piece.first_element :][: len(seen)] = seen
    return Labels(names, indices)


def read_body(captured: Capture, labels: Labels | None = None) -> Steps[Body]:
    labels = labels or (yield from read_labels(captured))
    main = max(captured.pieces, key=lambda piece: len(piece.base.positions))
    return (yield from survey(captured.shape, labels, main.matrix))
