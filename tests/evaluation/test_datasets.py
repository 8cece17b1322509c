import json
import pickle

import h5py
import numpy as np
import pytest

from shapekin.evaluation.datasets import load_modelnet, load_shapenetpart
from shapekin.wire.errors import InputError

CAR, TABLE = "02958343", "04379243"
POINTS = np.arange(15).reshape(5, 3) ** 2 / 8
CAR_PARTS = np.array([0, 3, 3, 1, 0])


def write(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(contents, str):
        path.write_text(contents)
    else:
        np.savetxt(path, contents, fmt="%g")


def write_archive(path, **arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


def write_splits(folder):
    for split, entry in (("train", f"{TABLE}/a"), ("val", f"{CAR}/a")):
        path = folder / "train_test_split" / f"shuffled_{split}_file_list.json"
        write(path, json.dumps([f"shape_data/{entry}"]))


def seven_columns(folder):
    write_splits(folder)
    write(folder / CAR / "a.txt", np.c_[POINTS, np.ones((5, 3)), CAR_PARTS + 8])
    write(folder / TABLE / "a.txt", np.c_[POINTS, np.ones((5, 3)), np.full(5, 49)])


def points_and_labels(folder):
    write_splits(folder)
    for synset, parts in ((CAR, CAR_PARTS + 1), (TABLE, np.full(5, 3))):
        write(folder / synset / "points" / "a.pts", POINTS)
        write(folder / synset / "points_label" / "a.seg", parts)


def archives(folder):
    for split, label, parts in (("val", 3, CAR_PARTS + 8), ("train", 15, np.full(5, 49))):
        path = folder / f"ply_data_{split}0.h5"
        write_archive(path, data=[POINTS], label=[[label]], pid=np.uint8([parts]))


@pytest.mark.parametrize("layout", [seven_columns, points_and_labels, archives])
def test_every_layout_of_shapenetpart_gives_the_same_records(layout, tmp_path):
    layout(tmp_path)
    records = pickle.loads(pickle.dumps(load_shapenetpart(tmp_path)))
    car, table = sorted(records, key=lambda record: record.category)
    assert [(each.category, each.split) for each in (car, table)] == [
        ("car", "val"),
        ("table", "train"),
    ]
    shape, labels = car.read()
    assert shape.source == car.source != table.source
    np.testing.assert_array_equal(shape.vertices, POINTS)
    assert labels.names == ("1", "2", "3", "4")
    np.testing.assert_array_equal(labels.indices, CAR_PARTS)
    assert table.read()[1].to_text() == ["3"] * 5


def test_a_flat_folder_is_one_category_whose_shapes_share_their_part_names(tmp_path):
    for name, parts in (("a", "roof\n" * 5), ("b", "wheel\n" * 4 + "car body\n")):
        write(tmp_path / "cars" / f"{name}.pts", POINTS)
        write(tmp_path / "cars" / f"{name}.seg", parts)
    write(tmp_path / "cars" / "unlabelled.pts", POINTS)
    first, second = load_shapenetpart(tmp_path / "cars")
    assert (first.category, first.split) == ("cars", None)
    assert first.read()[1].names == second.read()[1].names == ("car body", "roof", "wheel")
    assert second.read()[1].to_text() == ["wheel"] * 4 + ["car body"]


def test_modelnet_folders_are_listed_without_reading_the_meshes(tmp_path):
    # As in many of ModelNet's files, the counts are joined to the keyword.
    write(tmp_path / "bed/train/bed_0001.off", "OFF3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n")
    write(tmp_path / "bed/train/._bed_0001.off", "left by macOS")
    write(tmp_path / "desk/test/desk_0002.off", "damaged")
    bed, desk = load_modelnet(tmp_path)
    assert (bed.category, bed.split, desk.category, desk.split) == ("bed", "train", "desk", "test")
    assert len(bed.shape().triangles) == 1
    assert bed.read()[1] is None
    with pytest.raises(InputError, match="desk_0002"):
        desk.shape()


def test_modelnet_archives(tmp_path):
    write(tmp_path / "shape_names.txt", "bed\nnight_stand\n")
    clouds = np.float16([POINTS, -POINTS])
    write_archive(tmp_path / "ply_data_test0.h5", data=clouds, label=np.uint8([[1], [0]]))
    first, second = load_modelnet(tmp_path)
    assert (first.category, second.category, second.split) == ("night_stand", "bed", "test")
    np.testing.assert_array_equal(second.shape().vertices, -POINTS)


@pytest.mark.parametrize("load", [load_modelnet, load_shapenetpart])
def test_the_wrong_folder_is_refused_with_the_expected_layouts(load, tmp_path):
    with pytest.raises(InputError, match=r"Name a folder with .*\.h5"):
        load(tmp_path)
    with pytest.raises(InputError, match="not a folder"):
        load(tmp_path / "missing")


@pytest.mark.parametrize(
    ("layout", "file", "contents", "cause"),
    [
        (seven_columns, f"{CAR}/a.txt", "0 0 0 0 0 1 47\n", "a car has the parts 8 to 11"),
        (seven_columns, f"{CAR}/a.txt", "0 0 0\n", r"a\.txt"),
        (seven_columns, "train_test_split/shuffled_val_file_list.json", "[", r"list\.json"),
        (points_and_labels, f"{CAR}/points_label/a.seg", "1\n", "1 labels for 5 points"),
        (archives, "ply_data_val0.h5", "not an archive", r"val0\.h5"),
    ],
)
def test_damaged_files_are_named(layout, file, contents, cause, tmp_path):
    layout(tmp_path)
    write(tmp_path / file, contents)
    with pytest.raises(InputError, match=cause):
        [record.read() for record in load_shapenetpart(tmp_path)]
