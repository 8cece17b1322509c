"""Run the add-on's tests on the oldest and the newest Blender that it supports.

Each bpy gets an environment of its own under build/, without torch. The server runs from this one.
Other arguments are passed to pytest.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BLENDERS = {
    "4.2": ("3.11", ["bpy>=4.2.13,<4.3", "numpy<2"]),
    "5.2": ("3.13", ["bpy>=5.2,<5.3"]),
}


def prepare(version: str) -> Path:
    """The Python of the environment for this Blender. uv finds or fetches the right release."""
    python_version, packages = BLENDERS[version]
    folder = ROOT / "build" / f"blender-{version}"
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not python.exists():
        venv = [sys.executable, "-m", "uv", "venv", "--no-project", "--seed", str(folder)]
        # pyenv hides the releases that are not selected.
        variables = {**os.environ, "PYENV_VERSION": python_version}
        subprocess.run([*venv, "--python", python_version], env=variables, check=True)
    # pip rather than uv, so that the index settings are those that made the main environment.
    subprocess.run([python, "-m", "pip", "install", "--quiet", "pytest", *packages], check=True)
    return python


def passes(version: str, pytest_arguments: list[str]) -> bool:
    # pyzmq and msgpack are left out: the add-on must bring its own.
    variables = {**os.environ, "SHAPEKIN_PYTHON": sys.executable}
    command = [str(prepare(version)), "-m", "pytest", "--confcutdir", "tests/addon", "tests/addon"]
    return subprocess.run([*command, *pytest_arguments], cwd=ROOT, env=variables).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--blender", choices=BLENDERS, help="only this version")
    arguments, pytest_arguments = parser.parse_known_args()
    versions = [arguments.blender] if arguments.blender else BLENDERS
    results = {version: passes(version, pytest_arguments) for version in versions}
    for version, passed in results.items():
        print(f"Blender {version}: {'passed' if passed else 'FAILED'}")
    return not all(results.values())


if __name__ == "__main__":
    sys.exit(main())
