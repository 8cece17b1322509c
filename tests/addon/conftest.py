"""The built zip, installed into bpy, and a real server process.

These tests need only bpy, numpy and pytest. To run them in an environment without the server, set
SHAPEKIN_PYTHON to a Python that has it, and pass `--confcutdir tests/addon`.
"""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Blender reads this once, on import.
PROFILE = Path(tempfile.mkdtemp(prefix="shapekin-blender-"))
os.environ["BLENDER_USER_RESOURCES"] = str(PROFILE)
_statuses = []


@atexit.register
def _leave():
    """bpy hangs or crashes at the end if anything still holds it, as a test's traceback does."""
    shutil.rmtree(PROFILE, ignore_errors=True)
    for status in _statuses:
        sys.stdout.flush()
        os._exit(status)


def pytest_sessionfinish(exitstatus):
    _statuses.append(int(exitstatus))


import bpy  # noqa: E402
import pytest  # noqa: E402

from tests.addon import scenes  # noqa: E402

ROOT = Path(__file__).parents[2]
SERVER_PYTHON = os.environ.get("SHAPEKIN_PYTHON", sys.executable)


def run_in_server_python(*arguments):
    subprocess.run([SERVER_PYTHON, *map(str, arguments)], cwd=ROOT, check=True)


@pytest.fixture(scope="session")
def addon_home(tmp_path_factory):
    """The folder of a running server."""
    home = tmp_path_factory.mktemp("addon-home")
    arguments = ["--home", home, "--parent", os.getpid(), "--no-starters"]
    with (home / "test.log").open("w") as log:
        command = [SERVER_PYTHON, "-m", "shapekin.service", *map(str, arguments)]
        process = subprocess.Popen(command, stdout=log, stderr=log)
    while not (home / "connection.txt").exists():
        assert process.poll() is None, (home / "test.log").read_text()
        time.sleep(0.05)
    yield home
    process.terminate()
    process.wait(30)


@pytest.fixture(scope="session")
def addon_zip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run_in_server_python("scripts/build_addon.py", "--out", folder, "--this-platform-only")
    return next(folder.glob("*.zip"))


@pytest.fixture(scope="session")
def addon(addon_home, addon_zip):
    """The installed package. Its modules are its attributes: `addon.scene.assets`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHAPEKIN_HOME", str(addon_home))
        yield scenes.install(addon_zip)
    bpy.ops.preferences.addon_disable(module=scenes.PACKAGE)


@pytest.fixture(autouse=True)
def empty_file():
    bpy.ops.wm.read_homefile(use_empty=True)


@pytest.fixture
def client(addon):
    """The add-on's own connection, for looking at what a library holds."""
    return addon.jobs.finish(addon.jobs.Job("", addon.server.connect).client())


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """Generated shapes with their true parts: `models["chair"][seed]`."""
    path = tmp_path_factory.mktemp("models") / "models.json"
    run_in_server_python("-m", "tests.addon.write_models", path)
    return scenes.read_models(path)


@pytest.fixture(scope="session")
def _taught(addon, models):
    bpy.ops.wm.read_homefile(use_empty=True)
    for model in models["chair"][:3]:
        scenes.label(scenes.add(model), model.parts)
    bpy.ops.shapekin.teach(library="Taught", collection="Scene Collection")
    return "Taught"


@pytest.fixture
def taught(_taught, empty_file):
    """The name of an untrained library with three chairs as examples, chosen in the panel."""
    bpy.context.scene.shapekin.library = _taught
    return _taught


@pytest.fixture(scope="session")
def _learnt(addon, models, tmp_path_factory):
    bpy.ops.wm.read_homefile(use_empty=True)
    chairs = scenes.add_collection("Chairs")
    by_object = {scenes.add(model, chairs): model for model in models["chair"][:16]}
    bpy.ops.shapekin.learn(library="Learnt", collection="Chairs", prototypes=2, training_steps=60)
    bpy.ops.shapekin.suggest(count=5)
    for obj in bpy.context.selected_objects:
        scenes.label(obj, by_object[obj].parts)
    bpy.ops.shapekin.teach()
    path = tmp_path_factory.mktemp("learnt") / "chairs.blend"
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    return "Learnt", path


@pytest.fixture
def learnt(_learnt, empty_file):
    """The name of a library learnt from chairs 0 to 15 and taught five, chosen in the panel."""
    bpy.context.scene.shapekin.library = _learnt[0]
    return _learnt[0]


@pytest.fixture
def learnt_file(_learnt):
    """The saved file that `learnt` was made from."""
    return _learnt[1]


@pytest.fixture
def meanwhile(addon, monkeypatch):
    """`meanwhile(action)` makes the artist act while the next command waits for the server."""

    def arrange(action):
        finish = addon.jobs.finish

        def interrupted(steps):
            monkeypatch.setattr(addon.job_operator, "finish", finish)
            while next(steps) is not addon.jobs.WAITING:
                pass
            action()
            return finish(steps)

        addon.jobs.finish(addon.jobs.Job("", addon.server.connect).client())
        monkeypatch.setattr(addon.job_operator, "finish", interrupted)

    return arrange


@pytest.fixture
def lesson(addon, client, monkeypatch):
    """`lesson(**arguments)` runs Teach up to the socket, and returns each element's part."""
    sent, ask = [], addon.jobs.Job.ask

    def overhear(job, request):
        if not isinstance(request, addon.wire.messages.Teach):
            return (yield from ask(job, request))
        sent.append(request.labels.to_text())

    def teach(**arguments):
        with monkeypatch.context() as patch:
            patch.setattr(addon.jobs.Job, "ask", overhear)
            bpy.ops.shapekin.teach(
                **{"library": bpy.context.scene.shapekin.library or "-"} | arguments
            )
        return sent.pop()

    return teach


@pytest.fixture
def consent(addon):
    """Presses the button of the question that the last command left in the panel."""

    def press():
        outcome = addon.job_operator.outcome
        getattr(bpy.ops.shapekin, outcome.operator.split(".")[1])(**outcome.question.arguments)

    return press
