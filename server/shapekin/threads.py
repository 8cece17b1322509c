"""Keeping numpy's BLAS on one thread. Its idle threads spin, and starve those of our kernels."""

import os
import threading
from contextlib import ContextDecorator
from functools import cached_property
from typing import Any


def keep_blas_serial() -> None:
    """For Shapekin's own processes. Call it before numpy is imported."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


class _SerialBlas(ContextDecorator):
    """The limit is the whole process's, so it is lifted only when the last call has left."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._calls = 0

    @cached_property
    def _libraries(self) -> Any:
        from threadpoolctl import ThreadpoolController

        # An OpenBLAS that is built on OpenMP shares torch's threads, and its limit too.
        return ThreadpoolController().select(threading_layer="pthreads")

    def __enter__(self) -> None:
        with self._lock:
            if not self._calls:
                self._limit = self._libraries.limit(limits=1)
            self._calls += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._calls -= 1
            if not self._calls:
                self._limit.restore_original_limits()


serial_blas = _SerialBlas()
"""For calls in someone else's process, whose own setting comes back afterwards."""
