"""How Shapekin's own processes share the cores. Importing it as a library changes nothing."""

import os


def keep_blas_serial() -> None:
    """Call before numpy is imported. Its idle threads spin, and starve those of our own pools."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
