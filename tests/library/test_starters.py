import pytest

from shapekin import Library
from shapekin.generators import generate
from shapekin.library import starters
from shapekin.wire.errors import LibraryError
from tests.parts.scoring import accuracy


def test_a_starter_is_built_once_and_knows_its_own_kind(tmp_path, monkeypatch):
    for name, value in {"MEMBERS": 5, "PROTOTYPES": 2, "STEPS": 2}.items():
        monkeypatch.setattr(starters, name, value)
    assert not starters.is_built("Tables", tmp_path)
    path = starters.starter_path("Tables", tmp_path)
    built = path.stat().st_mtime_ns
    assert starters.starter_path("Tables", tmp_path).stat().st_mtime_ns == built

    library, table = Library(path), generate("table", 100)
    assert accuracy(library, [table]) > 0.9
    assert library.fit(table[0]) > 2 * library.fit(generate("mug", 0)[0])


def test_an_unknown_starter_lists_the_known_ones(tmp_path):
    with pytest.raises(LibraryError, match="Chairs, Tables, Mugs, Airplanes"):
        starters.starter_path("Sofas", tmp_path)
