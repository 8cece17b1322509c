from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from shapekin import Library
from shapekin.files import read_labels, read_shape, write_ply
from shapekin.geometry.sampling import sample_surface

TURN = Rotation.from_euler("z", 100, degrees=True).as_matrix()


def scan_of(path, name="scan.xyz"):
    """Points of the shape in a file, in another pose, place and size."""
    points = 3 * sample_surface(read_shape(path), 3000).points @ TURN.T + [10, 20, 30]
    np.savetxt(name, points)
    return points


def test_match_writes_the_fitted_asset_with_its_parts(shapekin, lib, put_chair):
    asset = put_chair("a.ply")
    scan = scan_of(asset)
    shapekin("add lib a.ply")
    (record,) = shapekin("match lib scan.xyz --out out --count 2 --up z --json").records
    assert record["asset"] == record["ranking"][0]["asset"] == str(asset)
    assert len(record["ranking"]) == 2 and not record["poor_fit"]

    fitted = read_shape("out/scan.ply")
    assert fitted.element_count == read_shape(asset).element_count
    gaps, _ = KDTree(sample_surface(fitted, 20_000).points).query(scan)
    assert gaps.mean() < 0.02 * np.ptp(scan, axis=0).max()
    assert "seat" in read_labels("out/scan.ply", fitted).names


def test_added_assets_are_enough_to_match_and_can_be_removed(shapekin, kit):
    scan_of(kit[1])
    assert "Added 4 assets" in shapekin("add new kit").err
    assert f"1. {kit[1]}" in shapekin("match new scan.xyz --out out --flexibility 0").out
    scan_of(kit[1], "chair1.xyz")
    assert "is an asset" in shapekin("match new chair1.xyz --out kit", status=1).err

    assert "was not added" in shapekin("remove new kit/chair1.ply gone.ply", status=1).err
    shapekin("remove new kit/chair1.ply")
    assert len(shapekin("info new --json").records[0]["assets"]) == 3
    assert str(kit[1]) not in shapekin("match new scan.xyz --out out --flexibility 0").out


def test_canonicalize_stands_turned_copies_the_same_way(shapekin, lib, put_chair):
    shape = read_shape(put_chair("in/a.ply"))
    write_ply("in/b.ply", replace(shape, vertices=shape.vertices @ TURN.T + 5))
    first, _ = shapekin("canonicalize lib in --out out --json").records
    a, b = (read_shape(f"out/{name}.ply").vertices for name in "ab")
    assert np.abs(a - b).max() < 0.15 * np.ptp(a, axis=0).max()
    assert np.linalg.det(first["transform"]) == pytest.approx(1, abs=1e-3)


def test_regions_can_be_taught(shapekin, lib, put_chair):
    put_chair("a.ply")
    (record,) = shapekin("regions lib a.ply --out . --json").records
    assert len(record["parts"]) > 3
    (taught,) = shapekin("teach new a.ply --json").records
    assert set(taught["parts"]) == set(record["parts"])


def test_the_matcher_is_trained_kept_and_dropped(shapekin, kit):
    Path("short.toml").write_text("steps = 6\npoints = 128\norient = false\n")
    Path("both.toml").write_text(Path("short.toml").read_text() + "matcher_steps = 6\n")
    train = "train kit --out lib --settings"
    assert "trained matcher" in shapekin(train, "both.toml", "--matcher").out
    scan_of(kit[0])
    shapekin("match lib scan.xyz --out out --count 1")
    assert "trained matcher" in shapekin(train, "short.toml").out
    shapekin(train, "short.toml", "--no-matcher")
    assert not Library("lib").info().matcher
    assert not list(Path().glob("lib.*"))
