"""Meshes that other objects share, or that belong to another file."""

import bpy

from ..wire.errors import InputError


def is_shared(obj: bpy.types.Object) -> bool:
    return obj.data.users - obj.data.use_fake_user > 1


def is_linked(obj: bpy.types.Object) -> bool:
    """Whether changes to its mesh would be lost when the file is saved."""
    return bool(obj.library or obj.data.library or obj.data.override_library)


def linked(obj: bpy.types.Object) -> InputError:
    return InputError(
        f'"{obj.name}" is linked from another file. Use Object > Relations > Make Local first.'
    )


def require_local(obj: bpy.types.Object) -> None:
    if is_linked(obj):
        raise linked(obj)


def can_own_mesh(obj: bpy.types.Object) -> bool:
    """False for an object that only a linked collection holds, or an override."""
    in_local_collection = any(home.library is None for home in obj.users_collection)
    return obj.override_library is None and (obj.library is None or in_local_collection)


def own_mesh(obj: bpy.types.Object) -> bpy.types.Object:
    """Give the object a local mesh of its own. Only with the artist's consent.

    Returns the object, which is a new one if it was linked and its file still needs it.
    """
    if not can_own_mesh(obj):
        require_local(obj)
    if obj.library:
        obj = obj.make_local()
    if is_linked(obj) or is_shared(obj):
        obj.data = obj.data.copy()
    return obj
