"""The time and memory that segmenting and teaching take, on generated chairs.

python -m tests.benchmarks.parts [--faces 10000 1000000]
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np

from shapekin import Library
from shapekin.generators import generate
from shapekin.generators.remeshing import remesh
from shapekin.geometry.sampling import element_areas, triangle_areas
from shapekin.geometry.welding import subdivide
from shapekin.wire.shape import Labels, Shape
from tests.benchmarks.timing import print_table

EXAMPLES = 10


def dense_chair(seed, faces):
    """A smooth chair of about so many triangles."""
    shape, labels = remesh(*generate("chair", seed), detail=min(faces // 4, 8000))
    longest = np.sqrt(5.6 * triangle_areas(shape).sum() / faces)
    vertices, triangles, parents = subdivide(
        shape.vertices.astype(np.float32), shape.triangles, longest, 2 * faces
    )
    parts = labels.indices[shape.triangle_polygons[parents]]
    return Shape(vertices, triangles, source=f"dense {seed}"), Labels(labels.names, parts)


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), f"{time.perf_counter() - start:.2f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faces", type=int, nargs="+", default=[10_000, 1_000_000])
    made, rows = [generate("chair", seed) for seed in range(EXAMPLES)], []
    with tempfile.TemporaryDirectory() as scratch:
        library = Library.train([s for s, _ in made], Path(scratch) / "chairs.shapekin", steps=20)
        for example in made:
            library.teach(*example)
        library.segment(dense_chair(24, 10_000)[0])
        for faces in sorted(parser.parse_args().faces):
            shape, truth = dense_chair(25, faces)
            found, segmenting = timed(library.segment, shape)
            right = found.labels.renumbered(truth.names) == truth.indices
            accuracy = np.average(right, weights=element_areas(shape))
            teaching = timed(library.teach, shape, truth)[1]
            library.forget(shape.source)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
            size = f"{len(shape.triangles):,}"
            rows.append((size, segmenting, teaching, f"{peak:.2f} GB", f"{accuracy:.1%}"))
    print_table(("Triangles", "Segment", "Teach", "Peak memory of the process", "Accuracy"), rows)


if __name__ == "__main__":
    main()
