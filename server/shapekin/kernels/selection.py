"""Which back end serves a device. The CUDA kernels must first agree with the twin."""

import warnings
from dataclasses import dataclass

import torch
from torch import Tensor

from . import cpu, twin
from .backend import Backend, Matches

_cuda_problems: dict[tuple[torch.device, torch.dtype], str | None] = {}


@dataclass(frozen=True)
class BackendStatus:
    device: str
    backend: str
    """One of numba, triton and torch."""
    problem: str | None
    """Why the device's own kernels can't be used, and what may help."""


def backend_status() -> list[BackendStatus]:
    """The back end of each device of this machine. Runs the CUDA kernels' self-check."""
    statuses = [BackendStatus("cpu", "numba", None)]
    for index in range(torch.cuda.device_count()):
        problem = _cuda_problem(torch.device("cuda", index), torch.float32)
        statuses.append(BackendStatus(f"cuda:{index}", "torch" if problem else "triton", problem))
    if torch.backends.mps.is_available():
        statuses.append(BackendStatus("mps", "torch", None))
    return statuses


def backend_for(cloud: Tensor) -> Backend:
    if cloud.is_cpu:
        return cpu
    return cuda_backend(cloud.device, cloud.dtype) if cloud.is_cuda else twin


def cuda_backend(device: torch.device, dtype: torch.dtype) -> Backend:
    if (device, dtype) not in _cuda_problems:
        if device.type == "cuda" and torch.cuda.is_current_stream_capturing():
            warnings.warn(_NOT_WARMED_UP, RuntimeWarning, stacklevel=4)
            return twin
        if problem := _cuda_problem(device, dtype):
            warnings.warn(f"Using plain torch on {device}. {problem}", RuntimeWarning, stacklevel=4)
    return twin if _cuda_problems[device, dtype] else _triton_backend()


_NOT_WARMED_UP = (
    "This CUDA graph holds the slow torch kernels, because the Triton kernels can't check "
    "themselves during a capture. Run the step once before capturing it."
)


def _triton_backend() -> Backend:
    from . import cuda  # Triton is slow to import, and may be missing.

    return cuda


def _cuda_problem(device: torch.device, dtype: torch.dtype) -> str | None:
    if (device, dtype) not in _cuda_problems:
        _cuda_problems[device, dtype] = _self_check(device, dtype)
    return _cuda_problems[device, dtype]


def _self_check(device: torch.device, dtype: torch.dtype) -> str | None:
    # Small whole numbers give many ties, and sums that are exact in any order.
    generator = torch.Generator().manual_seed(0)
    x, y = (
        torch.randint(-4, 5, (2, size, 3), generator=generator, device="cpu").to(device, dtype)
        for size in (131, 77)
    )
    try:
        found = every_result(_triton_backend(), x, y)
    except Exception as error:  # Triton, its compilers and the driver share no base class.
        return (
            f"The Triton kernels could not be built ({type(error).__name__}: {error}). They need "
            "the triton package and, on Linux, a C compiler and Python's headers."
        )
    if all(map(torch.allclose, found, every_result(twin, x, y))):
        return None
    return "The Triton kernels gave wrong answers. Install the triton that your torch asks for."


def every_result(backend: Backend, x: Tensor, y: Tensor) -> list[Tensor]:
    """A result of each variant of each kernel."""
    outgoing, incoming = (Matches(*reversed(twin.search(*pair))) for pair in ((x, y), (y, x)))
    results = [
        *backend.search(x, y),
        *backend.chamfer(x, y),
        backend.scores(x, y, group=2),
        backend.gradient(x, y, outgoing, incoming),
        backend.gradient(x, y, outgoing, None),
        backend.gradient(x, y, None, incoming),
    ]
    return [result.cpu() for result in results]
