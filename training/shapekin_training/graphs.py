"""Replaying a training step as one CUDA graph, since at these sizes launches outweigh the work."""

from collections.abc import Callable

import torch

_EAGER_CALLS = 3  # kernels compile and the optimiser makes its state before capture


class GraphedStep:
    """Calls a step that reads and writes only fixed tensors and never waits for the host."""

    def __init__(self, step: Callable[[], None]):
        self._step = step
        self._calls = 0
        self._stream = torch.cuda.Stream()
        self._graph = torch.cuda.CUDAGraph()

    def __call__(self) -> None:
        self._calls += 1
        if self._calls <= _EAGER_CALLS:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                self._step()
            torch.cuda.current_stream().wait_stream(self._stream)
            return
        if self._calls == _EAGER_CALLS + 1:
            # The mode lets other threads, such as NCCL's watchdog, use CUDA meanwhile.
            with torch.cuda.graph(
                self._graph, stream=self._stream, capture_error_mode="thread_local"
            ):
                self._step()
        self._graph.replay()
