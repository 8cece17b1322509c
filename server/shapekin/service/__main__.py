"""How the add-on runs the server. People use `shapekin serve`."""

import argparse
import faulthandler
import logging
import os
import sys
from pathlib import Path

from ..threads import keep_blas_serial
from ..wire.connection import ALREADY_RUNNING_EXIT_CODE
from ..wire.errors import ShapekinError


def main() -> int:
    keep_blas_serial()
    from .engine import Engine
    from .home import AlreadyRunning, Home
    from .server import serve

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--parent", type=int, help="stop when this process ends")
    parser.add_argument(
        "--prepare", action="store_true", help="build the starters, compile the kernels, and exit"
    )
    parser.add_argument("--no-starters", dest="starters", action="store_false")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    faulthandler.enable()
    try:
        if arguments.prepare:
            engine = Engine(None, Home(arguments.home).starters)
            engine.warm_up()
            engine.rehearse()
        else:
            serve(home=arguments.home, parent=arguments.parent, starters=arguments.starters)
    except ShapekinError as error:
        print(error, file=sys.stderr, flush=True)
        return ALREADY_RUNNING_EXIT_CODE if isinstance(error, AlreadyRunning) else 1
    return 0


if __name__ == "__main__":
    # Everything is saved by now, and tearing down torch under a busy thread can abort.
    os._exit(main())
