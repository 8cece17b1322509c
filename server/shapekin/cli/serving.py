"""Commands around the server that Blender talks to."""

import logging
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from ..wire.connection import Connection
from .options import Device
from .terminal import note, say


def serve(
    *,
    host: str = "127.0.0.1",
    port: Annotated[int | None, Parameter(validator=validators.Number(gte=1, lte=65535))] = None,
    home: Path | None = None,
    device: Device = None,
) -> None:
    """Run the server for Blender and shapekin.Client, until Ctrl+C.

    Args:
        host: The address to listen on. For any but this machine's own, a connection string is
            printed, to paste into the add-on's preferences.
        port: By default a free one.
        home: The folder of the server's libraries and keys. By default SHAPEKIN_HOME, or else a
            folder among your application data.
    """
    from ..service import server

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("shapekin").setLevel(logging.INFO)
    server.serve(home=home, host=host, port=port, device=device, announce=_announce)


def _announce(connection: Connection) -> None:
    if connection.is_local:
        note("Blender and shapekin.Client on this machine find the server by themselves.")
    else:
        note("Paste this into the add-on's preferences. Whoever has it can use the server:")
        say(connection.to_text())
