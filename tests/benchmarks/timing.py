"""Timing and tables for the benchmarks."""

import statistics
import time
from collections.abc import Callable, Sequence

import torch


def seconds_per_call(
    function: Callable[[], object], device: str | torch.device = "cpu", budget: float = 0.5
) -> float:
    """The median time of a call, after one to warm up, from about `budget` seconds of calls."""

    def timed(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            function()
        if torch.device(device).type == "cuda":
            torch.cuda.synchronize(device)
        return (time.perf_counter() - start) / calls

    timed(1)
    first = timed(1)
    # Short calls are timed in runs of a few milliseconds, which hides the clock and the last wait.
    calls = max(1, int(0.003 / first))
    runs = int(budget / (first * calls))
    return statistics.median([first, *(timed(calls) for _ in range(runs))])


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print a Markdown table that also reads well in a terminal."""
    cells = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    for row in cells:
        print("|", " | ".join(map(str.ljust, row, widths)), "|", flush=True)
