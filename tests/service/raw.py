"""A bare socket, for sending what the real client never would."""

import zmq
from zmq.utils import z85

from shapekin.wire.connection import Connection


def raw_socket(connection: Connection, *, encrypted: bool = True, **options: int) -> zmq.Socket:
    socket = zmq.Context.instance().socket(zmq.DEALER)
    for name, value in {"linger": 0, "rcvtimeo": 120_000, **options}.items():
        setattr(socket, name, value)
    if encrypted:
        socket.curve_serverkey = z85.encode(connection.server_key)
        socket.curve_secretkey = z85.encode(connection.client_key)
        socket.curve_publickey = zmq.curve_public(z85.encode(connection.client_key))
    socket.connect(f"tcp://{connection.address}")
    return socket
