"""Copies of whole shapes."""

from collections.abc import Iterable

import bpy

from . import assets, sources, verdicts
from .assets import GENERATED, Asset

Copies = dict[bpy.types.Object, bpy.types.Object]


def members_of(asset: Asset) -> list[bpy.types.Object]:
    """The shape's meshes, with the empties, lights and cutters of its hierarchy."""
    if asset.grouping != "HIERARCHY":
        return assets.objects_of([asset])
    root = asset.anchor.get()
    return [obj for obj in (root, *root.children_recursive) if GENERATED not in obj]


def copy_objects(
    members: list[bpy.types.Object], name: str, home: bpy.types.Collection
) -> tuple[bpy.types.Object, Copies]:
    """The root of the copy, and each object's copy. They stand in place and still share meshes."""
    copies = {obj: obj.copy() for obj in members}
    tops = [obj for obj in members if obj.parent not in copies]
    root = copies[tops[0]]
    if tops[1:]:
        root = bpy.data.objects.new(name, None)
        root.location = tops[0].matrix_world.translation
        home.objects.link(root)
    root.name = name
    for obj, copy in copies.items():
        home.objects.link(copy)
        sources.forget(copy)
        copy.pop(verdicts.KEY, None)
        if obj in tops:
            _unparent(obj, copy, root)
        else:
            inverse = copy.matrix_parent_inverse.copy()
            copy.parent, copy.matrix_parent_inverse = copies[obj.parent], inverse
        _retarget((*copy.modifiers, *copy.constraints), copies)
    return root, copies


def hide_helpers(copies: Copies, asset: Asset) -> None:
    """Hide the copies of cutters and the like, where the originals are hidden."""
    meshes = set(assets.objects_of([asset]))
    for obj, copy in copies.items():
        if obj.type == "MESH" and obj not in meshes and not obj.visible_get():
            copy.hide_set(True)


def _unparent(obj: bpy.types.Object, copy: bpy.types.Object, root: bpy.types.Object) -> None:
    # Keyframes of its place would take the copy back to the original.
    copy.animation_data_clear()
    if copy == root:
        copy.parent = None
        copy.matrix_parent_inverse.identity()
        copy.matrix_world = obj.matrix_world
    else:
        inherited = obj.matrix_world @ obj.matrix_basis.inverted_safe()
        copy.parent, copy.parent_type = root, "OBJECT"
        copy.matrix_parent_inverse = root.matrix_basis.inverted() @ inherited


def _retarget(users: Iterable[bpy.types.bpy_struct], copies: Copies) -> None:
    for user in users:
        for each in user.bl_rna.properties:
            if each.type == "POINTER" and not each.is_readonly:
                target = getattr(user, each.identifier)
                if isinstance(target, bpy.types.Object) and target in copies:
                    setattr(user, each.identifier, copies[target])
