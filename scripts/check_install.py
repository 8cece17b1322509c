"""Install Shapekin into clean environments, from a wheel and from a git URL, and use each.

The git URL gives the last commit, and the wheel the working tree. Everything runs outside the
checkout.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

_WRITE_CHAIRS = """
from shapekin.files import write_ply, write_seg
from shapekin.generators import generate
for seed in range(6):
    shape, labels = generate("chair", seed)
    write_ply(f"chairs/{seed}.ply", shape)
    write_seg(f"chairs/{seed}.seg", labels)
"""
_ASK_SERVER = """
import shapekin
with shapekin.Client() as client:
    client.import_library("Chairs", "chairs.shapekin")
    assert "seat" in client.segment("Chairs", shapekin.read_shape("chairs/4.ply")).labels.names
"""


class Environment:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._programs = folder / "venv" / ("Scripts" if sys.platform == "win32" else "bin")
        self._variables = {**os.environ, "SHAPEKIN_HOME": str(folder / "home")}
        self._variables.pop("PYTHONPATH", None)

    def start(self, program: str, *arguments: str) -> subprocess.Popen[str]:
        command = [str(self._programs / program), *arguments]
        return subprocess.Popen(
            command, cwd=self.folder, env=self._variables, stdout=subprocess.PIPE, text=True
        )

    def run(self, program: str, *arguments: str) -> str:
        with self.start(program, *arguments) as process:
            output, _ = process.communicate()
        if process.returncode:
            raise SystemExit(f"{output}\nFailed: {program} {' '.join(arguments)}")
        return output

    def shapekin(self, command: str) -> list[dict]:
        output = self.run("shapekin", *command.split(), "--json")
        return [json.loads(line) for line in output.splitlines()]


def use(environment: Environment) -> None:
    environment.run("python", "-c", _WRITE_CHAIRS)
    (environment.folder / "short.toml").write_text("steps = 30\nmatcher_steps = 6\n")
    environment.shapekin("train chairs --out chairs.shapekin --settings short.toml")
    environment.shapekin("teach chairs.shapekin chairs/0.ply chairs/1.ply")
    (segmented,) = environment.shapekin("segment chairs.shapekin chairs/2.ply --out parts")
    (matched,) = environment.shapekin("match chairs.shapekin chairs/3.ply --out fitted")
    if "seat" not in segmented["parts"] or Path(matched["asset"]).name != "3.ply":
        raise SystemExit(f"Wrong answers: {segmented}, {matched}")
    environment.run("shapekin", "report", "chairs.shapekin", "--out", "report.html")
    with environment.start("shapekin", "serve") as server:
        try:
            while server.poll() is None and not any(environment.folder.glob("home/connection.*")):
                time.sleep(0.1)
            environment.run("python", "-c", _ASK_SERVER)
        finally:
            server.terminate()


def check(python: str, requirement: str, options: argparse.Namespace) -> str:
    """The versions that were seen to work."""
    with tempfile.TemporaryDirectory() as name:
        shared = ["--system-site-packages"] if options.system_site_packages else []
        subprocess.run([python, "-m", "venv", *shared, Path(name, "venv")], check=True)
        environment = Environment(Path(name))
        install = ("-m", "pip", "install", "--quiet", "--no-compile", requirement, *options.also)
        environment.run("python", *install)
        use(environment)
        found = {
            each["source"]: each["value"].split()[0] for each in environment.shapekin("doctor")
        }
    return ", ".join(f"{name} {found[name]}" for name in ("python", "torch", "numpy", "numba"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="*", default=[sys.executable], metavar="PYTHON")
    parser.add_argument(
        "--also", action="append", default=[], help="another requirement, such as torch==2.13.0"
    )
    parser.add_argument(
        "--system-site-packages", action="store_true", help="use the interpreter's own torch"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as built:
        build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", built]
        subprocess.run([*build, str(ROOT)], check=True, stdout=subprocess.DEVNULL)
        sources = {"wheel": str(next(Path(built).glob("*.whl"))), "git": f"git+{ROOT.as_uri()}"}
        for python in options.pythons:
            for source, requirement in sources.items():
                print(f"{source}: works with {check(python, requirement, options)}", flush=True)


if __name__ == "__main__":
    main()
