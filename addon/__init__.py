"""Shapekin for Blender. This file only registers."""

import bpy

from . import catalogue, job_operator, properties, server, sliders
from .operators import (
    convert,
    learn,
    libraries,
    organise,
    parts,
    segment,
    suggest,
    take_labels,
    teach,
)
from .ui import labelling, main, results

_OPERATORS = (libraries, learn, suggest, parts, take_labels, teach, segment, convert, organise)
_MODULES = (properties, job_operator, *_OPERATORS, main, labelling, results, sliders)
_CLASSES = [each for module in _MODULES for each in module.CLASSES]


@bpy.app.handlers.persistent
def _file_opened(_: str) -> None:
    job_operator.clear_outcome()


def register() -> None:
    server.register()
    for each in _CLASSES:
        bpy.utils.register_class(each)
    properties.attach()
    server.on_ready.append(catalogue.request)
    bpy.app.handlers.load_post.append(_file_opened)


def unregister() -> None:
    bpy.app.handlers.load_post.remove(_file_opened)
    server.on_ready.remove(catalogue.request)
    job_operator.stop_all()
    catalogue.reset()
    properties.detach()
    for each in reversed(_CLASSES):
        bpy.utils.unregister_class(each)
    server.unregister()
