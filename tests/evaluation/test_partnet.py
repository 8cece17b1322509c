import json

import pytest

from shapekin.cli import main
from shapekin.evaluation.partnet import load_matching_set, load_partnet
from shapekin.files import write_ply
from shapekin.wire.errors import InputError

HIERARCHY = {
    "name": "chair",
    "children": [
        {"name": "chair_back", "children": [{"name": "bar", "objs": ["new-0", "new-1"]}]},
        {"name": "chair_seat", "objs": ["original-2"]},
    ],
}


@pytest.fixture
def partnet(tmp_path):
    for number, category in enumerate(["Chair", "Chair", "Chair", "Table"]):
        place = tmp_path / "data_v0" / str(number)
        (place / "objs").mkdir(parents=True)
        (place / "meta.json").write_text(json.dumps({"model_cat": category}))
        (place / "result.json").write_text(json.dumps([HIERARCHY]))
        for z, name in enumerate(["new-0", "new-1", "original-2"]):
            (place / "objs" / f"{name}.obj").write_text(f"v 0 0 {z}\nv 1 0 {z}\nv 0 1 {z}\nf 1 2 3")
    splits = tmp_path / "stats" / "train_val_test_split"
    splits.mkdir(parents=True)
    for number, split in enumerate(["train", "val", "test"]):
        (splits / f"Chair.{split}.json").write_text(json.dumps([{"anno_id": str(number)}]))
    return tmp_path


def test_partnet_gives_whole_meshes_with_their_top_parts(partnet):
    records = load_partnet(partnet)
    assert [(each.category, each.split) for each in records[1:]] == [
        ("chair", "val"),
        ("chair", "test"),
        ("table", None),
    ]
    shape, labels = records[0].read()
    assert shape.vertices[shape.triangles][:, 0, 2].tolist() == [0, 1, 2]
    assert labels.to_text() == ["chair_back", "chair_back", "chair_seat"]


def test_one_category_must_be_chosen(partnet):
    train, test = load_matching_set(partnet / "data_v0", "Chair")
    assert [each.source[-1] for each in train + test] == ["0", "2"]
    with pytest.raises(InputError, match="chair, table"):
        load_matching_set(partnet)
    with pytest.raises(InputError, match="both training and test"):
        load_matching_set(partnet, "table")


@pytest.mark.parametrize("text", ["", "[]", "[3]", '[{"name": "chair"}]'])
def test_a_broken_hierarchy_is_named(partnet, text):
    (partnet / "data_v0/0/result.json").write_text(text)
    with pytest.raises(InputError, match=r"result\.json"):
        load_partnet(partnet)[0].read()


def test_the_command_scores_both_states_at_each_cut(chairs, tmp_path, capsys):
    for number, (shape, _) in enumerate(chairs[:3]):
        write_ply(tmp_path / ("library" if number else "targets") / f"{number}.ply", shape)
    assert main(["evaluate", "matcher", str(tmp_path), "--steps", "3", "--json"]) == 0
    rows = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    expected = [(state, cut) for state in ("untrained", "trained") for cut in (0, 25, 50)]
    assert [(row["row"], row["cut"]) for row in rows] == expected
    assert all(0 < row["best_of_10"] <= row["top_1"] for row in rows)
