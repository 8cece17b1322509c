import json
import subprocess
import sys

from shapekin.generators import generate


def test_two_processes_stay_identical_through_a_reassignment(tmp_path, pytestconfig):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [*torchrun, "-m", "tests.training.two_ranks", tmp_path]
    subprocess.run(command, check=True, cwd=pytestconfig.rootpath, timeout=300)
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2))
    assert first == second
    assert first["matcher"]
    assert first["copies"][0][0] == 2
    assert first["losses"][-1] < first["losses"][0]
    assert first["members"] == [generate("mug", seed)[0].source for seed in range(70)]
