"""Prototypes, reconstructions and the artist's own meshes, with sliders that are shape keys."""

from . import gallery, own_meshes, panel, posing, reconstruction

CLASSES = tuple(
    each
    for module in (gallery, reconstruction, own_meshes, posing, panel)
    for each in module.CLASSES
)
