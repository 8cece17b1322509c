import json

import numpy as np
import pytest

from shapekin.cli import main
from shapekin.evaluation.metrics import part_iou
from shapekin.generators import generate
from shapekin.geometry.sampling import sample_surface


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Tables and airplanes as ModelNet lays its shapes out, and tables as labelled clouds."""
    folder = tmp_path_factory.mktemp("sets")
    (folder / "small.toml").write_text("points = 128\nbatch_size = 8\nsteps = 30\nprototypes = 2")
    for kind in ("table", "airplane"):
        for seed in range(12):
            shape, _ = generate(kind, seed)
            path = folder / "modelnet" / kind / ("test" if seed < 4 else "train") / f"{seed}.off"
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("w") as file:
                file.write(f"OFF\n{len(shape.vertices)} {len(shape.triangles)} 0\n")
                np.savetxt(file, shape.vertices)
                np.savetxt(file, np.insert(shape.triangles, 0, 3, axis=1), "%d")
    (folder / "tables").mkdir()
    for seed in range(12):
        shape, labels = generate("table", seed)
        samples = sample_surface(shape, 600)
        np.savetxt(folder / "tables" / f"{seed}.pts", samples.points)
        np.savetxt(
            folder / "tables" / f"{seed}.seg", np.take(labels.to_text(), samples.elements), "%s"
        )
    return folder


@pytest.fixture
def evaluate(folder, capsys):
    def evaluate(table, data, *options):
        settings = ["--preset", "quick", "--settings", str(folder / "small.toml"), "--json"]
        assert main(["evaluate", table, str(folder / data), *settings, *options]) == 0
        return {r["row"]: r for r in map(json.loads, capsys.readouterr().out.splitlines())}

    return evaluate


def test_table_1_separates_two_classes_and_each_addition_lowers_the_error(evaluate):
    options = ["--row", "prototypes", "--row", "implicit-5-supervised", "--refine", "--runs", "2"]
    options += ["--steps", "60"]
    plain, full = evaluate("table1", "modelnet", *options).values()
    assert len(full["runs"]) == 2
    assert full["accuracy"] >= 85
    assert full["refined_test_chamfer"] < full["test_chamfer"]
    assert full["chamfer"] < plain["chamfer"]


def test_table_2_gains_from_orientation_search(evaluate):
    row = ["--row", "prototypes"]
    searched, as_they_lie = (
        evaluate("table2", "modelnet", *row, *more) for more in ([], ["--no-orient"])
    )
    assert searched["prototypes"]["chamfer"] < as_they_lie["prototypes"]["chamfer"]


def test_tables_3_and_4_carry_parts(evaluate):
    row = evaluate("table3", "tables", "--encoder", "per-class", "--steps", "10")["per-class"]
    assert min(row["random/mean"], row["vote/tables"]) > 60
    assert evaluate("table4", "tables", "--percent", "80")["80%"]["mean"] > 60


def test_table_5_classifies_from_each_feature_set(evaluate):
    row = evaluate("table5", "modelnet")["svm"]
    assert min(row["distances"], row["distances_and_coordinates"], row["embedding"]) >= 75


def test_iou_counts_an_absent_part_as_one():
    iou = part_iou(np.array([0, 0, 1]), np.array([0, 1, 1]), np.array([1.0, 1, 2]), parts=3)
    assert iou == pytest.approx((1 / 2 + 2 / 3 + 1) / 3)
