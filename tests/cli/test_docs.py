"""The manual's commands and snippets, run in order."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

from shapekin.cli import build_app
from shapekin.files.reading import READERS
from shapekin.wire import limits
from shapekin_training.settings import PRESETS

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "command-line.md").read_text(encoding="utf-8")


def test_the_examples_run(shapekin, server, monkeypatch):
    monkeypatch.setenv("SHAPEKIN_HOME", str(server.home))
    monkeypatch.setitem(PRESETS, "quick", replace(PRESETS["quick"], steps=10, orient=False))
    names = {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL):
        if language == "python":
            exec(code, names)
            continue
        for line in code.splitlines():
            command = line.replace("server/train.py", "shapekin train").partition("shapekin ")[2]
            if language == "sh":
                shapekin(command)
            else:
                build_app().parse_args(shlex.split(command), exit_on_error=False)
    assert sorted(path.name for path in Path("parts").iterdir()) == ["3.glb", "4.glb", "5.seg"]
    with server.client() as client:
        client.delete("My chairs")


def test_every_command_is_listed():
    for command in build_app():
        assert command.startswith("-") or f"\n| `{command}" in PAGE


def test_the_formats_and_limits_are_the_real_ones():
    page = (DOCS / "files.md").read_text(encoding="utf-8")
    assert all(f"`{suffix}`" in page for suffix in READERS)
    for name in ("TRIANGLES", "VERTICES", "CORNERS", "PARTS", "FILE_BYTES"):
        assert f"| {getattr(limits, f'MAX_{name}'):,} |" in page
