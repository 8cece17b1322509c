"""The Python client: Library's methods, run on a server, with the library's name first."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from . import messages, transfers
from .channel import Channel, Pending
from .errors import ServerError, ShapekinError
from .matches import Matches, MatchOptions
from .messages import JobStatus, LibraryEntry, Method, Segmented, ServerStatus, Setting
from .results import (
    Canonical,
    LibraryInfo,
    Member,
    Progress,
    Prototype,
    Reconstruction,
    Segmentation,
    Sliders,
)
from .shape import Labels, Shape

_UPLOADS_IN_FLIGHT = 8
_JOB_POLL_SECONDS = 0.1


class Client(Channel):
    """Each method waits for its answer. `submit` sends the same requests without waiting.

    >>> with Client() as client:
    ...     parts = client.segment("Chairs", shapekin.read_shape("stool.obj")).labels
    """

    def status(self) -> ServerStatus:
        return self.submit(messages.GetStatus()).result()

    def libraries(self) -> list[LibraryEntry]:
        return self.submit(messages.ListLibraries()).result()

    def rename(self, library: str, new_name: str) -> None:
        self.submit(messages.RenameLibrary(library, new_name)).result()

    def delete(self, library: str) -> None:
        self.submit(messages.DeleteLibrary(library)).result()

    def import_library(self, library: str, path: str | Path) -> None:
        self.submit(transfers.upload_library(library, path)).result()

    def export_library(self, library: str, path: str | Path) -> None:
        self.submit(transfers.download_library(library, path)).result()

    def info(self, library: str) -> LibraryInfo:
        return self.submit(messages.GetInfo(library)).result()

    def suggest(self, library: str, count: int) -> list[str]:
        return self.submit(messages.Suggest(library, count)).result()

    def teach(self, library: str, shape: Shape, labels: Labels) -> None:
        self.submit(messages.Teach(library, shape, labels)).result()

    def teach_prototype(self, library: str, index: int, labels: Labels) -> None:
        self.submit(messages.TeachPrototype(library, index, labels)).result()

    def forget(self, library: str, source: str) -> None:
        self.submit(messages.Forget(library, source)).result()

    def segment(self, library: str, shape: Shape, method: Method = "combined") -> Segmentation:
        return self.submit(messages.Segment(library, shape, method)).result().segmentation

    def segment_any(self, shape: Shape, method: Method = "combined") -> Segmented:
        """Segment with whichever library fits the shape best, starters included."""
        return self.submit(messages.Segment(None, shape, method)).result()

    def reconstruct(self, library: str, shape: Shape, refine: bool = True) -> Reconstruction:
        return self.submit(messages.Reconstruct(library, shape, refine)).result()

    def sliders(self, library: str, shape: Shape) -> Sliders:
        return self.submit(messages.GetSliders(library, shape)).result()

    def prototypes(self, library: str) -> list[Prototype]:
        return self.submit(messages.GetPrototypes(library)).result()

    def members(self, library: str) -> list[Member]:
        return self.submit(messages.GetMembers(library)).result()

    def member_shape(self, library: str, source: str) -> Shape:
        return self.submit(messages.GetMemberShape(library, source)).result()

    def match(self, library: str, scan: Shape, options: MatchOptions | None = None) -> Matches:
        return self.submit(messages.MatchScan(library, scan, options or MatchOptions())).result()

    def canonicalize(self, library: str, shape: Shape) -> Canonical:
        return self.submit(messages.Canonicalize(library, shape)).result()

    def regions(self, library: str, shape: Shape) -> Segmentation:
        return self.submit(messages.GetRegions(library, shape)).result()

    def add_asset(self, library: str, shape: Shape) -> None:
        self.submit(messages.AddAsset(library, shape)).result()

    def remove_asset(self, library: str, source: str) -> None:
        self.submit(messages.RemoveAsset(library, source)).result()

    def train(
        self,
        library: str,
        shapes: Iterable[Shape],
        *,
        preset: str = "quick",
        progress: Callable[[Progress], None] | None = None,
        **settings: Setting,
    ) -> JobStatus:
        """Upload the shapes and train on them. The result names those that were skipped.

        Any exception on this side, such as Ctrl+C, cancels the job.
        """
        job = self.submit(messages.OpenJob(library, preset, settings)).result()
        try:
            self._upload(job.id, shapes)
            job = self.submit(messages.StartJob(job.id)).result()
            while not job.finished:
                time.sleep(_JOB_POLL_SECONDS)
                job = self.submit(messages.GetJob(job.id)).result()
                if progress and job.progress:
                    progress(job.progress)
        except BaseException:
            with suppress(ServerError):
                self.submit(messages.CancelJob(job.id)).result(timeout=2)
            raise
        if job.state != "done":
            raise ShapekinError(job.error or f"The training of {library!r} was cancelled.")
        return job

    def _upload(self, job: str, shapes: Iterable[Shape]) -> None:
        uploads: deque[Pending[JobStatus]] = deque()
        for shape in shapes:
            uploads.append(self.submit(messages.AddShapes(job, (shape,))))
            if len(uploads) > _UPLOADS_IN_FLIGHT:
                uploads.popleft().result()
        for upload in uploads:
            upload.result()
