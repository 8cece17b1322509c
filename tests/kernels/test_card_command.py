"""The parts of `make gpu` that need no card."""

from pathlib import Path

import psutil

from tests.benchmarks.gpu import Outcome, Step, chamfer_rows, plan, run_step, run_steps


def test_only_files_with_gpu_tests_are_collected():
    names = {Path(argument).name for argument in plan("cuda", [])[0].arguments}
    assert "test_cuda.py" in names
    assert "test_pool.py" not in names


def test_a_failure_does_not_stop_the_later_steps(tmp_path):
    outcomes = run_steps([Step("a", ["no_such_module"], 1), Step("b", ["this"], 1)], 60, tmp_path)
    assert [each.status for each in outcomes.values()] == ["failed", "ok"]
    assert "no_such_module" in (tmp_path / "a.log").read_text()


def test_a_step_that_overruns_is_ended(tmp_path):
    before = psutil.Process().children()
    step = Step("slow", ["timeit", "import time; time.sleep(60)"], 1)
    assert run_step(step, 0.2, tmp_path / "slow.log").status == "out of time"
    assert set(psutil.Process().children()) <= set(before)


def test_the_table_shows_missing_and_unfinished_rivals():
    outcomes = {
        "Shapekin": Outcome("ok", 1, ['{"a": 0.001}', '{"b": 0.002}']),
        "chamferdist": Outcome("ok", 1, ['{"a": "missing", "b": "missing"}']),
        "KeOps": Outcome("out of time", 1, ["[KeOps] Compiling", '{"a": 0.003}']),
        "compiled torch": Outcome("failed", 1, ['{"a": 0.005}', "Traceback"]),
    }
    assert [row[1:] for row in chamfer_rows(outcomes, ["a", "b"])] == [
        ["1.000", "2.000"],
        ["missing", "missing"],
        ["3.000", "out of time"],
        ["5.000", "failed"],
        ["3.0x", "none"],
    ]
