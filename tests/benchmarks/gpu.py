"""Run every GPU test and benchmark within eight minutes, and print a short table.

Needs neither Blender nor a network. Each step's whole output is kept in build/gpu/.
"""

import argparse
import contextlib
import json
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil
import torch

from shapekin.kernels import backend_status

from .chamfer_rivals import OURS, RIVALS
from .timing import print_table

ROOT = Path(__file__).parents[2]
SIZES = ["640x1024x1024", "32x2048x2048"]
BENCHMARKS = ["training_step", "assignment"]
SECONDS = 450  # Half a minute of the eight is left for starting and for the self-check.


class Step(NamedTuple):
    name: str
    arguments: list[str]
    """What follows `python -m`."""
    share: int
    """Of the time that is left, relative to the later steps."""


class Outcome(NamedTuple):
    status: str
    seconds: float
    lines: list[str]


def plan(device: str, sizes: list[str]) -> list[Step]:
    # Naming the files keeps pytest from collecting the add-on's tests, which import Blender.
    files = sorted((ROOT / "tests").rglob("test_*.py"))
    marked = [str(path) for path in files if re.search(rb"\bmark\.gpu\b", path.read_bytes())]
    on_device = ["--device", device]
    return [
        Step("tests", ["pytest", "-q", "-m", "gpu", *marked], 4),
        *(Step(name, [f"tests.benchmarks.{name}", *on_device], 2) for name in BENCHMARKS),
        *(
            Step(name, ["tests.benchmarks.chamfer_rivals", name, *sizes, *on_device], 1)
            for name in (OURS, *RIVALS)
        ),
    ]


def run_steps(steps: list[Step], seconds: float, logs: Path) -> dict[str, Outcome]:
    """Time that one step does not use goes to the later ones."""
    logs.mkdir(parents=True, exist_ok=True)
    deadline, outcomes = time.monotonic() + seconds, {}
    for done, step in enumerate(steps):
        limit = (
            (deadline - time.monotonic()) * step.share / sum(each.share for each in steps[done:])
        )
        print(f"{step.name} (at most {limit:.0f} s)", file=sys.stderr, flush=True)
        outcomes[step.name] = run_step(step, limit, logs / f"{step.name.replace(' ', '_')}.log")
    return outcomes


def run_step(step: Step, limit: float, log: Path) -> Outcome:
    start = time.monotonic()
    command = [sys.executable, "-X", "utf8", "-u", "-m", *step.arguments]
    with log.open("wb") as output:
        process = subprocess.Popen(command, cwd=ROOT, stdout=output, stderr=subprocess.STDOUT)
    try:
        status = "failed" if process.wait(limit) else "ok"
    except subprocess.TimeoutExpired:
        status = "out of time"
    finally:
        if process.poll() is None:
            kill_with_children(process)
    return Outcome(status, time.monotonic() - start, log.read_text("utf-8", "replace").splitlines())


def kill_with_children(process: subprocess.Popen[bytes]) -> None:
    for child in psutil.Process(process.pid).children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            child.kill()
    process.kill()
    process.wait()


def chamfer_rows(outcomes: dict[str, Outcome], sizes: list[str]) -> list[list[str]]:
    """A row of milliseconds for each implementation, and our lead over the fastest rival."""
    times: dict[str, list[float | str]] = {}
    for name in (OURS, *RIVALS):
        reports = [json.loads(line) for line in outcomes[name].lines if line.startswith('{"')]
        found = {size: seconds for report in reports for size, seconds in report.items()}
        times[name] = [found.get(size, outcomes[name].status) for size in sizes]
    rows = [
        [name, *(each if isinstance(each, str) else f"{each * 1e3:.3f}" for each in row)]
        for name, row in times.items()
    ]
    leads = []
    for ours, *rivals in zip(*times.values(), strict=True):
        timed = [each for each in rivals if isinstance(each, float)]
        leads.append(f"{min(timed) / ours:.1f}x" if timed and isinstance(ours, float) else "none")
    return [*rows, ["Lead over the fastest that ran", *leads]]


def print_results(outcomes: dict[str, Outcome], sizes: list[str]) -> None:
    print_table(["Chamfer, forward and backward (ms)", *sizes], chamfer_rows(outcomes, sizes))
    for name in BENCHMARKS:
        if table := [line for line in outcomes[name].lines if line.startswith("|")]:
            print("", *table, sep="\n")
    rows = []
    for name, (status, seconds, lines) in outcomes.items():
        is_telling = lines and (name == "tests" or status == "failed")
        rows.append([name, status, f"{seconds:.0f}", lines[-1][:70] if is_telling else ""])
    print()
    print_table(["Step", "Result", "Seconds", "Last line"], rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="cpu rehearses the command without a card")
    parser.add_argument("--sizes", nargs="+", default=SIZES, help="BxNxM")
    options = parser.parse_args()
    on_card = torch.device(options.device).type == "cuda"
    if on_card and not torch.cuda.is_available():
        sys.exit("torch finds no CUDA card. `shapekin doctor` says why.")
    machine = torch.cuda.get_device_name(options.device) if on_card else "No card: a rehearsal"
    problems = [f"{each.device}: {each.problem}" for each in backend_status() if each.problem]
    logs = ROOT / "build" / "gpu"
    outcomes = run_steps(plan(options.device, options.sizes), SECONDS, logs)
    print(f"\n{machine}, torch {torch.__version__}. Logs are in {logs}.", *problems, "", sep="\n")
    print_results(outcomes, options.sizes)
    return any(each.status != "ok" for name, each in outcomes.items() if name not in RIVALS)


if __name__ == "__main__":
    sys.exit(main())
