"""Carrying on with smaller batches when a graphics card runs out of memory."""

from collections.abc import Callable

import numpy as np
import torch

from shapekin.wire.errors import InputError


def fits_in_memory(work: Callable[[], object]) -> bool:
    """Do the work, or say that it can't be done. By then its tensors have been freed."""
    try:
        work()
    except torch.OutOfMemoryError:
        return False
    return True


def halved(batch: np.ndarray) -> np.ndarray:
    """The first half of a batch, which keeps the two shapes that a batch norm needs."""
    if len(batch) <= 2:
        raise InputError(
            "The graphics card has too little memory even for two shapes. Use fewer points, or "
            "the device cpu."
        )
    return batch[: (len(batch) + 1) // 2]
