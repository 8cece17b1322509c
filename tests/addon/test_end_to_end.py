"""The whole path: the installed zip, a real server, and the generator's true parts."""

import json
import os
import subprocess
import sys
from pathlib import Path

import bpy
import numpy as np
import pytest

from tests.addon import scenes

_WITHOUT_THE_CHECKOUT = """
import json, os, sys
for name in ("shapekin", "shapekin_training", "addon", "tests", "torch", "numba", "scipy"):
    sys.modules[name] = None
import bpy
bpy.ops.extensions.package_install_files(
    filepath=sys.argv[1], repo="user_default", enable_on_install=True
)
bpy.ops.wm.open_mainfile(filepath=sys.argv[2])
bpy.ops.object.select_all(action="DESELECT")
chair = next(obj for obj in bpy.data.objects if not obj.vertex_groups)
chair.select_set(True)
bpy.ops.shapekin.segment()
files = [module.__file__ for name, module in sys.modules.items() if ".shapekin" in name]
with open(sys.argv[3], "w") as file:
    json.dump({"groups": chair.vertex_groups.keys(), "files": files}, file)
os._exit(0)  # bpy 4.2 never frees a property's callback, and then crashes on its way out.
"""


def test_unseen_chairs_get_the_generators_parts_as_vertex_groups(learnt, models):
    unseen = {scenes.add(model): model for model in models["chair"][16:]}
    assert bpy.ops.shapekin.segment(collection="Scene Collection") == {"FINISHED"}
    by_groups = [scenes.group_accuracy(obj, model.parts) for obj, model in unseen.items()]
    by_faces = [scenes.accuracy(obj, model.parts) for obj, model in unseen.items()]
    assert np.mean(by_groups) > 0.85 and np.mean(by_faces) > 0.85
    for obj in unseen:
        assert set(obj.vertex_groups.keys()) == set(scenes.parts(obj))
        assert obj["shapekin_result"]["prototype"] in (0, 1)


def test_the_zip_works_with_nothing_of_the_checkout(addon_zip, addon_home, learnt_file, tmp_path):
    profile, report = tmp_path / "profile", tmp_path / "report.json"
    profile.mkdir()
    settings = {"BLENDER_USER_RESOURCES": str(profile), "SHAPEKIN_HOME": str(addon_home)}
    command = [sys.executable, "-I", "-c", _WITHOUT_THE_CHECKOUT, addon_zip, learnt_file, report]
    subprocess.run(command, cwd=tmp_path, env=os.environ | settings, check=True, timeout=120)
    result = json.loads(report.read_text())
    assert {"seat", "legs"} <= set(result["groups"])
    assert result["files"] and all(Path(file).is_relative_to(profile) for file in result["files"])


def test_results_outlive_the_addon(addon, taught, models, tmp_path):
    model = models["chair"][0]
    scenes.select(scenes.add(model))
    bpy.ops.shapekin.segment()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "chair.blend"))
    addon.unregister()
    try:
        bpy.ops.wm.revert_mainfile()
        chair = bpy.data.objects[model.name]
        assert scenes.accuracy(chair, model.parts) > 0.9
        assert scenes.group_accuracy(chair, model.parts) > 0.9
        assert "shapekin_colour" in chair.data.color_attributes
        assert chair["shapekin_result"]["library"] == taught
    finally:
        addon.register()


def test_with_no_library_chosen_the_server_picks_one(taught, models):
    bpy.context.scene.shapekin.library = ""
    scenes.select(chair := scenes.add(models["chair"][1]))
    bpy.ops.shapekin.segment()
    assert chair["shapekin_result"]["library"]
    assert "seat" in chair.vertex_groups


def test_without_a_server_the_error_has_the_remedy_and_the_scene_stays(
    addon, models, tmp_path, monkeypatch
):
    scenes.select(scenes.add(models["chair"][0]))
    before, session = scenes.contents(), addon.server.session
    with monkeypatch.context() as patch:
        patch.setenv("SHAPEKIN_HOME", str(tmp_path))
        patch.delenv("SHAPEKIN_PYTHON", raising=False)
        session.end()
        try:
            with pytest.raises(RuntimeError, match=r"(?i)set up"):
                bpy.ops.shapekin.segment(library="Chairs")
        finally:
            session.end()
    assert scenes.contents() == before
