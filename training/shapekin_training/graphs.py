"""Replaying a training step as a CUDA graph, since at these sizes launches outweigh the work."""

import gc
import warnings
from collections.abc import Callable

import torch

_EAGER_CALLS = 3  # kernels compile and the optimiser makes its state before capture


class GraphedStep:
    """Calls a step that reads and writes only fixed tensors and never waits for the host.

    The step must exchange nothing between processes: while a graph that holds an NCCL call lives,
    closing the process group hangs.
    """

    def __init__(self, step: Callable[[], None], device: torch.device):
        self._step, self._device = step, device
        self._calls = 0
        # A stream of another card would capture nothing, and every replay would do nothing.
        self._stream = torch.cuda.Stream(device)
        self._graph = torch.cuda.CUDAGraph()

    def __call__(self) -> None:
        self._calls += 1
        with torch.cuda.device(self._device):
            if self._calls <= _EAGER_CALLS:
                self._warm_up()
                return
            if self._calls == _EAGER_CALLS + 1:
                self._capture()
            self._graph.replay()

    def _warm_up(self) -> None:
        self._stream.wait_stream(torch.cuda.current_stream())
        try:
            with torch.cuda.stream(self._stream), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "This instance was constructed with capturable")
                self._step()
        finally:
            torch.cuda.current_stream().wait_stream(self._stream)

    def _capture(self) -> None:
        collecting = gc.isenabled()
        gc.disable()  # Freeing an earlier trainer's graph now would spoil the capture.
        try:
            # The mode lets other threads, such as NCCL's watchdog, use CUDA meanwhile.
            with torch.cuda.graph(
                self._graph, stream=self._stream, capture_error_mode="thread_local"
            ):
                self._step()
        finally:
            if collecting:
                gc.enable()
