"""The one thread pool that every CPU kernel runs on.

Kernels are serial `nogil` functions. numba's own `parallel=True` kills forked children, aborts when
two threads call it, and resets torch's thread count.
"""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import torch


class _Nesting(threading.local):
    inside_chunk = False


_nesting = _Nesting()
_executor: ThreadPoolExecutor


def _start_pool() -> None:
    global _executor
    _executor = ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="shapekin-kernel")


_start_pool()
if hasattr(os, "register_at_fork"):  # A forked child inherits the pool but none of its threads.
    os.register_at_fork(after_in_child=_start_pool)


def run_chunks(function: Callable[..., object], count: int, *args: Any) -> None:
    """Call `function(start, stop, *args)` over `range(count)`, on as many threads as torch uses.

    Safe from several threads. A nested call runs on the thread that makes it.
    """
    width = 1 if _nesting.inside_chunk else min(torch.get_num_threads(), count)
    if width <= 1:
        if count:
            function(0, count, *args)
        return

    def run(chunk: int) -> None:
        _nesting.inside_chunk = True
        try:
            function(count * chunk // width, count * (chunk + 1) // width, *args)
        finally:
            _nesting.inside_chunk = False

    futures = {chunk: _executor.submit(run, chunk) for chunk in range(1, width)}
    try:
        run(0)
        for chunk, future in futures.items():
            if future.cancel():  # The pool is busy with other callers: don't queue behind them.
                run(chunk)
            else:
                future.result()
    finally:
        wait([future for future in futures.values() if not future.cancel()])
