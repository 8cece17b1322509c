import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from shapekin import Library
from shapekin.cli import learning
from shapekin.library import starters

TRAIN = "train kit --out lib --settings short.toml --no-orient"


@pytest.fixture(autouse=True)
def short_settings(in_own_folder):
    Path("short.toml").write_text("steps = 12\npoints = 256\nprototypes = 3\ndimensions = 1\n")


def test_train_suggest_teach_and_train_again(shapekin, kit):
    (trained,) = shapekin(TRAIN, "--prototypes", 2, "--json").records
    assert (trained["members"], trained["prototypes"], trained["dimensions"]) == (4, 2, 1)

    suggested = shapekin("suggest lib --count 2").out.splitlines()
    assert len(set(suggested) & set(map(str, kit))) == 2
    shapekin("teach lib", *suggested)
    assert "3 prototypes from 4 shapes" in shapekin(TRAIN).out
    assert {each["source"] for each in shapekin("examples lib --json").records} == set(suggested)

    rest = shapekin("suggest lib --count 9 --json")
    assert {each["source"] for each in rest.records} == set(map(str, kit)) - set(suggested)
    assert "only 2 members" in rest.err


def test_train_passes_on_every_option(shapekin, monkeypatch, lib):
    given = {}
    monkeypatch.setattr(
        Library, "train", lambda *_, **options: given.update(options) or Library(lib)
    )
    shapekin(
        "train kit --out lib --preset paper --seed 7 --dimensions 0 --resume --log-dir logs "
        "--alignment rigid --basis pointwise --supervision parts --split-pieces --device cpu"
    )
    expected = {"preset": "paper", "seed": 7, "dimensions": 0, "resume": True, "device": "cpu"}
    expected |= {"log_dir": Path("logs"), "alignment": "rigid", "basis": "pointwise"}
    expected |= {"supervision": "parts", "split_pieces": True, "orient": None, "prototypes": None}
    assert given.items() >= expected.items()


def test_train_skips_bad_files_and_says_so(shapekin, kit):
    Path("kit/broken.obj").write_text("v 1 2\n")
    Path("kit/sofa.fbx").touch()
    run = shapekin(TRAIN, status=1)
    assert all(text in run.err for text in ("broken.obj", "sofa.fbx", "add-on", "Skipped 2 inputs"))
    assert Library("lib").info().members == 4


def test_interrupted_training_keeps_a_library_and_resumes(shapekin, kit, monkeypatch):
    @contextmanager
    def press_ctrl_c():
        def progress(state):
            if state.stage.startswith("Learning") and state.done > 3:
                signal.raise_signal(signal.SIGINT)

        yield progress

    with monkeypatch.context() as patch:
        patch.setattr(learning, "progress_bar", press_ctrl_c)
        assert "holds what was learned so far" in shapekin(TRAIN, status=130).err
    shapekin("reconstruct lib kit/chair0.ply --out out --no-refine")
    shapekin(TRAIN, "--resume")


@pytest.mark.parametrize("command", ["train kit --out kit/chair0.ply", "teach kit/chair0.ply kit"])
def test_a_shape_is_never_taken_for_the_library(shapekin, kit, command):
    before = kit[0].read_bytes()
    assert "chair0.ply" in shapekin(command, status=1).err
    assert kit[0].read_bytes() == before


def test_one_example_is_enough_to_segment(shapekin, kit):
    (taught,) = shapekin("teach new kit/chair0.ply --json").records
    (segmented,) = shapekin("segment new kit/chair1.ply --out out --json").records
    assert (taught["source"], segmented["prototype"]) == (str(kit[0]), None)
    assert {"seat", "back"} <= set(segmented["parts"]) <= set(taught["parts"])
    assert "not trained" in shapekin("info new").out


def test_teach_goes_past_bad_labels(shapekin, kit):
    Path("kit/chair0.seg").write_text("seat\n" * 5)
    Path("kit/chair1.seg").unlink()
    assert "5 lines" in shapekin("teach new kit/chair0.ply", status=1).err
    assert not Path("new").exists()
    assert "Skipped 2 inputs, named above. Taught 2" in shapekin("teach new kit", status=1).err


def test_forget_takes_all_or_none(shapekin, kit):
    shapekin("teach new", *kit[:2])
    assert "chair2.ply is no example" in shapekin("forget new", kit[0], kit[2], status=1).err
    assert len(shapekin("examples new").out.splitlines()) == 2
    kit[0].unlink()
    shapekin("forget new kit/chair0.ply")
    assert shapekin("examples new").out.startswith(f"{kit[1]}: ")


def test_names_stay_text(shapekin, put_chair):
    path = put_chair("[bold]{x}.ply", labelled=True)
    seg = path.with_suffix(".seg")
    seg.write_text(seg.read_text().replace("seat", "[/red]:smile:").replace("legs", "\x1b[2J"))
    for run in (shapekin("teach new", path), shapekin("examples new"), shapekin("info new")):
        assert "[/red]:smile:" in run.out
        assert "\\x1b[2J" in run.out
        assert "\x1b" not in run.out + run.err


def test_a_starter_is_copied_and_replaces_nothing(shapekin, taught_library_path, monkeypatch):
    monkeypatch.setattr(starters, "starter_path", lambda name, folder: taught_library_path)
    assert shapekin("starters").out.split() == list(starters.NAMES)
    assert shapekin("starters chairs").out == "chairs.shapekin\n"
    assert Library("chairs.shapekin").info().members == 24
    assert "exists" in shapekin("starters Tables --out chairs.shapekin", status=1).err
    assert "Choose from Chairs" in shapekin("starters sofas", status=1).err
