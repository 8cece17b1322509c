"""Build the extension: a zip for each platform, and the index of a self-hosted repository."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from importlib.metadata import distribution
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MANIFEST = ROOT / "blender_manifest.toml"
WHEEL_CACHE = ROOT / "build" / "wheels"

BLENDER_PYTHONS = ("3.11", "3.13")
ADDON_WHEELS = ("pyzmq==27.3.0", "msgpack==1.2.4")
INSTALLER_WHEEL = "uv==0.14.0"
WHEEL_TAGS = {
    "windows-x64": ["win_amd64"],
    "macos-arm64": ["macosx_11_0_arm64"],
    "linux-x64": ["manylinux_2_28_x86_64", "manylinux2014_x86_64"],
}
THIS_PLATFORM = {"win32": "windows-x64", "darwin": "macos-arm64"}.get(sys.platform, "linux-x64")


def build(out_dir: Path, this_platform_only: bool = False) -> list[Path]:
    """Write the zips and index.json into `out_dir`, in place of earlier ones. Returns the zips."""
    out_dir.mkdir(parents=True, exist_ok=True)
    for stale in out_dir.glob("shapekin-*.zip"):
        stale.unlink()
    with tempfile.TemporaryDirectory() as scratch:
        _run("-m", "hatchling", "build", "--target", "wheel", "--directory", scratch)
        [server_wheel] = Path(scratch).glob("*.whl")
        manifest = tomllib.loads(MANIFEST.read_text(encoding="utf-8"))
        version = manifest["version"]
        if server_wheel.name.split("-")[1] != version:
            raise SystemExit(
                f"{MANIFEST.name} says {version}, but the server is {server_wheel.name}."
            )
        zips = []
        for platform in [THIS_PLATFORM] if this_platform_only else manifest["platforms"]:
            stage = Path(scratch) / platform
            _stage(stage, platform, server_wheel)
            zips.append(out_dir.resolve() / f"shapekin-{version}-{platform.replace('-', '_')}.zip")
            _blender("build", "--source-dir", stage, "--output-filepath", zips[-1])
    _blender("server-generate", "--repo-dir", out_dir.resolve())
    return zips


def _stage(stage: Path, platform: str, server_wheel: Path) -> None:
    """Blender wants the manifest beside `__init__.py`, and everything in one folder."""
    # addon/wire is a link for editors and mypy, which a checkout on Windows may not honour.
    shutil.copytree(ROOT / "addon", stage, ignore=shutil.ignore_patterns("__pycache__", "wire"))
    shutil.copytree(
        ROOT / "server/shapekin/wire", stage / "wire", ignore=shutil.ignore_patterns("__pycache__")
    )
    # These two are plain data for the Set Up button. Blender installs only the manifest's wheels.
    installer = _download(INSTALLER_WHEEL, platform, BLENDER_PYTHONS[0])
    _copy_into(stage / "server" / "payload", [server_wheel, installer])
    wheels = [
        _download(pin, platform, python) for pin in ADDON_WHEELS for python in BLENDER_PYTHONS
    ]
    _copy_into(stage / "wheels", wheels)

    listed = json.dumps([f"./wheels/{wheel.name}" for wheel in wheels])
    manifest = re.sub(
        r"(?m)^platforms = .*$",
        f'platforms = ["{platform}"]\nwheels = {listed}',
        MANIFEST.read_text(encoding="utf-8"),
    )
    (stage / MANIFEST.name).write_text(manifest, encoding="utf-8")


def _download(pin: str, platform: str, python: str) -> Path:
    folder = WHEEL_CACHE / f"{pin.replace('==', '-')}-{platform}-{python}"
    if not any(folder.glob("*.whl")):
        tags = [f"--platform={tag}" for tag in WHEEL_TAGS[platform]]
        options = ["--no-deps", "--only-binary=:all:", f"--python-version={python}", *tags]
        _run("-m", "pip", "download", *options, "--dest", folder, pin)
    return next(folder.glob("*.whl"))


def _copy_into(folder: Path, files: list[Path]) -> None:
    folder.mkdir()
    for file in files:
        shutil.copy(file, folder)


def _blender(*arguments: str | Path) -> None:
    """Blender's own extension tool, which also checks the manifest. It needs no `import bpy`."""
    package = Path(str(distribution("bpy").locate_file("bpy")))
    _run(next(package.glob("*/scripts/addons_core/bl_pkg/cli/blender_ext.py")), *arguments)


def _run(*arguments: str | Path) -> None:
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "dist")
    parser.add_argument("--this-platform-only", action="store_true")
    arguments = parser.parse_args()
    for path in build(arguments.out, arguments.this_platform_only):
        print(f"{path}  {path.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
