"""Library names are the user's own text. Here they become file names that every system accepts."""

import re
import unicodedata
from pathlib import Path
from urllib.parse import unquote

from ..wire.errors import InputError
from ..wire.limits import MAX_NAME_BYTES

SUFFIX = ".shapekin"

# Separators, what Windows forbids, a hiding dot, and the first letter of a Windows device name.
_UNSAFE = re.compile(
    r'[%<>:"/\\|?*]|^\.|^(?=(con|prn|aux|nul|com[\d¹²³]|lpt[\d¹²³]|conin\$|conout\$) *(\.|$)).',
    re.IGNORECASE,
)


def file_name(name: str) -> str:
    """The name with unsafe characters percent-encoded, so that the folder stays readable."""
    name = _tidy(name)
    if not name or any(unicodedata.category(letter) in ("Cc", "Cs", "Cn") for letter in name):
        raise InputError("A library needs a name, in printable text on one line.")
    stem = _UNSAFE.sub(lambda unsafe: f"%{ord(unsafe[0]):02X}", name)
    if len(stem.encode()) > MAX_NAME_BYTES:
        raise InputError(f"The library name that starts {name[:30]!r} is too long. Shorten it.")
    return stem + SUFFIX


def name_of(path: Path) -> str:
    return _tidy(unquote(path.stem))


def key_of(name: str) -> str:
    """Equal for names that Windows or macOS would take for one file, so all systems agree."""
    return _tidy(name).casefold()


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip()
