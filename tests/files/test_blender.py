"""Blender as the independent reader of what we write, and writer of what we read."""

import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from shapekin import Labels
from shapekin.files import read_labels, read_shape, write_glb, write_ply
from tests.files.samples import FACES, obj, polygon_areas

pytestmark = pytest.mark.skipif(not find_spec("bpy"), reason="needs bpy")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("blender")
    (folder / "box.obj").write_text(obj())
    box, labels = read_shape(folder / "box.obj"), Labels.from_text(["座"] * 6 + ["side"])
    write_ply(folder / "ours.ply", box, labels)
    write_glb(folder / "ours.glb", box, labels)
    script = Path(__file__).with_name("through_blender.py")
    subprocess.run([sys.executable, script, folder], check=True)
    return folder


@pytest.fixture(scope="module")
def seen(folder):
    return json.loads((folder / "seen.json").read_text())


def test_blender_sees_the_polygons_and_colours_of_our_ply(seen):
    assert seen["ply"]["ours"]["polygons"] == list(map(list, FACES))
    assert seen["ply"]["ours"]["colours"] == 2


def test_blender_sees_the_parts_of_our_glb(seen):
    parts = {name: (item["parent"], round(item["area"], 3)) for name, item in seen["glb"].items()}
    assert parts == {"座": ("box", 19), "side": ("box", 3)}


@pytest.mark.parametrize("suffix", ["obj", "ply", "stl", "glb", "gltf"])
def test_blenders_exports(folder, seen, suffix):
    areas = {name: item["area"] for name, item in seen["scene"].items()}
    shape = read_shape(folder / f"theirs.{suffix}")
    assert polygon_areas(shape).sum() == pytest.approx(sum(areas.values()), rel=1e-5)
    if suffix not in ("ply", "stl"):
        labels = read_labels(shape.source, shape)
        found = dict(
            zip(labels.names, np.bincount(labels.indices, polygon_areas(shape)), strict=True)
        )
        expected = {"seat": areas["seat"], "leg": areas["leg"] + areas["leg.001"]}
        assert found == pytest.approx(expected, rel=1e-5)
