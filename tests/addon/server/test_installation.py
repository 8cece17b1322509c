"""The set-up with the zip's real uv, offline, on a small wheel that stands in for the server's."""

import os
import shutil
import sys
import time
import zipfile
from pathlib import Path

import pytest

from tests.waiting import wait_until


def write_server_wheel(payload, program="pass"):
    with zipfile.ZipFile(payload / "shapekin-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("shapekin/service/__main__.py", program)
        about = "shapekin-1.dist-info"
        wheel.writestr(f"{about}/METADATA", "Metadata-Version: 2.1\nName: shapekin\nVersion: 1\n")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{about}/RECORD", "")


@pytest.fixture
def payload(addon, tmp_path, monkeypatch):
    monkeypatch.delenv("SHAPEKIN_PYTHON", raising=False)
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    folder = shutil.copytree(addon.server.installation.PAYLOAD, tmp_path / "payload")
    next(folder.glob("shapekin-*.whl")).unlink()
    return folder


@pytest.fixture
def installation_of(addon, payload, tmp_path):
    def make(**wheel):
        write_server_wheel(payload, **wheel)
        return addon.server.installation.Installation(tmp_path / "a home with späces", payload)

    return make


def run(installation):
    installation.start()
    wait_until(lambda: installation.poll() or not installation.running)
    return installation


def test_set_up_makes_an_environment_that_a_newer_add_on_updates(installation_of):
    first = installation_of(program="print('first edition')")
    assert not first.python and not first.outdated
    assert run(first).python, first.problem
    assert "first edition" in first.log.read_text(encoding="utf-8")

    second = installation_of(program="print('second edition')")
    assert second.outdated and not second.python
    assert run(second).python, second.problem
    assert "second edition" in second.log.read_text(encoding="utf-8")


def test_a_failure_names_its_step_and_cause_and_leaves_nothing_usable(installation_of):
    installation = run(installation_of(program="raise ImportError('DLL load failed')"))
    assert "starter libraries failed: ImportError: DLL load failed" in installation.problem
    assert not installation.python


def test_an_installers_failure_says_what_it_was_doing(installation_of, monkeypatch, tmp_path):
    monkeypatch.setenv("UV_FIND_LINKS", str(tmp_path / "gone"))
    assert "PyTorch failed: Failed to read `--find-links`" in run(installation_of()).problem


def test_cancel_ends_the_running_step(installation_of):
    program = "import time\nwhile not time.sleep(0.01): print('Preparing Chairs (2 of 4)', flush=1)"
    installation = installation_of(program=program)
    installation.start()
    wait_until(lambda: installation.poll() or installation.status == "Preparing Chairs")
    assert 0.75 < installation.fraction < 1
    installation.cancel()
    size = installation.log.stat().st_size
    time.sleep(0.1)
    assert installation.log.stat().st_size == size
    assert not (installation.running or installation.python or installation.problem)


def test_progress_follows_the_bytes(addon):
    lines = ["Downloading torch (1.0GiB)", "Downloading scipy (256.0MiB)", "Downloaded scipy"]
    text, share = addon.server.installation.progress_in(lines)
    assert (text, share) == ("Downloading: 256 of 1,280 MB", pytest.approx(0.2))


@pytest.mark.parametrize(
    "platform, nvidia, environment, first",
    [
        ("win32", True, {}, ["--torch-backend", "auto"]),
        ("linux", False, {}, ["--torch-backend", "cpu"]),
        ("darwin", False, {}, []),
        ("linux", True, {"UV_TORCH_BACKEND": "cu126"}, []),
        ("linux", False, {"UV_FIND_LINKS": "wheels"}, []),
    ],
)
def test_the_build_of_torch_suits_the_machine(addon, platform, nvidia, environment, first):
    assert addon.server.indexes.torch_choices(environment, platform, nvidia)[0] == first


def test_pip_settings_reach_uv_unless_it_has_its_own(addon, tmp_path):
    settings = tmp_path / "pip.conf"
    links = f"{tmp_path}\n  {tmp_path / 'gone'}\n  file://shelf"
    settings.write_text(f"[global]\nindex-url = mirror\nfind-links = {links}\ncert = file.pem\n")
    environment = {"PIP_INDEX_URL": "nearer", "SSL_CERT_FILE": "own.pem"}
    assert addon.server.indexes.uv_variables(environment, [tmp_path / "none", settings]) == {
        "UV_INDEX_URL": "nearer",
        "UV_FIND_LINKS": f"{tmp_path},file://shelf",
    }
