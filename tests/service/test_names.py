import unicodedata
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from shapekin.service.names import file_name, key_of, name_of
from shapekin.wire.errors import InputError


@settings(derandomize=True, deadline=None)
@given(st.text(st.sampled_from("./\\:%2Fa *") | st.characters(categories=["L"]), max_size=20))
@example("../../keys.json")
@example("C:\\Windows")
@example("100%2F")
@example(".hidden")
def test_any_name_is_one_plain_file_that_gives_the_name_back(name):
    if not name.strip():
        return
    file = file_name(name)
    assert PurePosixPath(file).name == PureWindowsPath(file).name == file
    assert not file.startswith(".") and not set(file) & set('<>:"|?*')
    assert name_of(Path(file)) == unicodedata.normalize("NFC", name).strip()


@pytest.mark.parametrize("name", ["CON", "nul", "com1.old", "Aux "])
def test_windows_device_names_are_disguised(name):
    assert file_name(name).startswith("%")


@pytest.mark.parametrize("name", ["", "  ", "two\nlines", "\0", "x" * 500])
def test_unusable_names_are_refused(name):
    with pytest.raises(InputError):
        file_name(name)


def test_names_that_some_systems_take_for_one_file_are_one_name():
    assert key_of("Caf\u00e9") == key_of("CAFE\u0301 ")
