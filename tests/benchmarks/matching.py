"""How long a match takes, and how that grows with the library.

Run `python -m tests.benchmarks.matching`. The assets are generated, and kept in library files.
"""

import statistics
import tempfile
import time
from pathlib import Path

from shapekin import Library
from shapekin.evaluation.matching import boxed, make_scan
from shapekin.files.packed import pack_shape
from shapekin.generators import generate
from shapekin.library.matching import Matching
from shapekin.library.store import Store
from shapekin.wire.matches import MatchOptions

from .timing import print_table

SIZES = (50, 500, 5000)
KINDS = ("chair", "table", "seating")


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def main():
    assets = [generate(KINDS[seed % 3], seed)[0] for seed in range(max(SIZES))]
    targets = [boxed(generate(KINDS[seed % 3], 9000 + seed)[0]) for seed in range(9)]
    rows = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            store = Store(Library.create(Path(folder) / "assets.shapekin", "cpu").path)
            store.replace_training({}, ((each.source, pack_shape(each)) for each in assets[:size]))
            sketching, matching = seconds(Matching(store).prepare), Matching(store)
            opening, medians = seconds(matching.prepare), []
            for room in (False, True):
                scans = [
                    make_scan(target, 0.25 * (seed // 3), seed, room).scan
                    for seed, target in enumerate(targets)
                ]
                times = [seconds(matching.match, scan, MatchOptions()) for scan in scans]
                medians.append(statistics.median(times))
            rows.append([size, *(f"{each:.2f}" for each in (*medians, sketching, opening))])
    print_table(["Assets", "Match, s", "With a room, s", "Sketching, s", "Opening, s"], rows)


if __name__ == "__main__":
    main()
