"""`canonicalize` and `regions` on shapes that a library never saw, with and without its networks.

    python -m tests.benchmarks.standing LIB TARGETS LABELLED [--every 7]

TARGETS stand as the library's members do. LABELLED are of the same kind, with .seg neighbours.
Purity is the share of their area that is right when each region is named after its commonest part.
"""

import argparse
import shutil
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from shapekin import Library
from shapekin.evaluation.matching import boxed, make_scan
from shapekin.files import find_shape_files, read_labels, read_shape
from shapekin.geometry.sampling import element_areas
from shapekin.library.store import Store


def tumbled(shape, seed):
    turn = Rotation.random(random_state=seed).as_matrix()
    return replace(shape, vertices=shape.vertices @ turn.T), turn


def degrees_off(library, target, cut, seed):
    shape, turn = tumbled(target, seed)
    if cut:
        shape, frame = make_scan(target, cut, seed)
        turn = frame.rotation.T
    left = library.canonicalize(shape).transform[:3, :3] @ turn
    return np.degrees(Rotation.from_matrix(left).magnitude())


def purity(library, paths):
    areas = Counter()
    for seed, path in enumerate(paths):
        shape = read_shape(path)
        regions = library.regions(tumbled(shape, seed)[0]).labels.to_text()
        parts, own = read_labels(path, shape).to_text(), element_areas(shape)
        for region, part, area in zip(regions, parts, own / own.sum(), strict=True):
            areas[region, part] += area / len(paths)
    # In rising order of area, so that each region is left with its largest.
    return sum({region: area for (region, _), area in areas.most_common()[::-1]}.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("library", "targets", "labelled"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--every", type=int, default=7)
    given = parser.parse_args()
    targets = [boxed(read_shape(path)) for path in find_shape_files([given.targets])]
    labelled = list(find_shape_files([given.labelled]))[:: given.every]
    with tempfile.TemporaryDirectory() as folder:
        bare = Path(shutil.copy(given.library, folder))
        Store(bare).put_matcher(None)
        for name, path in (("without networks", bare), ("with networks", given.library)):
            library = Library(path)
            for cut in (0, 0.25, 0.5):
                off = np.array([degrees_off(library, t, cut, n) for n, t in enumerate(targets)])
                within = f"{(off < 1).mean():.0%} within 1°, {(off < 15).mean():.0%} within 15°"
                print(f"{name}, {cut:.0%} cut away: median {np.median(off):.2f}°, {within}")
            print(f"{name}: purity {purity(library, labelled):.0%} on {len(labelled)} shapes")


if __name__ == "__main__":
    main()
