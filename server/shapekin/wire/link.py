"""One authenticated socket to one run of a server, which knows when it has been lost."""

import sys
import time

import zmq
from zmq.utils import z85

from .codec import Frame
from .connection import Connection
from .errors import ServerError

_HEARTBEAT_MS = 5_000
_SILENCE_MS = 30_000
_BREAKS = (
    zmq.EVENT_DISCONNECTED | zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
)


def open_socket(context: zmq.Context, kind: int) -> zmq.Socket:
    """A socket that notices a vanished peer, and never holds up the end of its process."""
    socket = context.socket(kind)
    socket.linger = 0
    socket.heartbeat_ivl = _HEARTBEAT_MS
    socket.heartbeat_timeout = _SILENCE_MS
    return socket


class Link:
    """ZeroMQ reconnects in silence, so a request to a dead server would wait for ever.

    A link watches its socket instead, and is thrown away at the first break.
    """

    def __init__(self, connection: Connection, connect_timeout: float) -> None:
        self._address = connection.address
        self._deadline = time.monotonic() + connect_timeout
        self._established = False
        self._socket = socket = open_socket(zmq.Context.instance(), zmq.DEALER)
        socket.ipv6 = ":" in connection.host
        socket.sndhwm = 0  # The channel limits what is in flight.
        socket.curve_serverkey = z85.encode(connection.server_key)
        socket.curve_secretkey = z85.encode(connection.client_key)
        socket.curve_publickey = zmq.curve_public(z85.encode(connection.client_key))
        self._events = socket.get_monitor_socket(
            zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_CONNECT_RETRIED | _BREAKS
        )
        self._poller = zmq.Poller()
        self._poller.register(socket, zmq.POLLIN)
        self._poller.register(self._events, zmq.POLLIN)
        try:
            socket.connect(f"tcp://{self._address}")
        except zmq.ZMQError as error:
            self.close()
            raise self._unreachable() from error

    def send(self, frames: list[Frame]) -> None:
        # Copying takes milliseconds; pyzmq's zero-copy send would start a Python thread.
        self._socket.send_multipart(frames)

    def receive(self) -> list[Frame] | None:
        """The next message, if there is one. Raises once the link is broken and has none left."""
        if self._socket.poll(0):
            return [frame.buffer for frame in self._socket.recv_multipart(copy=False)]
        self._check_events()
        return None

    def wait(self, seconds: float) -> None:
        """Sleep until there is something to receive, or for this long."""
        self._poller.poll(round(seconds * 1000))

    def close(self) -> None:
        self._socket.disable_monitor()
        self._events.close(linger=0)
        self._socket.close()

    def _check_events(self) -> None:
        while self._events.poll(0):
            # Not zmq.utils.monitor, which imports asyncio. The event's number comes first.
            event = int.from_bytes(self._events.recv_multipart()[0][:2], sys.byteorder)
            if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
                self._established = True
            elif event == zmq.EVENT_CONNECT_RETRIED:
                raise self._unreachable()
            elif self._established:
                raise ServerError(
                    f"The server at {self._address} stopped or was cut off before it answered. "
                    "Check that it is running, then try again."
                )
            else:
                raise ServerError(
                    f"The server at {self._address} did not accept the connection. Check that it "
                    "is running, and copy its connection string again."
                )
        if not self._established and time.monotonic() > self._deadline:
            raise self._unreachable()

    def _unreachable(self) -> ServerError:
        return ServerError(
            f"No server answers at {self._address}. Start it with `shapekin serve`, "
            "or check the address and the firewall."
        )
