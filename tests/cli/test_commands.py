"""Help, mistakes, inspection, and the commands as real processes."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from shapekin import Client, Library, __version__
from shapekin.cli import build_app
from shapekin.cli.doctor import _triton_tools

ROOT = Path(__file__).parents[2]
COMMANDS = [name for name in build_app() if not name.startswith("-")]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(shapekin, command):
    assert f"Usage: shapekin {command}" in shapekin(f"{command} --help").out


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "shapekin", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "segment" in run.stdout
    assert "cyclopts" in imported
    assert not imported & {"numpy", "numba", "torch", "zmq"}


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("segmnt", 2, 'Did you mean "segment"'),
        ("segment lib a.obj", 2, "--out"),
        ("segment lib a.obj --out out --format [/b]", 2, "[/b]"),
        ("suggest lib --count 0", 2, "--count"),
        ("info gone.shapekin", 1, "gone.shapekin"),
        ("segment lib a.obj --out lib", 1, "is a file"),
        ("segment lib a.obj --out out --device abacus", 1, "abacus"),
        ("segment lib . --out out", 1, "no shape files"),
        ("train a.obj --out new --prototypes -1", 1, "prototypes"),
        ("train a.obj --out new --settings gone.toml", 1, "gone.toml"),
        ("report lib --out lib", 1, "is the library"),
    ],
)
def test_mistakes_get_one_line(shapekin, lib, command, status, message):
    run = shapekin(command, status=status)
    assert not run.out
    assert message in run.err
    assert len(run.err.splitlines()) == 1


def test_info(shapekin, lib):
    (record,) = shapekin("info lib --json").records
    assert (record["source"], record["members"]) == (str(lib.resolve()), 24)
    assert len(record["examples"]) == 6
    assert ", ".join(record["parts"]) in shapekin("info lib").out


def test_report(shapekin, lib):
    shapekin("report lib --out pages/chairs.html")
    assert "chair_003" in Path("pages/chairs.html").read_text(encoding="utf-8")


def doctor_findings(run):
    return {record["source"]: record for record in run.records}


def test_doctor_names_what_triton_lacks(monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setenv("CC", "no-such-compiler")
    for needed in (True, False):
        findings = {finding.check: finding for finding in _triton_tools(needed)}
        assert bool(findings["C compiler"].problem) == needed


def test_doctor_fails_on_a_home_that_cannot_be_used(shapekin, monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("SHAPEKIN_HOME", "file/home")
    findings = doctor_findings(shapekin("doctor --json", status=1))
    assert findings["home"]["problem"]
    assert findings["kernels (cpu)"]["value"] == "numba"
    assert findings["server"]["value"].startswith("not running")


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_serve_until_ctrl_c(shapekin, monkeypatch):
    monkeypatch.setenv("SHAPEKIN_HOME", "home")
    command = [sys.executable, "-m", "shapekin", "serve"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as server:
        try:
            assert any("find the server" in line for line in server.stderr)
            with Client() as client:
                assert client.status().version == __version__
            assert __version__ in doctor_findings(shapekin("doctor --json"))["server"]["value"]
        finally:
            server.send_signal(signal.SIGINT)
        out, err = server.communicate(timeout=60)
    assert (server.returncode, out) == (0, "")
    assert "Traceback" not in err


def test_the_training_script_under_torchrun(kit):
    Path("short.toml").write_text("steps = 8\npoints = 256\n")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    arguments = ["kit", "--out", "lib", "--settings", "short.toml", "--device", "cpu", "--json"]
    command = [*torchrun, "--local-addr=127.0.0.1", ROOT / "server/train.py", *arguments]
    run = subprocess.run(command, capture_output=True, text=True, timeout=180)
    assert run.returncode == 0, run.stderr
    assert json.loads(run.stdout)["members"] == Library("lib").info().members == 4


@pytest.mark.skipif(sys.platform == "win32", reason="pipes close differently")
def test_a_closed_pipe_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "shapekin", "doctor"]
    run = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (run.returncode, run.stderr) == (141, b"")
