import pytest

from shapekin.wire.errors import InputError
from shapekin_training.settings import load_settings


def test_a_file_changes_the_preset_and_overrides_change_both(tmp_path):
    file = tmp_path / "settings.toml"
    file.write_bytes(b"\xef\xbb\xbfdimensions = 2\r\nseed = 3\r\nencoder_widths = [8, 16]\r\n")
    settings = load_settings("paper", file, seed=4, dimensions=None)
    assert (settings.dimensions, settings.seed, settings.encoder_widths) == (2, 4, (8, 16))
    assert settings.batch_size == 64


@pytest.mark.parametrize(
    "text, cause",
    [
        ("dimension = 2", "no setting 'dimension'"),
        ("dimensions = -1", "dimensions must be a whole number from 0"),
        ("dimensions = true", "dimensions must be a whole number"),
        ("learning_rate = nan", "learning_rate must be a number"),
        ("basis = 'neural'", "one of implicit, pointwise"),
        ("orient = 'no'", "true or false"),
        ("encoder_widths = [0]", "a list of whole numbers"),
        ("learning_rate = 0,01", "line 1"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_settings(file=tmp_path / "bad.toml")


def test_the_number_of_prototypes_follows_the_set():
    counts = [load_settings().architecture(shapes).prototypes for shapes in (1, 20, 200, 50_000)]
    assert counts == [1, 3, 10, 20]
    with pytest.raises(InputError, match="at most 2"):
        load_settings(prototypes=3).architecture(2)
