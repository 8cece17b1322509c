"""Writing parts to objects that may share a mesh, or have theirs in another file."""

from collections import defaultdict
from dataclasses import dataclass, replace

import bpy

from ..jobs import some_of
from ..scene import sharing
from ..scene.assets import Asset, Handle
from ..scene.capture import Snapshot
from ..wire.shape import Labels

AGREEMENT = 0.8
"""Instances are never segmented exactly alike. Above this they count as wanting the same."""


@dataclass(frozen=True)
class _Variant:
    asset: Asset
    mesh: bpy.types.Mesh
    labels: Labels


class Claims:
    """Decides, for one batch, which object's labels each mesh gets."""

    def __init__(self, may_copy: bool) -> None:
        self._may_copy = may_copy
        self._variants: dict[int, list[_Variant]] = defaultdict(list)
        self._refused: list[str] = []
        self.unsettled: dict[Asset, None] = {}
        """The shapes to run again once the artist has allowed copies, in order."""

    def admit(self, asset: Asset, objects: list[bpy.types.Object]) -> bool:
        """Whether the shape can be written at all. Call it before writing any of its meshes."""
        linked = [obj for obj in objects if sharing.is_linked(obj)]
        for obj in linked:
            if not sharing.can_own_mesh(obj):
                sharing.require_local(obj)
        if linked and not self._may_copy:
            self._refuse(linked[0], asset)
        return self._may_copy or not linked

    def claim(self, asset: Asset, snapshot: Snapshot, labels: Labels) -> tuple[Snapshot, bool]:
        """The object, which is new if it was made local, and whether to write to its mesh."""
        obj = snapshot.handle.get()
        variants = self._variants[obj.data.session_uid]
        same = next((each for each in variants if _agree(each.labels, labels)), None)
        if variants and not same and not self._may_copy:
            self._refuse(obj, variants[0].asset, asset)
            return snapshot, False
        if same:
            obj = obj.make_local() if obj.library else obj
            if obj.data != same.mesh:
                obj.data = same.mesh
        else:
            if variants or sharing.is_linked(obj):
                obj = sharing.own_mesh(obj)
            variants.append(_Variant(asset, obj.data, labels))
        return replace(snapshot, handle=Handle.of(obj)), same is None

    def question(self) -> str:
        who = some_of(self._refused)
        return f"{who}: a mesh that is shared or linked can't take parts of its own."

    def _refuse(self, obj: bpy.types.Object, *assets: Asset) -> None:
        self._refused.append(obj.name)
        self.unsettled |= dict.fromkeys(assets)


def _agree(first: Labels, second: Labels) -> bool:
    return bool((second.renumbered(first.names) == first.indices).mean() >= AGREEMENT)
