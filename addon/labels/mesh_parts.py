"""Reading a mesh's parts with the artist's edits, and writing new ones around those edits."""

from collections.abc import Collection
from dataclasses import dataclass

import bpy
import numpy as np

from ..jobs import Steps
from ..scene import verdicts
from ..scene.arrays import read_or_zeros
from ..scene.capture import Snapshot
from ..wire.shape import UNKNOWN, Labels
from . import groups, preview, store, weights
from .store import Parts


@dataclass(frozen=True, eq=False)
class State:
    """What a mesh holds now."""

    parts: Parts
    """With edits to the vertex groups followed."""
    weights: np.ndarray
    """(L, V)."""
    written: np.ndarray
    """(V,) the strongest part when we last wrote."""
    edited: np.ndarray
    """(V,) whether the artist has changed the vertex's weights since."""


@dataclass(frozen=True, eq=False)
class Prediction:
    """A library's answer for one base mesh."""

    labels: Labels
    weights: np.ndarray
    """(L, V), in the order of the labels' names."""
    straddling: np.ndarray
    """(P,) bool."""


def read(snapshot: Snapshot, known_parts: Collection[str] | None = None) -> Steps[State]:
    """With `known_parts`, a group made since counts if it has such a name or replaces ours."""
    yield None
    obj = snapshot.handle.get()
    with snapshot.mesh() as mesh:
        parts = store.read(mesh, store.names(obj.data))
        written = read_or_zeros(mesh, groups.WRITTEN_PART, "INT", "POINT") - 1
        sums = read_or_zeros(mesh, groups.WRITTEN_SUM, "FLOAT", "POINT")
    ours = groups.our_groups(obj, len(parts.names))
    lost = np.array([*(not name for name in ours), False]).take(written, mode="wrap")
    old = {*ours, *obj.data.get(groups.OTHER_GROUPS, ())}
    adopting = known_parts is not None and store.has_parts(obj)
    made = [group.name for group in obj.vertex_groups if adopting and group.name not in old]
    found = yield from groups.read_weights(snapshot, ours + made)
    held = found[: len(ours)]

    # Deleting a whole group says nothing about the labels of its polygons.
    edited = (abs(groups.checksums(held) - sums) > 1e-4) & ~(lost & ~held.any(axis=0))
    for name, row in zip(made, found[len(ours) :], strict=True):
        members = row > 0
        vacated = ~held[:, members].any(axis=0) & (written[members] != UNKNOWN)
        if name in (known_parts or ()) or 2 * vacated.sum() > len(vacated):
            parts = parts.with_names((name,))
            held = _grown(held, len(parts.names))
            part = parts.names.index(name)
            held[part] = np.maximum(held[part], row)
            edited |= members
    if edited.any() and parts.names:
        edits = weights.follow_edits(snapshot.base, parts.indices, held, written, edited)
        indices, near = yield from edits
        parts = Parts(parts.names, indices, (parts.pinned | near) & (indices != UNKNOWN))
    return State(parts, held, written, edited)


def write_prediction(
    snapshot: Snapshot, prediction: Prediction, soft: bool, keep_manual: bool
) -> Steps[int]:
    """Replace our earlier results. What the artist assigned or painted stays, if asked.

    Returns how many of the other polygons lie across two parts.
    """
    state = yield from read(snapshot)
    old = state.parts.with_names(prediction.labels.names)
    predicted = prediction.labels.renumbered(old.names)
    pinned = old.pinned & keep_manual
    parts = Parts(old.names, np.where(pinned, old.indices, predicted), pinned)
    new = np.zeros((len(parts.names), len(state.edited)), np.float32)
    new[[parts.names.index(name) for name in prediction.labels.names]] = prediction.weights
    new[~parts.used()] = 0
    yield None
    # The library's weights don't hold where the artist overruled it, or its part is not here.
    redo = snapshot.base.vertices_of(parts.indices != predicted) | ~new.any(axis=0)
    if redo.any():
        around = yield from weights.from_labels(snapshot.base, parts.indices, len(parts.names))
        new = np.where(redo, around, new)
    new = weights.quantise(new) if soft else weights.harden(new, parts.used())
    kept = state.edited & state.weights.any(axis=0) & keep_manual
    yield from _write(snapshot, state, parts, new, kept)
    straddling = prediction.straddling & ~pinned
    store.write_flags(snapshot.handle.get().data, store.STRADDLING, straddling)
    return int(straddling.sum())


def write_labels(snapshot: Snapshot, labels: Labels, where: np.ndarray) -> Steps[None]:
    """Give the elements of the (P,) mask `where` the artist's labels, which may be unknown."""
    state = yield from read(snapshot)
    old = state.parts.with_names(labels.names)
    indices = np.where(where, labels.renumbered(old.names), old.indices)
    parts = Parts(old.names, indices, (old.pinned | where) & (indices != UNKNOWN))
    around = yield from weights.from_labels(snapshot.base, indices, len(parts.names))
    redo = snapshot.base.vertices_of(where) | ~state.weights.any(axis=0)
    new = np.where(redo, weights.harden(around, parts.used()), _grown(state.weights, len(around)))
    yield from _write(snapshot, state, parts, new, state.edited & ~redo)


def rename(obj: bpy.types.Object, old: str, new: str) -> None:
    names = store.names(obj.data)
    if old in names and new not in names:
        obj.data[store.NAMES] = [new if name == old else name for name in names]
        groups.rename(obj, names.index(old), new)


def merge(snapshot: Snapshot, old: str, new: str) -> Steps[None]:
    """The part `old` becomes a piece of `new`, whether the mesh has that already or not."""
    state = yield from read(snapshot)
    parts = state.parts.with_names((new,))
    giver, taker = parts.names.index(old), parts.names.index(new)
    merged = _grown(state.weights, len(parts.names))
    merged[taker], merged[giver] = np.minimum(merged[taker] + merged[giver], 1), 0
    indices = np.where(parts.indices == giver, taker, parts.indices)
    moved = state.weights[giver] > 0
    yield from _write(
        snapshot, state, Parts(parts.names, indices, parts.pinned), merged, state.edited & ~moved
    )


def names_in_use(obj: bpy.types.Object | None) -> list[str]:
    """The parts that had elements when we last wrote. Quick enough for drawing a panel."""
    if obj is None or not store.has_parts(obj):
        return []
    written = zip(store.names(obj.data), obj.data.get(groups.GROUPS, ()), strict=False)
    return [name for name, group in written if group]


def clear(obj: bpy.types.Object) -> None:
    groups.clear(obj)
    preview.clear(obj.data)
    store.clear(obj.data)
    obj.pop(verdicts.KEY, None)
    obj.data.update()


def _grown(rows: np.ndarray, count: int) -> np.ndarray:
    return np.pad(rows, ((0, count - len(rows)), (0, 0)))


def _write(
    snapshot: Snapshot, state: State, parts: Parts, new: np.ndarray, kept: np.ndarray
) -> Steps[None]:
    yield None
    old = _grown(state.weights, len(new))
    if kept.any():
        new = np.where(kept, old, new)
    # The artist's input is held back while a job writes, so the object can be kept across steps.
    obj = snapshot.current()
    store.write(obj.data, parts)
    yield from groups.write(obj, parts.names, old, new, parts.used())
    groups.record(obj.data, new, kept, state.written)
    yield None
    preview.paint(obj.data, snapshot.base, parts)
    obj.data.update()
