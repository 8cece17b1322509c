import errno
from pathlib import Path

import numpy as np
import pytest

from shapekin import Library
from shapekin.cli.outputs import output_names
from shapekin.files import read_labels, read_shape

pytestmark = pytest.mark.usefixtures("lib")


def written(folder="out"):
    return sorted(path.name for path in Path(folder).glob("[!.]*"))


@pytest.mark.parametrize("method", ["combined", "prototype"])
def test_seg_holds_the_librarys_answer(shapekin, put_chair, method):
    path = put_chair("a.ply")
    (record,) = shapekin("segment lib a.ply --out deep/out --json --method", method).records
    lines = Path("deep/out/a.seg").read_text().splitlines()
    assert lines == Library("lib").segment(path, method).labels.to_text()
    assert record["source"] == str(path)
    assert record["parts"] == {name: lines.count(name) for name in lines}


@pytest.mark.parametrize("format", ["ply", "glb"])
def test_meshes_hold_the_parts(shapekin, put_chair, format):
    put_chair("a.ply")
    (record,) = shapekin("segment lib a.ply --out out --json --format", format).records
    assert Path(record["output"]).samefile(f"out/a.{format}")
    labels = read_labels(record["output"], read_shape(record["output"]))
    assert set(labels.names) == set(record["parts"])


def test_reconstruct_writes_in_the_inputs_frame(shapekin, chairs):
    cloud = chairs[24][0].vertices * 10 + 5e6
    np.savetxt("far.xyz", cloud)
    (refined,) = shapekin("reconstruct lib far.xyz --out out --json").records
    points = read_shape("out/far.ply").vertices
    assert np.abs(points.mean(axis=0) - cloud.mean(axis=0)).max() < np.ptp(cloud, axis=0).max() / 2
    assert len(refined["coefficients"]) == Library("lib").info().dimensions

    (plain,) = shapekin("reconstruct lib far.xyz --out out --json --no-refine").records
    assert refined["error"] < plain["error"]


def test_a_poor_fit_is_written_and_flagged(shapekin):
    ball = np.random.default_rng(0).normal(size=(2000, 3))
    np.save("ball.npy", ball / np.linalg.norm(ball, axis=1, keepdims=True))
    assert "POOR FIT" in shapekin("reconstruct lib ball.npy --out out").out
    assert written() == ["ball.ply"]


def test_bad_files_are_named_and_skipped(shapekin, put_chair):
    put_chair("in/good.ply")
    Path("in/bad.off").write_text("OFF\n3 1 0\n")
    Path("in/dot.xyz").write_text("1 2 3\n")
    run = shapekin("segment lib in gone.obj --out out --json", status=1)
    assert all(text in run.err for text in ("bad.off", "dot.xyz", "gone.obj", "Skipped 3"))
    assert len(run.records) == 1
    assert written() == ["good.seg"]


@pytest.mark.parametrize(
    ("inputs", "names"),
    [
        ("a.obj b.v2.obj", "a b.v2"),
        ("a.obj a.glb b.obj", "a.obj a.glb b"),
        ("old/a.obj new/a.obj", "old-a new-a"),
        ("old/a.obj new/A.obj old-a.obj", "{}-old-a new-A old-a"),
        ("x/in/a.obj y/in/a.obj y/in/a.stl", "x-in-a.obj y-in-a.obj a.stl"),
    ],
)
def test_equal_stems_get_names_that_tell_them_apart(tmp_path, inputs, names):
    expected = [f"{name}.seg" for name in names.format(tmp_path.name).split()]
    assert output_names(list(map(Path, inputs.split())), ".seg") == expected


def test_names_that_differ_only_in_case_stay_apart():
    names = output_names([Path("a.obj"), Path("A.obj"), Path("a.OBJ")], ".seg")
    assert len({name.lower() for name in names}) == 3


def test_results_replace_earlier_ones_and_are_not_read_as_inputs(shapekin, put_chair):
    put_chair("in/a.ply")
    for _ in range(2):
        shapekin("reconstruct lib in --out in/out --no-refine")
    assert written("in/out") == ["a.ply"]


def test_no_result_replaces_an_input(shapekin, put_chair):
    path = put_chair("in/a.ply")
    before = path.read_bytes()
    Path("link").symlink_to("in")
    for command in ("reconstruct lib in --out in", "segment lib in --format ply --out link"):
        assert "is an input" in shapekin(command, status=1).err
    assert path.read_bytes() == before


def test_no_result_replaces_an_example_or_its_labels(shapekin, put_chair):
    example = put_chair("in/a.ply", labelled=True)
    before = example.read_bytes(), Path("in/a.seg").read_bytes()
    put_chair("in/b.ply", 1)
    put_chair("other/a.ply", 2)
    shapekin("teach lib in/a.ply")
    assert "labels of an example" in shapekin("segment lib in --out in", status=1).err
    assert "is an example" in shapekin("reconstruct lib other --out in", status=1).err
    assert (example.read_bytes(), Path("in/a.seg").read_bytes()) == before
    assert written("in") == ["a.ply", "a.seg", "b.ply", "b.seg"]


def test_among_the_inputs_only_untouched_results_are_replaced(shapekin, put_chair):
    put_chair("in/a.ply")
    put_chair("in/b.ply", 1, labelled=True)
    own_labels = Path("in/b.seg").read_text()
    assert "b.seg is not a result" in shapekin("segment lib in --out in", status=1).err
    shapekin("segment lib in/a.ply --out in --method prototype")
    corrected = Path("in/a.seg").read_text().replace("seat", "cushion")
    Path("in/a.seg").write_text(corrected)
    assert "Skipped 2" in shapekin("segment lib in --out in", status=1).err
    assert (Path("in/a.seg").read_text(), Path("in/b.seg").read_text()) == (corrected, own_labels)


def test_torchrun_ranks_share_the_inputs(shapekin, put_chair, monkeypatch):
    for name in ("in/x/a.ply", "in/y/a.ply", "in/z.ply"):
        put_chair(name)
    monkeypatch.setenv("WORLD_SIZE", "2")
    for rank, names in enumerate([["x-a.ply", "z.ply"], ["y-a.ply"]]):
        monkeypatch.setenv("RANK", str(rank))
        shapekin(f"reconstruct lib in --no-refine --out out{rank}")
        assert written(f"out{rank}") == names


def test_a_full_disk_stops_the_run_with_one_line(shapekin, put_chair, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    put_chair("a.ply")
    monkeypatch.setattr(Path, "write_bytes", full)
    assert "a.seg: No space left" in shapekin("segment lib a.ply --out out", status=1).err
    assert not list(Path("out").iterdir())
