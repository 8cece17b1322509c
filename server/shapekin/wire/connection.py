"""Where a server is and the keys to it, as a file on its machine or as one string to paste."""

import ipaddress
import os
import sys
from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from .errors import InputError, ServerError

CONNECTION_FILE = "connection.txt"
KEY_BYTES = 32
ALREADY_RUNNING_EXIT_CODE = 3
_SCHEME = "shapekin"


def default_home() -> Path:
    """The folder of this user's libraries, keys and server. Every Blender version shares it."""
    if home := os.environ.get("SHAPEKIN_HOME"):
        return Path(home).expanduser().absolute()
    # Not platformdirs: the add-on must find the same folder with no more wheels.
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData/Local") / "shapekin"
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support/shapekin"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "shapekin"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def address_of(host: str, port: int | str) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


@dataclass(frozen=True)
class Connection:
    """All that a client needs. Whoever holds it can use the server."""

    host: str
    port: int
    server_key: bytes = field(repr=False)
    """The server's public key."""
    client_key: bytes = field(repr=False)
    """The secret key of the one client identity that the server admits."""

    @property
    def address(self) -> str:
        return address_of(self.host, self.port)

    @property
    def is_local(self) -> bool:
        return is_loopback(self.host)

    def to_text(self) -> str:
        keys = urlsafe_b64encode(self.server_key + self.client_key).decode().rstrip("=")
        return f"{_SCHEME}://{self.address}/{keys}"

    @classmethod
    def from_text(cls, text: str) -> "Connection":
        fault = InputError(
            "This is not a whole connection string. Paste the line that starts with "
            f"{_SCHEME}:// from the output of `shapekin serve --host ...`."
        )
        try:
            # A terminal may have wrapped the line.
            url = urlsplit("".join(text.split()))
            host, port, keys = url.hostname, url.port, urlsafe_b64decode(url.path[1:] + "==")
        except ValueError:
            raise fault from None
        if url.scheme != _SCHEME or not host or not port or len(keys) != 2 * KEY_BYTES:
            raise fault
        return cls(host, port, keys[:KEY_BYTES], keys[KEY_BYTES:])

    @classmethod
    def find(cls, home: Path | None = None) -> "Connection":
        """The connection that a server on this machine wrote into its folder."""
        path = (home or default_home()) / CONNECTION_FILE
        try:
            return cls.from_text(path.read_text(encoding="utf-8"))
        except (OSError, ValueError) as error:
            raise ServerError(
                f"No server is running from {path.parent}. Start one with `shapekin serve`."
            ) from error
