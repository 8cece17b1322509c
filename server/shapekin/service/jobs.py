"""Training jobs: their shapes wait on disk, and they run one at a time in a child process."""

import logging
import multiprocessing
import secrets
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from shapekin_training.matcher import settings as matcher_settings
from shapekin_training.settings import Settings, load_settings

from ..files.companions import checkpoints_of
from ..wire.errors import InputError, LibraryError, ServerError
from ..wire.limits import IDLE_SECONDS, MAX_JOB_SHAPES, MAX_JOBS, check_limit
from ..wire.messages import JobStatus, OpenJob
from ..wire.results import Progress
from ..wire.shape import Shape
from . import trainer
from .faults import as_user_error
from .names import file_name, key_of
from .shelf import Shelf

log = logging.getLogger(__name__)

_FINISHED_JOBS_KEPT = 64
_STALE_SECONDS = 60
_SETTINGS = {*(setting.name for setting in fields(Settings)), *matcher_settings.NAMES}


@dataclass
class _Job:
    request: OpenJob
    status: JobStatus
    folder: Path
    shapes: list[tuple[str, Path]] = field(default_factory=list)
    """The source and the spool file of each."""
    touched: float = field(default_factory=time.monotonic)
    process: BaseProcess | None = None

    def update(self, **changes: Any) -> None:
        self.status = replace(self.status, **changes)


class Jobs:
    """The lock is never held over disk or process work: the server's loop takes it."""

    def __init__(self, shelf: Shelf, scratch: Path, device: str | None) -> None:
        self._shelf, self._scratch, self._device = shelf, scratch, device
        self._jobs: dict[str, _Job] = {}
        self._lock = threading.RLock()
        self._runner = ThreadPoolExecutor(1, "job")
        self._sweeper = ThreadPoolExecutor(1, "sweeper")

    def open(self, request: OpenJob) -> JobStatus:
        file_name(request.library)
        # Only these reach Library.train, whose other arguments include paths.
        if unknown := request.settings.keys() - _SETTINGS:
            raise InputError(f"There is no training setting {min(unknown)!r}. Check its spelling.")
        if load_settings(request.preset, None, **request.settings).supervision == "parts":
            # It would take each shape's source for a path, and read the labels there.
            raise InputError(
                "The setting supervision = parts reads label files, which a server does not. "
                "Use `shapekin train`, or teach the shapes."
            )
        matcher_settings.load_matcher_plan(request.preset, None, **request.settings)
        identifier = secrets.token_hex(8)
        job = _Job(
            request, JobStatus(identifier, request.library, "open"), self._scratch / identifier
        )
        with self._lock:
            if len(self.unfinished()) >= MAX_JOBS:
                self.discard_abandoned(_STALE_SECONDS)
            if len(self.unfinished()) >= MAX_JOBS:
                raise ServerError(f"{MAX_JOBS} jobs are waiting. Cancel one, or let one finish.")
            self._jobs[identifier] = job
        job.folder.mkdir()
        return job.status

    def add(self, identifier: str, shapes: tuple[Shape, ...]) -> JobStatus:
        job = self._find_open(identifier)
        check_limit(len(job.shapes) + len(shapes), MAX_JOB_SHAPES, "shapes", "The job")
        spooled = [(shape.source, job.folder / secrets.token_hex(8)) for shape in shapes]
        for shape, (_, path) in zip(shapes, spooled, strict=True):
            trainer.spool(shape, path)
        with self._lock:
            self._find_open(identifier).shapes.extend(spooled)
            job.update(shapes=len(job.shapes))
        return job.status

    def start(self, identifier: str) -> JobStatus:
        with self._lock:
            job = self._find_open(identifier)
            if not job.shapes:
                raise InputError("The job has no shapes to learn from. Add some first.")
            job.update(state="queued")
            self._runner.submit(self._run, job)
            return job.status

    def status(self, identifier: str) -> JobStatus:
        return self._find(identifier).status

    def cancel(self, identifier: str) -> JobStatus:
        job = self._find(identifier)
        with self._lock:
            if job.process:
                job.process.kill()
            self._finish(job, state="cancelled")
        return job.status

    def unfinished(self) -> tuple[JobStatus, ...]:
        with self._lock:
            return tuple(job.status for job in self._jobs.values() if not job.status.finished)

    def check_not_training(self, library: str) -> None:
        for status in self.unfinished():
            if status.state != "open" and key_of(status.library) == key_of(library):
                raise LibraryError(f"{library!r} is being trained. Wait for that, or cancel it.")

    def discard_abandoned(self, idle_seconds: float = IDLE_SECONDS) -> None:
        with self._lock:
            for job in list(self._jobs.values()):
                if job.status.state == "open" and time.monotonic() - job.touched > idle_seconds:
                    self._finish(job, state="failed", error="The upload stalled. Start it again.")

    def close(self) -> None:
        for status in self.unfinished():
            self.cancel(status.id)
        self._runner.shutdown()
        self._sweeper.shutdown()

    def _find(self, identifier: str) -> _Job:
        if (job := self._jobs.get(identifier)) is None:
            raise ServerError("The server knows no such job: it may have restarted. Train again.")
        job.touched = time.monotonic()
        return job

    def _find_open(self, identifier: str) -> _Job:
        job = self._find(identifier)
        if job.status.state != "open":
            raise InputError(job.status.error or f"The job is {job.status.state}. Open a new one.")
        return job

    def _run(self, job: _Job) -> None:
        try:
            if not job.status.finished:
                with self._shelf.training(job.request.library) as target:
                    outcome = self._supervise(job, target)
                self._finish(job, **outcome)
        except Exception as error:
            self._finish(job, state="failed", error=str(as_user_error(error, "training")))

    def _supervise(self, job: _Job, target: Path) -> dict[str, str]:
        """Run the child to its end, and return the job's state and error."""
        request = job.request
        log.info("Training %r on %d shapes.", request.library, len(job.shapes))
        # Uploads arrive in any order; sorting makes the result repeatable.
        files = [path for _, path in sorted(job.shapes, key=lambda shape: shape[0])]
        order = trainer.Order(
            files, target, job.folder, request.preset, request.settings, self._device
        )
        context = multiprocessing.get_context("spawn")
        reports, child_end = context.Pipe(duplex=False)
        process = context.Process(target=trainer.train, args=(order, child_end), name="trainer")
        process.start()
        child_end.close()
        with self._lock:
            job.process = process
            if job.status.finished:
                process.kill()
            else:
                job.update(state="running", progress=Progress("starting", 0, 1))
        outcome = None
        with reports, suppress(EOFError, OSError):
            while not outcome:
                outcome = self._take_report(job, *reports.recv())
        process.join()
        for checkpoint in checkpoints_of(target):  # Jobs never resume.
            checkpoint.unlink(missing_ok=True)
        return outcome or {
            "state": "failed",
            "error": f"Training stopped unexpectedly (exit code {process.exitcode}), and no "
            "example is lost. It may have run out of memory: see the server's log.",
        }

    def _take_report(self, job: _Job, kind: str, content: Any) -> dict[str, str] | None:
        with self._lock:
            if kind == "progress":
                job.update(progress=content)
            elif kind == "skipped":
                job.update(skipped=(*job.status.skipped, content))
            else:
                return {"state": kind, "error": content}
        return None

    def _finish(self, job: _Job, **outcome: str) -> None:
        """The first outcome stands."""
        with self._lock:
            if job.status.finished:
                return
            job.update(**outcome)
            job.shapes, job.process = [], None
            self._sweeper.submit(shutil.rmtree, job.folder, ignore_errors=True)
            self._jobs[job.status.id] = self._jobs.pop(job.status.id)
            finished = [key for key, other in self._jobs.items() if other.status.finished]
            for key in finished[:-_FINISHED_JOBS_KEPT]:
                del self._jobs[key]
        log.info("The job for %r is %s. %s", job.status.library, job.status.state, job.status.error)
