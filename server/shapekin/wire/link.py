"""One authenticated socket to one run of a server, which knows when it has been lost."""

import sys
import time

import zmq
from zmq.utils import z85

from .codec import Frame
from .connection import Connection
from .errors import ServerError

_QUIET_SECONDS = 5
_LOST_SECONDS = 60
_NEVER_MS = 1 << 29
_BREAKS = (
    zmq.EVENT_DISCONNECTED | zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
)


def open_socket(context: zmq.Context, kind: int) -> zmq.Socket:
    """A socket that notices a vanished peer, and never holds up the end of its process.

    TCP does the noticing. ZeroMQ's own heartbeats can abort the process while a receive queue is
    full (https://github.com/zeromq/libzmq/issues/3937).
    """
    socket = context.socket(kind)
    socket.linger = 0
    socket.tcp_keepalive = 1
    socket.tcp_keepalive_idle = socket.tcp_keepalive_intvl = 10  # seconds
    socket.tcp_keepalive_cnt = 5
    socket.tcp_maxrt = socket.handshake_ivl = 60_000  # milliseconds
    return socket


class Link:
    """ZeroMQ reconnects in silence, so a request to a dead server would wait for ever.

    A link watches its socket instead, and is thrown away at the first break.
    """

    def __init__(self, connection: Connection, connect_timeout: float) -> None:
        self._connection, self._address = connection, connection.address
        self._heard = time.monotonic()
        self._probe: Link | None = None
        self._deadline = time.monotonic() + connect_timeout
        self._established = False
        self._socket = socket = open_socket(zmq.Context.instance(), zmq.DEALER)
        socket.ipv6 = ":" in connection.host
        socket.sndhwm = 0  # The channel limits what is in flight.
        # Retries would fill the queue of events of an idle link, and that blocks ZeroMQ for good.
        # With none at all, a refused connection would not be reported.
        socket.reconnect_ivl = _NEVER_MS
        socket.curve_serverkey = z85.encode(connection.server_key)
        socket.curve_secretkey = z85.encode(connection.client_key)
        socket.curve_publickey = zmq.curve_public(z85.encode(connection.client_key))
        self._events = socket.get_monitor_socket(
            zmq.EVENT_CONNECTED
            | zmq.EVENT_HANDSHAKE_SUCCEEDED
            | zmq.EVENT_CONNECT_RETRIED
            | _BREAKS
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
            self._note_life()
            return [frame.buffer for frame in self._socket.recv_multipart(copy=False)]
        self._check_events()
        return None

    def check_alive(self) -> None:
        """While replies are due, make sure that a silent server is busy and not frozen.

        It must shake hands on a second socket, where no large message is in the way.
        """
        if not self._probe:
            if self._established and time.monotonic() - self._heard > _QUIET_SECONDS:
                self._probe = Link(self._connection, _LOST_SECONDS)
            return
        try:
            self._probe._check_events()
        except ServerError as error:
            raise self._lost() from error
        if self._probe._established:
            self._note_life()

    def wait(self, seconds: float) -> None:
        """Sleep until there is something to receive, or for this long."""
        self._poller.poll(round(seconds * 1000))

    def close(self) -> None:
        if self._probe:
            self._probe.close()
        self._socket.disable_monitor()
        self._events.close(linger=0)
        self._socket.close()

    def _note_life(self) -> None:
        if self._probe:
            self._probe.close()
        self._probe, self._heard = None, time.monotonic()

    def _check_events(self) -> None:
        while self._events.poll(0):
            # Not zmq.utils.monitor, which imports asyncio. The event's number comes first.
            event = int.from_bytes(self._events.recv_multipart()[0][:2], sys.byteorder)
            if event == zmq.EVENT_CONNECTED:
                # A server is there. While it loads torch, it may be slow to shake hands.
                self._deadline = max(self._deadline, time.monotonic() + _LOST_SECONDS)
            elif event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
                self._established = True
            elif event == zmq.EVENT_CONNECT_RETRIED:
                raise self._unreachable()
            elif self._established:
                raise self._lost()
            else:
                raise ServerError(
                    f"The server at {self._address} did not accept the connection. Check that it "
                    "is running, and copy its connection string again."
                )
        if not self._established and time.monotonic() > self._deadline:
            raise self._unreachable()

    def _lost(self) -> ServerError:
        return ServerError(
            f"The server at {self._address} stopped or was cut off before it answered. "
            "Check that it is running, then try again."
        )

    def _unreachable(self) -> ServerError:
        return ServerError(
            f"No server answers at {self._address}. Start it with `shapekin serve`, "
            "or check the address and the firewall."
        )
