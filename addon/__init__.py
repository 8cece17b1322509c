"""Shapekin for Blender. This file only registers."""

from contextlib import ExitStack

import bpy

from . import catalogue, export, job_operator, matching, properties, server, sliders, variations
from .operators import (
    canonicalize,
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
from .scene import whereabouts
from .ui import labelling, main, results

_MODULES = (
    *(properties, job_operator, libraries, learn, canonicalize, suggest, parts, take_labels),
    *(teach, segment, convert, organise, main, labelling, results),
    *(matching, sliders, variations, export),
)
_CLASSES = [each for module in _MODULES for each in module.CLASSES]
_registration = ExitStack()


@bpy.app.handlers.persistent
def _file_opened(_: str) -> None:
    job_operator.clear_outcome()
    whereabouts.note_this_file()


@bpy.app.handlers.persistent
def _file_saved(_: str) -> None:
    whereabouts.note_this_file()


def register() -> None:
    """All or nothing: Blender can't exit cleanly with half an add-on registered."""
    with ExitStack() as undo:
        server.register()
        undo.callback(server.unregister)
        for each in _CLASSES:
            bpy.utils.register_class(each)
            undo.callback(bpy.utils.unregister_class, each)
        properties.attach()
        undo.callback(properties.detach)
        undo.callback(catalogue.reset)
        undo.callback(job_operator.stop_all)
        server.on_ready.append(catalogue.request)
        undo.callback(server.on_ready.remove, catalogue.request)
        bpy.app.handlers.load_post.append(_file_opened)
        undo.callback(bpy.app.handlers.load_post.remove, _file_opened)
        bpy.app.handlers.save_post.append(_file_saved)
        undo.callback(bpy.app.handlers.save_post.remove, _file_saved)
        _registration.push(undo.pop_all())


def unregister() -> None:
    _registration.close()
