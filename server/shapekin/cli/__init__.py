"""The `shapekin` command. Commands import what they need when they run, so help comes at once."""

import io
import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Group, Parameter

from ..wire.errors import ShapekinError
from ..wire.version import VERSION
from . import applying, doctor, inspecting, learning, matching, serving
from .demo import demo
from .evaluate import evaluate
from .terminal import note

FAILED, MISUSED, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141

_COMMANDS = {
    "Learn": (learning.train, learning.suggest, learning.teach, learning.forget, learning.starters),
    "Apply": (applying.segment, applying.reconstruct),
    "Match": (
        matching.match,
        matching.add,
        matching.remove,
        matching.canonicalize,
        matching.regions,
    ),
    "Inspect": (inspecting.info, inspecting.examples, inspecting.report),
    "Run": (serving.serve, doctor.doctor, demo),
}


def build_app() -> App:
    app = App(
        name="shapekin",
        help="Learn prototypes from a collection of shapes, and give every shape its parts.",
        version=VERSION,
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
    )
    groups = {title: Group(title, sort_key=position) for position, title in enumerate(_COMMANDS)}
    for title, commands in _COMMANDS.items():
        for order, command in enumerate(commands):
            app.command(command, group=groups[title], sort_key=order)
    evaluate.group = groups["Inspect"]
    app.command(evaluate)
    app["--help"].group = app["--version"].group = Group("Help", sort_key=len(_COMMANDS))
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    tokens = list(sys.argv[1:] if arguments is None else arguments)
    try:
        command, bound, _ = build_app().parse_args(tokens, print_error=False, exit_on_error=False)
        command(*bound.args, **bound.kwargs)
    except CycloptsError as error:
        topic = " ".join(["shapekin", *(error.command_chain or ())])
        note(f"Error: {' '.join(str(error).split())} See `{topic} --help`.")
        return MISUSED
    except ShapekinError as error:
        note(f"Error: {error}")
        return FAILED
    except BrokenPipeError:
        # The reader has seen enough, as with `| head`. Python must not flush to it on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except OSError as error:
        note(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
        return FAILED
    except KeyboardInterrupt:
        note("Stopped.")
        return INTERRUPTED
    return 0
