"""How the CPU kernels are compiled.

numba's cache watches only the file that a kernel is in. After editing a function that kernels in
other files call, delete the `*.nbi` files in `__pycache__`.
"""

from typing import Any

from numba import njit

# Wrappers that nothing calls would only add to the first call's compile time.
_KERNEL: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_HELPER: dict[str, Any] = {**_KERNEL, "no_cpython_wrapper": True}

kernel = njit(nogil=True, cache=True, **_KERNEL)
"""A function that Python may call, on any thread."""

helper = njit(forceinline=True, **_HELPER)
"""A piece of a kernel. It is inlined, and cached with the kernel. Python must not call it."""
