"""`shapekin demo`: the whole path from shapes to parts, with no data."""

import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ..wire.errors import ServerError, ShapekinError
from .terminal import note, progress_bar, say, show_table

if TYPE_CHECKING:
    from ..wire.client import Client

LIBRARY = "Chairs"
MEMBERS, PROTOTYPES, EXAMPLES, UNSEEN = 120, 6, 12, 18
_CHECKOUT = Path(__file__).resolve().parents[3]


def demo(*, out: Path = Path("build/demo")) -> None:
    """Generate chairs, learn from them, teach a few, and segment chairs that were never seen.

    In a checkout with the bpy module, the add-on does the segmenting in Blender and leaves
    demo.blend and demo.png. Elsewhere the results are coloured GLB files.

    Args:
        out: The folder for the library and the results.
    """
    import numpy as np

    from ..files import read_labels, write_glb, write_ply, write_seg
    from ..generators import generate
    from ..geometry.sampling import element_areas

    out = out.resolve()
    unseen = [generate("chair", MEMBERS + number) for number in range(UNSEEN)]
    paths = [out / "unseen" / f"{shape.source}.ply" for shape, _ in unseen]
    for path, (shape, _) in zip(paths, unseen, strict=True):
        write_ply(path, shape)

    with tempfile.TemporaryDirectory() as home, _server(Path(home)) as client:
        _learn(client)
        client.export_library(LIBRARY, out / "chairs.shapekin")
        if (_CHECKOUT / "scripts/demo.py").exists() and importlib.util.find_spec("bpy"):
            note(f"Segmenting {UNSEEN} unseen chairs with the add-on in Blender...")
            _run_blender(home, out, paths)
            results = {"Scene": out / "demo.blend", "Picture": out / "demo.png"}
        else:
            note(f"Segmenting {UNSEEN} unseen chairs. `make demo` in a checkout uses Blender...")
            for path, (shape, _) in zip(paths, unseen, strict=True):
                labels = client.segment(LIBRARY, shape).labels
                write_seg(path.with_suffix(".seg"), labels)
                write_glb(path.with_suffix(".glb"), shape, labels)
            results = {"Meshes": out / "unseen"}

    accuracies = [
        np.average(
            read_labels(path, shape).renumbered(truth.names) == truth.indices,
            weights=element_areas(shape),
        )
        for path, (shape, truth) in zip(paths, unseen, strict=True)
    ]
    say(f"Accuracy by area: {np.mean(accuracies):.1%}, and {min(accuracies):.1%} at worst.")
    show_table({"Library": out / "chairs.shapekin", **results})


def _learn(client: "Client") -> None:
    from ..generators import generate

    made = {chair[0].source: chair for chair in (generate("chair", n) for n in range(MEMBERS))}
    note(f"Learning from {MEMBERS} generated chairs, without their labels...")
    with progress_bar() as progress:
        shapes = (shape for shape, _ in made.values())
        client.train(LIBRARY, shapes, progress=progress, prototypes=PROTOTYPES)
    note(f"Teaching the {EXAMPLES} that the library suggests...")
    for source in client.suggest(LIBRARY, EXAMPLES):
        client.teach(LIBRARY, *made[source])


@contextmanager
def _server(home: Path) -> Iterator["Client"]:
    """A server of its own, so that the user's libraries are not touched."""
    from ..wire.client import Client

    options = ["--home", str(home), "--parent", str(os.getpid()), "--no-starters"]
    log = home / "demo.log"
    with log.open("wb") as output:
        command = [sys.executable, "-m", "shapekin.service", *options]
        process = subprocess.Popen(command, stdout=output, stderr=output)
    try:
        while process.poll() is None:
            with Client(home) as client:
                try:
                    client.status()
                except ServerError:
                    time.sleep(0.1)
                else:
                    yield client
                    return
        raise ServerError(f"The server did not start: {log.read_text(errors='replace')}")
    finally:
        process.terminate()
        process.wait()


def _run_blender(home: str, out: Path, meshes: list[Path]) -> None:
    """It leaves a .seg file beside each mesh."""
    profile = Path(home) / "blender"
    profile.mkdir()
    done = subprocess.run(
        [sys.executable, "-m", "scripts.demo", LIBRARY, out, *meshes],
        cwd=_CHECKOUT,
        env=os.environ | {"SHAPEKIN_HOME": home, "BLENDER_USER_RESOURCES": str(profile)},
        capture_output=True,
    )
    if done.returncode:
        log = out / "blender.log"
        log.write_bytes(done.stdout + done.stderr)
        raise ShapekinError(f"Blender failed. See {log}.")
