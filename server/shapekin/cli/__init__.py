"""The `shapekin` command. Commands import what they need when they run, so help comes at once."""

import errno
import io
import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Group, Parameter

from ..threads import keep_blas_serial
from ..wire.errors import OUT_OF_MEMORY, ShapekinError, is_out_of_memory
from ..wire.version import VERSION
from . import applying, doctor, inspecting, learning, matching, serving
from .demo import demo
from .evaluate import evaluate
from .terminal import end_process, note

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
    """Run one command, and return its exit status. The process's own command also ends it."""
    if arguments is None:
        keep_blas_serial()
        end_process(main(sys.argv[1:]))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    tokens = list(arguments)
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
        note(f"Error: {_worded(error)}")
        return FAILED
    except KeyboardInterrupt:
        note("Stopped.")
        return INTERRUPTED
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        note(f"Error: {OUT_OF_MEMORY}")
        return FAILED
    return 0


def _worded(error: OSError) -> str:
    is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
    # Only the files that training spools to have no name.
    place = error.filename or ("the temporary folder (TMPDIR)" if is_full else None)
    remedy = " Free some space, and try again." if is_full else ""
    return f"{place}: {error.strerror}.{remedy}" if place else str(error)
