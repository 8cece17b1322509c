"""Where the networks run."""

import os

import torch

from ..wire.errors import InputError


def choose_device(name: str | None = None) -> torch.device:
    """The named device, or else CUDA if present. Under torchrun each process has its own card."""
    name = name or ("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name)
        if device.type == "cuda" and device.index is None and "LOCAL_RANK" in os.environ:
            device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        # This also loads CUDA's solvers, which fails if two requests are the first to need them.
        torch.eye(2, device=device).inverse().cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"The device {name!r} can't be used ({reason}). Try cpu.") from error
    return device
