import re
from dataclasses import fields

from shapekin_training.settings import PRESETS, Settings, load_settings


def page(pytestconfig):
    return (pytestconfig.rootpath / "docs" / "training.md").read_text(encoding="utf-8")


def test_the_table_has_every_setting_of_every_preset(pytestconfig):
    for name in (setting.name for setting in fields(Settings)):
        values = (getattr(preset, name) for preset in PRESETS.values())
        cells = " | ".join(str(value).lower().strip("(,)") for value in values)
        assert " ".join(f"| `{name}` | {cells} |".split()) in page(pytestconfig)


def test_the_settings_file_loads(pytestconfig, tmp_path):
    (tmp_path / "mine.toml").write_text(re.search(r"(?s)```toml\n(.*?)```", page(pytestconfig))[1])
    assert load_settings("quick", tmp_path / "mine.toml").encoder_widths == (32, 64, 256)
