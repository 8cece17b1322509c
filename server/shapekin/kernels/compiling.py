"""How the CPU kernels are compiled.

numba's cache watches only the file that a kernel is in. After editing a function that kernels in
other files call, delete the `*.nbi` files in `__pycache__`.
"""

from numba import njit

kernel = njit(nogil=True, cache=True, error_model="numpy", no_cfunc_wrapper=True)
"""A function that Python may call, on any thread."""

helper = njit(error_model="numpy", forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)
"""A piece of a kernel. It is inlined, and cached with the kernel. Python must not call it."""
