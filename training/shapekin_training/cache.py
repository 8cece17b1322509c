"""Files that were read and sampled before, so that training on them again starts at once."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path
from safetensors import SafetensorError
from safetensors.numpy import load, save

from shapekin.files import replacing
from shapekin.wire.version import VERSION

_GREATEST_BYTES = 2 << 30


class SampleCache:
    """Never a reason to fail: what can't be read or written is made again."""

    def __init__(self) -> None:
        home = os.environ.get("SHAPEKIN_HOME")
        self.folder = (Path(home) / "cache" if home else user_cache_path("shapekin")) / "samples"
        self._room = _GREATEST_BYTES

    def entry(self, file: Path, *recipe: object) -> Path | None:
        """Where this file's samples belong, for its present contents and this way of sampling."""
        # A .gltf keeps its geometry in other files, which may change without it.
        if file.suffix.lower() == ".gltf":
            return None
        with suppress(OSError):
            stat = file.stat()
            key = (VERSION, str(file), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, recipe)
            return self.folder / hashlib.sha256(ascii(key).encode()).hexdigest()
        return None

    def read(self, entry: Path) -> dict[str, np.ndarray] | None:
        with suppress(OSError, SafetensorError):
            arrays = load(entry.read_bytes())
            entry.touch()
            return arrays
        return None

    def write(self, entry: Path, arrays: dict[str, np.ndarray]) -> None:
        self._room -= sum(array.nbytes for array in arrays.values())
        if self._room > 0:
            with suppress(OSError), replacing(entry) as temporary:
                self.folder.chmod(0o700)  # it holds copies of the user's meshes
                temporary.write_bytes(save(arrays))

    def prune(self) -> None:
        """Drop the least recently used entries that exceed the size limit."""
        if self._room == _GREATEST_BYTES:
            return
        with suppress(OSError):
            entries = [(entry.stat(), entry) for entry in self.folder.iterdir()]
            kept = 0
            for stat, entry in sorted(entries, key=lambda pair: -pair[0].st_mtime_ns):
                kept += stat.st_size
                if kept > _GREATEST_BYTES:
                    entry.unlink()
