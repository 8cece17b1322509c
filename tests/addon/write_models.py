"""Write generated shapes as JSON, for tests whose Python has no shapekin."""

import json
import sys
from pathlib import Path

import numpy as np

from shapekin.generators import generate

COUNTS = {"chair": 24, "table": 4, "mug": 4}


def describe(kind, seed):
    shape, labels = generate(kind, seed)
    return {
        "name": shape.source,
        "vertices": shape.vertices.tolist(),
        "polygons": shape.triangles.tolist(),
        "parts": np.array(labels.to_text())[shape.triangle_polygons].tolist(),
    }


if __name__ == "__main__":
    models = {kind: [describe(kind, seed) for seed in range(n)] for kind, n in COUNTS.items()}
    Path(sys.argv[1]).write_text(json.dumps(models))
