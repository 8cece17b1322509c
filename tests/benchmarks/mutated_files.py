"""Reads mutated files of every format under a memory and a time cap (Linux).

python -m tests.benchmarks.mutated_files [COUNT] [SEED]

With NUMBA_BOUNDSCHECK=1 and an empty NUMBA_CACHE_DIR, a compiled loop that leaves its array fails.
"""

import faulthandler
import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.files.mutation import is_accepted, mutated_files

EXTRA_BYTES = 1 << 30
SECONDS_A_FILE = 5


def main(count: int = 10_000, seed: int = 1) -> None:
    # Not removed after a failure, so that the file that caused it can be looked at.
    folder = Path(tempfile.mkdtemp(prefix="shapekin-mutated-"))
    print(f"Writing to {folder}", file=sys.stderr)
    for path in mutated_files(folder, 300, seed=0):  # Compiling is not held to the caps.
        is_accepted(path)
    cap = psutil.Process().memory_info().vms + EXTRA_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))

    accepted, slowest = 0, 0.0
    for path in mutated_files(folder, count, seed):
        faulthandler.dump_traceback_later(SECONDS_A_FILE, exit=True)
        start = time.perf_counter()
        accepted += is_accepted(path)
        slowest = max(slowest, time.perf_counter() - start)
    faulthandler.cancel_dump_traceback_later()
    shutil.rmtree(folder)

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{count:,} files: {accepted:,} read, {count - accepted:,} refused by name, no crash")
    print(f"Slowest file {slowest * 1000:.0f} ms; peak memory of the process {peak:.0f} MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
