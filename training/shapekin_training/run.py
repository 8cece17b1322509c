"""Running a trainer to its end, with progress, logs, checkpoints and a clean Ctrl-C."""

import json
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from shapekin.files import replacing
from shapekin.wire.errors import InputError
from shapekin.wire.results import Progress

from . import distributed
from .trainee import CurvePoint, Trainee

_CHECKPOINT_SECONDS = 60
_STEPS_BETWEEN_LOOKS = 5


def run(
    trainer: Trainee,
    progress: Callable[[Progress], None],
    checkpoint: Path | None = None,
    log_dir: Path | None = None,
) -> bool:
    """Train, and say whether the run finished. Ctrl-C stops it between steps, at a checkpoint."""
    saved_at = time.monotonic()
    with _deferred_interrupt() as interrupted, _curve_log(log_dir, trainer.step) as log:
        while trainer.step < trainer.steps:
            logged = len(trainer.curve)
            for _ in range(min(_STEPS_BETWEEN_LOOKS, trainer.steps - trainer.step)):
                trainer.advance()
            for point in trainer.curve[logged:]:
                log(point)
            progress(Progress(f"Learning {trainer.stage_name}", trainer.step, trainer.steps))
            overdue = time.monotonic() - saved_at > _CHECKPOINT_SECONDS
            stops, saves = zip(*distributed.gather((interrupted.is_set(), overdue)), strict=True)
            if checkpoint and any(stops + saves):
                save_checkpoint(trainer, checkpoint)
                saved_at = time.monotonic()
            if any(stops):
                return False
    return True


def save_checkpoint(trainer: Trainee, path: Path) -> None:
    tensors, values = trainer.state()
    if distributed.is_leader():
        with replacing(path) as temporary:
            temporary.write_bytes(
                save(tensors, {"values": json.dumps(values), **_identity(trainer)})
            )


def resume_from(trainer: Trainee, path: Path) -> None:
    """Carry on from the leader's checkpoint, which must be of the same shapes and settings."""

    def read() -> tuple[dict, dict[str, str]] | str:
        try:
            with safe_open(path, "pt") as file:
                return {name: file.get_tensor(name) for name in list(file.keys())}, file.metadata()
        except (OSError, SafetensorError) as error:
            return str(error)

    found = distributed.from_leader(read)
    if isinstance(found, str):
        raise InputError(f"There is no usable checkpoint ({found}). Train without resuming.")
    tensors, metadata = found
    for name, value in _identity(trainer).items():
        if metadata.get(name) != value:
            raise InputError(f"{path} was made with other {name}. Use those, or do not resume.")
    trainer.restore(tensors, json.loads(metadata["values"]))


def _identity(trainer: Trainee) -> dict[str, str]:
    return {"shapes": trainer.data.fingerprint, "settings": json.dumps(asdict(trainer.settings))}


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    interrupted = threading.Event()
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not on_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield interrupted
        return
    signal.signal(signal.SIGINT, lambda *_: interrupted.set())
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@contextmanager
def _curve_log(folder: Path | None, step: int) -> Iterator[Callable[[CurvePoint], None]]:
    if folder is None or not distributed.is_leader():
        yield lambda point: None
        return
    try:
        from torch.utils.tensorboard import SummaryWriter
    except ImportError as error:
        raise InputError("Logs need TensorBoard: pip install tensorboard") from error
    with SummaryWriter(str(folder), purge_step=step + 1) as writer:
        yield lambda point: writer.add_scalar("loss", point.loss, point.step)
