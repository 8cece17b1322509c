"""The listening socket. Traffic is encrypted, and only the holder of the client key gets in."""

import hmac
import logging
import socket as sockets
from contextlib import suppress

import zmq
from zmq.utils import z85

from ..wire.codec import Frame
from ..wire.connection import address_of, is_loopback
from ..wire.errors import ServerError
from ..wire.limits import MAX_FRAME_BYTES, MAX_REQUESTS_PER_CLIENT
from ..wire.link import open_socket
from .home import Identity

log = logging.getLogger(__name__)

_CURVE_OVERHEAD_BYTES = 64
_UNREAD_MESSAGES = 8


def public_key(secret: bytes) -> bytes:
    return z85.decode(zmq.curve_public(z85.encode(secret)))


class Door:
    """Used by one thread, except for `wake`."""

    def __init__(self, identity: Identity) -> None:
        self._client_key = public_key(identity.client_secret)
        self._context = zmq.Context()
        # CurveZMQ alone admits anyone who knows the server's public key. It asks this socket about
        # each client (the ZAP protocol), so this one is bound first and closed last.
        self._guard = self._context.socket(zmq.REP)
        self._guard.bind("inproc://zeromq.zap.01")
        self._socket = socket = open_socket(self._context, zmq.ROUTER)
        socket.curve_server = True
        socket.curve_secretkey = z85.encode(identity.server_secret)
        socket.zap_domain = b"shapekin"
        socket.maxmsgsize = MAX_FRAME_BYTES + _CURVE_OVERHEAD_BYTES
        socket.rcvhwm = _UNREAD_MESSAGES
        # ZeroMQ learns of room in a queue half a queue late.
        socket.sndhwm = 2 * MAX_REQUESTS_PER_CLIENT
        socket.router_mandatory = True
        self._bell, self._bell_pull = sockets.socketpair()
        self._poller = zmq.Poller()
        for source in (self._guard, socket, self._bell):
            self._poller.register(source, zmq.POLLIN)
        for end in (self._bell, self._bell_pull):
            end.setblocking(False)

    def listen(self, host: str, port: int | None, last_port: int | None) -> int:
        """Bind, by default on the port of the last run, and return the port."""
        wanted = port or last_port or "*"
        try:
            interface = host if ":" in host else sockets.gethostbyname(host)
            self._socket.ipv6 = ":" in host
            self._socket.bind(f"tcp://{address_of(interface, wanted)}")
        except (zmq.ZMQError, OSError) as error:
            # Local clients read the port from a file; remote ones have the old one pasted in.
            if last_port and not port and is_loopback(host):
                return self.listen(host, None, None)
            raise ServerError(
                f"The server can't listen on {address_of(host, wanted)}: {error.strerror}. "
                "Choose another --host or --port."
            ) from error
        return int(self._socket.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2])

    def receive(self, timeout: float) -> tuple[bytes, list[Frame]] | None:
        """The next client and its message; None on a timeout or a `wake`. Clients take turns."""
        ready = dict(self._poller.poll(round(timeout * 1000)))
        if self._guard in ready:
            self._check_key()
        if self._bell.fileno() in ready:
            self._bell.recv(4096)
        if self._socket not in ready:
            return None
        client, *frames = self._socket.recv_multipart(copy=False)
        return client.bytes, [frame.buffer for frame in frames]

    def send(self, client: bytes, frames: list[Frame]) -> bool:
        """Never waits. False if the client has gone, or has stopped reading."""
        try:
            self._socket.send_multipart([client, *frames], zmq.NOBLOCK, copy=False)
        except zmq.ZMQError as error:
            if error.errno not in (zmq.EHOSTUNREACH, zmq.EAGAIN):
                raise
            return False
        return True

    def wake(self) -> None:
        with suppress(OSError):  # It is ringing already, or has been closed.
            self._bell_pull.send(b"\0")

    def close(self) -> None:
        self._socket.close()
        self._guard.close(linger=0)
        self._context.term()
        self._bell.close()
        self._bell_pull.close()

    def _check_key(self) -> None:
        version, number, _domain, address, _identity, mechanism, *keys = (
            self._guard.recv_multipart()
        )
        admitted = mechanism == b"CURVE" and hmac.compare_digest(keys[0], self._client_key)
        if not admitted:
            log.warning("Refused a client at %s: it has the wrong key.", address.decode())
        status = [b"200", b"OK"] if admitted else [b"400", b"Unknown key"]
        self._guard.send_multipart([version, number, *status, b"", b""])
