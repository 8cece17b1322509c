"""Everything that needs torch. It loads in the background, so that the server answers at once."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..wire.errors import LibraryError, ServerError

if TYPE_CHECKING:
    from ..library import Library

log = logging.getLogger(__name__)


class Engine:
    """One thread calls `warm_up`. Other methods wait for as much of it as they need."""

    def __init__(self, device: str | None, starters_folder: Path | None) -> None:
        self.device = device
        self.device_name = ""
        self.ready = False
        self._starters_folder = starters_folder
        self._starter_titles: dict[str, str] = {}
        self._starters: dict[str, Path] = {}
        self._threads = 1
        self._sharing: set[int] = set()
        self._imported = threading.Event()
        self._starters_built = threading.Event()

    def warm_up(self) -> None:
        """Import torch and load the kernels. Missing starters are built once it is ready."""
        try:
            self._import()
            self._gather_starters(build=False)
            self._imported.set()
            self.rehearse()
            self.ready = True
            log.info("Ready on %s.", self.device_name)
            self._gather_starters(build=True)
        finally:
            self._imported.set()
            self._starters_built.set()

    def open(self, path: Path, create: bool = False) -> "Library":
        self._wait(self._imported)
        from ..library import Library

        return Library.create(path, self.device) if create else Library(path, self.device)

    @contextmanager
    def sharing_cores(self) -> Iterator[None]:
        """Requests of a batch run side by side, and do so fastest on a share of the cores each."""
        self._wait(self._imported)
        import torch

        self._sharing.add(threading.get_ident())
        torch.set_num_threads(max(1, self._threads // len(self._sharing)))  # for this thread
        try:
            yield
        finally:
            self._sharing.remove(threading.get_ident())
            torch.set_num_threads(self._threads)

    def starter_names(self) -> list[str]:
        self._wait(self._imported)
        return list(self._starter_titles.values())

    def starters(self, wait_for_all: bool) -> dict[str, Path]:
        self._wait(self._starters_built if wait_for_all else self._imported)
        return self._starters

    def _wait(self, stage: threading.Event) -> None:
        stage.wait()
        if not self.device_name:
            raise ServerError("The server could not load torch. Its log says why.")

    def _import(self) -> None:
        import torch

        from ..library import Library  # noqa: F401
        from ..linear.device import choose_device

        if self._starters_folder:
            from ..library import starters

            # An artist's own "Chairs" must not be taken for ours.
            self._starter_titles = {name: f"{name} (starter)" for name in starters.NAMES}
        self._threads = torch.get_num_threads()
        device = choose_device(self.device)
        on_card = device.type == "cuda"
        self.device_name = torch.cuda.get_device_name(device) if on_card else device.type.upper()

    def _gather_starters(self, build: bool) -> None:
        if not (folder := self._starters_folder):
            return
        from ..library import starters

        for number, (name, title) in enumerate(self._starter_titles.items(), 1):
            if title not in self._starters and (build or starters.is_built(name, folder)):
                if build:  # The add-on's set-up shows these lines as its progress.
                    log.info("Preparing %s (%d of %d)", name, number, len(self._starter_titles))
                self._starters = {**self._starters, title: starters.starter_path(name, folder)}

    def rehearse(self) -> None:
        """Segment once, so that the first real request finds the kernels loaded."""
        from ..generators import generate

        if self._starters:
            with suppress(LibraryError):  # A damaged starter is listed with its reason.
                self.open(next(iter(self._starters.values()))).segment(generate("chair", 0)[0])
