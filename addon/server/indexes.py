"""Where packages come from. A studio's mirror is usually set for pip, whose settings uv ignores."""

import configparser
import os
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

# pip's name for a setting, uv's variable, and how uv wants a list joined.
_SETTINGS = (
    ("index-url", "UV_INDEX_URL", None),
    ("extra-index-url", "UV_EXTRA_INDEX_URL", " "),
    ("find-links", "UV_FIND_LINKS", ","),
    ("constraint", "UV_CONSTRAINT", " "),
    ("cert", "SSL_CERT_FILE", None),
    ("proxy", "HTTPS_PROXY", None),
    ("default-timeout", "UV_HTTP_TIMEOUT", None),
)


def uv_variables(environment: Mapping[str, str], pip_files: list[Path]) -> dict[str, str]:
    """The user's pip settings as uv's variables. What is set for uv itself wins."""
    files = configparser.RawConfigParser()
    for path in pip_files:
        with suppress(configparser.Error, UnicodeError):
            files.read(path)
    variables = {}
    for name, variable, separator in _SETTINGS:
        value = (
            environment.get(f"PIP_{name.upper().replace('-', '_')}")
            or files.get("install", name, fallback="")
            or files.get("global", name, fallback="")
        )
        if name == "find-links":
            # pip passes over a folder that has gone, where uv would stop.
            value = " ".join(each for each in value.split() if "://" in each or Path(each).exists())
        if value and variable not in environment:
            variables[variable] = separator.join(value.split()) if separator else value
    return variables


def pip_files() -> list[Path]:
    """pip's configuration files, the most general first."""
    if named := os.environ.get("PIP_CONFIG_FILE"):
        return [Path(named)]
    home = Path.home()
    if sys.platform == "win32":
        everyones, own = (Path(os.environ.get(name, home)) for name in ("PROGRAMDATA", "APPDATA"))
        return [folder / "pip" / "pip.ini" for folder in (everyones, home, own)]
    own = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    folders = [Path("/etc/xdg/pip"), Path("/etc"), home / ".pip", own / "pip"]
    folders.append(home / "Library/Application Support/pip")
    return [folder / "pip.conf" for folder in folders]


def has_nvidia_card() -> bool:
    return bool(shutil.which("nvidia-smi")) or Path("/proc/driver/nvidia/version").exists()


def torch_choices(environment: Mapping[str, str], platform: str, nvidia: bool) -> list[list[str]]:
    """uv's options for the right build of torch, in the order to try them.

    PyPI's torch has no CUDA on Windows, and gigabytes of it on Linux. PyTorch's own index has both
    builds, and `auto` takes the one that suits the driver. PyPI is for when that index is blocked.
    """
    user_chooses = "UV_TORCH_BACKEND" in environment or "UV_FIND_LINKS" in environment
    if platform == "darwin" or user_chooses:
        return [[]]
    return [["--torch-backend", "auto" if nvidia else "cpu"], []]
