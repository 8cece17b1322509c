"""The manual's commands and snippets, run in order."""

import re
import shlex
from dataclasses import fields, replace
from pathlib import Path

from shapekin import __version__
from shapekin.cli import build_app
from shapekin.files.reading import READERS
from shapekin.wire import limits
from shapekin.wire.codec import REQUESTS
from shapekin_training.settings import PRESETS

DOCS = Path(__file__).parents[2] / "docs"


def read(page):
    return (DOCS / page).read_text(encoding="utf-8")


def run_examples(page, shapekin):
    """Python and sh blocks are run. Those of other kinds need more than a test has: parse them."""
    names = {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", read(page), re.DOTALL):
        if language == "python":
            exec(code, names)
            continue
        lines = code.replace("server/train.py", "shapekin train").splitlines()
        for command in filter(None, (line.partition("shapekin ")[2] for line in lines)):
            if language == "sh":
                shapekin(command)
            else:
                build_app().parse_args(shlex.split(command, comments=True), exit_on_error=False)


def test_the_examples_run(shapekin, server, monkeypatch):
    monkeypatch.setenv("SHAPEKIN_HOME", str(server.home))
    monkeypatch.setitem(PRESETS, "quick", replace(PRESETS["quick"], steps=10, orient=False))
    run_examples("command-line.md", shapekin)
    assert sorted(path.name for path in Path("parts").iterdir()) == ["3.glb", "4.glb", "5.seg"]
    with server.client() as client:
        client.delete("My chairs")
    for page in ("../README.md", "parts.md", "matching.md", "kernels.md", "benchmarks.md"):
        run_examples(page, shapekin)


def test_links_lead_somewhere():
    for page in [*DOCS.glob("*.md"), *DOCS.parent.glob("*.md")]:
        for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", read(page)):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            if anchor:
                titles = re.findall(r"(?m)^#+ (.*)", read(target).lower())
                assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles]


def snippet(page):
    return re.search(r"```python\n(.*?)```", read(page), re.DOTALL)[1]


def test_the_bare_client_works(server, monkeypatch, capsys):
    monkeypatch.setenv("SHAPEKIN_HOME", str(server.home))
    exec(snippet("protocol.md"), {})
    assert capsys.readouterr().out == f"[2, 'Reply'] {__version__}\n"


def test_a_library_can_be_read_without_shapekin(lib, capsys):
    lib.rename("chairs.shapekin")
    exec(snippet("library-format.md"), {})
    assert capsys.readouterr().out.count("'seat'") == 6


def test_every_request_is_listed_with_its_fields():
    page = read("protocol.md")
    for name, request in REQUESTS.items():
        listed = ", ".join(f"`{field.name}`" for field in fields(request))
        assert f"| `{name}` | {listed} |".replace("|  |", "| |") in page


def test_every_command_is_listed():
    for command in build_app():
        assert command.startswith("-") or f"\n| `{command}" in read("command-line.md")


def test_the_formats_and_limits_are_the_real_ones():
    assert all(f"`{suffix}`" in read("files.md") for suffix in READERS)
    stated = {
        "files.md": "TRIANGLES VERTICES CORNERS PARTS FILE_BYTES",
        "reliability.md": "MESSAGE_BYTES LIBRARY_BYTES JOB_SHAPES JOBS REQUESTS_PER_CLIENT",
    }
    for page, names in stated.items():
        for name in names.split():
            assert f"| {getattr(limits, f'MAX_{name}'):,} |" in read(page)
