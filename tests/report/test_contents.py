import base64
import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from shapekin import Library, Shape
from shapekin.report import contents, write_report
from shapekin.report.contents import contents_of
from shapekin.report.geometry import member_geometry
from shapekin.wire.errors import LibraryError
from shapekin.wire.results import Member, Reconstruction


def unpacked(packed):
    return np.frombuffer(base64.b64decode(packed["counts"]), "<i2").reshape(-1, 3) * packed["step"]


def fitted_by(linear, shift=0):
    transform = np.eye(4)
    transform[:3, :3], transform[:3, 3] = linear, shift
    return Reconstruction(0, np.zeros(0), transform, np.zeros((1, 3)), 0.0, 1.0)


def test_a_turned_member_far_away_is_drawn_like_the_upright_one(chairs):
    chair, _ = chairs[0]
    linear = 40 * Rotation.from_euler("xz", [45, 45], degrees=True).as_matrix()
    moved = replace(chair, vertices=chair.vertices @ linear.T + 1e7)
    upright = member_geometry(chair, fitted_by(np.eye(3)))
    turned = member_geometry(moved, fitted_by(linear, 1e7))
    np.testing.assert_allclose(turned["affine"], upright["affine"], atol=1e-4)
    first, second = (unpacked(each["shape"]["points"]) for each in (turned, upright))
    assert KDTree(first).query(second)[0].max() < 1e-3


def test_a_leaning_fit_leaves_the_member_upright(chairs):
    chair, _ = chairs[0]
    lean = Rotation.from_euler("x", 10, degrees=True).as_matrix()
    leaning, upright = (member_geometry(chair, fitted_by(each)) for each in (lean, np.eye(3)))
    assert leaning["shape"] == upright["shape"]


@pytest.mark.parametrize("triangles", [np.arange(30_000).reshape(-1, 3), np.empty((0, 3), int)])
def test_heavy_meshes_and_clouds_are_drawn_as_few_points(triangles):
    shape = Shape(np.random.default_rng(0).random((30_000, 3)), triangles)
    drawn = member_geometry(shape, fitted_by(np.eye(3)))["shape"]
    assert "triangles" not in drawn
    assert len(unpacked(drawn["points"])) == 4096


def test_50000_members_of_55_prototypes_take_bounded_work(taught_library_path, chairs, monkeypatch):
    library, random = Library(taught_library_path, "cpu"), np.random.default_rng(0)
    prototype, chair = library.prototypes()[0], chairs[0][0]
    coefficients = random.normal(size=(50_000, len(prototype.basis)))
    members = [  # The last prototype has no members.
        Member(f"/home/someone/set/{at}.stl", at % 54, coefficients[at], at * 1e-6, 1 - at / 50_000)
        for at in range(50_000)
    ]
    reconstruction, reports = library.reconstruct(chair), []
    monkeypatch.setattr(library, "prototypes", lambda: [prototype] * 55)
    monkeypatch.setattr(library, "members", lambda: members)
    monkeypatch.setattr(library, "member_shape", lambda _: chair)
    monkeypatch.setattr(library, "reconstruct", lambda _: reconstruction)

    shown = contents_of(library, reports.append)
    assert reports[-1].done == reports[-1].total <= contents.PICTURED + contents.WORST
    assert sum(each["memberCount"] for each in shown["prototypes"]) == 50_000
    assert {row[1] for row in shown["members"] if row[-1]} == set(range(54))
    assert shown["members"][-1][0] == "49999.stl"
    assert all(row[-1] for row in shown["members"][-contents.WORST :])
    assert len(json.dumps(shown, allow_nan=False)) < 12e6


def test_an_untrained_library_is_refused_and_the_old_report_stays(tmp_path):
    (tmp_path / "report.html").write_text("old")
    with pytest.raises(LibraryError, match="Train it"):
        write_report(Library.create(tmp_path / "empty.shapekin"), tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text() == "old"
