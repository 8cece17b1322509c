"""The starter libraries on real shapes, which they never saw.

    python -m tests.benchmarks.starters DATA [--every 4] [--folder BUILT]

DATA holds coseg/chairs, psb/table, psb/cup and psb/airplane, as meshes with .seg neighbours.
"Picked" is how often the right starter has the best fit, as when no library is chosen.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from shapekin import Library
from shapekin.files import find_shape_files, read_labels, read_shape
from shapekin.geometry.sampling import element_areas
from shapekin.library.starters import NAMES, starter_path
from tests.benchmarks.timing import print_table

# Each starter's set, and that set's name for each of our parts.
SETS = {
    "Chairs": ("coseg/chairs", {"back": "1", "seat": "2", "arms": "2", "legs": "3"}),
    "Tables": ("psb/table", {"top": "support", "legs": "leg"}),
    "Mugs": ("psb/cup", {"body": "body", "handle": "handle", "stem": "handle"}),
    "Airplanes": (
        "psb/airplane",
        {
            "body": "body",
            "wings": "wing",
            "stabilizers": "stabilizer",
            "fin": "rudder",
            "engines": "engine",
        },
    ),
}


def score(libraries, name, paths):
    """For each shape its accuracy by area, the seconds it took, and whether `name` fits best."""
    for path in paths:
        shape = read_shape(path)
        start = time.perf_counter()
        found = libraries[name].segment(shape).labels.to_text()
        seconds = time.perf_counter() - start
        mapped = np.array([SETS[name][1][part] for part in found])
        right = mapped == np.array(read_labels(path, shape).to_text())
        picked = max(libraries, key=lambda each: libraries[each].fit(shape))
        yield np.average(right, weights=element_areas(shape)), seconds, picked == name


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=1, help="score only every nth shape")
    parser.add_argument("--folder", type=Path, help="keep the built starters here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        libraries, build_seconds, rows = {}, {}, []
        for name in NAMES:
            start = time.perf_counter()
            libraries[name] = Library(starter_path(name, arguments.folder or Path(scratch)))
            build_seconds[name] = time.perf_counter() - start
        for name, (folder, _) in SETS.items():
            paths = find_shape_files([arguments.data / folder])[:: arguments.every]
            accuracies, seconds, picked = np.array(list(score(libraries, name, paths))).T
            rows.append(
                (
                    name,
                    f"{build_seconds[name]:.0f} s",
                    folder,
                    f"{accuracies.mean():.1%}",
                    f"{accuracies.min():.1%}",
                    f"{picked.sum():.0f} of {len(paths)}",
                    f"{np.median(seconds) * 1000:.0f} ms",
                )
            )
    print_table(("Starter", "Built in", "Set", "Accuracy", "Worst", "Picked", "A shape"), rows)


if __name__ == "__main__":
    main()
