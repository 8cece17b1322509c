"""The threads that every CPU kernel runs on.

Kernels are serial `nogil` functions. numba's own `parallel=True` kills forked children, aborts when
two threads call it, and resets torch's thread count.

After each operation torch's OpenMP threads spin for some milliseconds, and would take the cores
from any others. So on Linux the work is given to those same threads, and elsewhere to a pool.
"""

import ctypes
import os
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Nesting(threading.local):
    inside_chunk = False


_nesting = _Nesting()


def run_chunks(function: Callable[..., object], count: int, *args: Any) -> None:
    """Call `function(start, stop, *args)` over `range(count)`, on as many threads as torch uses.

    Safe from several threads. A nested call runs on the thread that makes it.
    """
    width = 1 if _nesting.inside_chunk else min(torch.get_num_threads(), count)
    if width <= 1:
        if count:
            function(0, count, *args)
        return
    chunks = iter(range(width))
    errors: list[BaseException] = []

    def work() -> None:
        try:
            _nesting.inside_chunk = True
            for chunk in chunks:
                function(count * chunk // width, count * (chunk + 1) // width, *args)
        except BaseException as error:  # It can't pass through OpenMP.
            errors.append(error)
        finally:
            _nesting.inside_chunk = False

    _on_threads(work, width)
    if errors:
        raise errors.pop(0)


def side_by_side(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`map`, for functions that spend most of their time in kernels."""
    results: dict[int, Result] = {}

    def run(start: int, stop: int) -> None:
        results.update((index, function(items[index])) for index in range(start, stop))

    run_chunks(run, len(items))
    return [results[index] for index in range(len(items))]


def _on_pool(work: Callable[[], None], width: int) -> None:
    futures = [_executor.submit(work) for _ in range(1, width)]
    work()
    # If the pool is busy with other callers, this thread has done their share by now.
    wait([future for future in futures if not future.cancel()])


@ctypes.CFUNCTYPE(None, ctypes.py_object)
def _call(work: Callable[[], None]) -> None:
    work()


def _on_torchs_threads(work: Callable[[], None], width: int) -> None:
    assert _openmp_parallel
    # All of them: for a smaller team OpenMP would end threads, and torch start them again.
    _openmp_parallel(_call, ctypes.py_object(work), torch.get_num_threads(), 0)
    work()  # Nothing is left, unless a signal's handler raised before a thread had begun.


def _use_new_pool() -> None:
    global _executor, _on_threads
    _executor = ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="shapekin-kernel")
    _on_threads = _on_pool


_executor: ThreadPoolExecutor
_on_threads: Callable[[Callable[[], None], int], None] = _on_torchs_threads
_torch = ctypes.CDLL(torch._C.__file__) if sys.platform == "linux" else None
if not (_openmp_parallel := getattr(_torch, "GOMP_parallel", None)):
    _use_new_pool()
if hasattr(os, "register_at_fork"):  # A forked child inherits none of the threads, of either kind.
    os.register_at_fork(after_in_child=_use_new_pool)
