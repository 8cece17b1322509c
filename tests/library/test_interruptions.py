"""A kill or a full disk leaves the old library or the new one, whole."""

import random
import sqlite3
import sys
from contextlib import closing

import pytest

from shapekin import Library
from shapekin.files.companions import journal_of
from shapekin.library import database
from shapekin.wire.errors import LibraryError

pytestmark = [
    pytest.mark.skipif(sys.platform == "win32", reason="forks"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]


@pytest.fixture
def writer(taught_library_path, tmp_path):
    from tests.library.interruptions import Writer

    return Writer(taught_library_path, tmp_path)


def test_kills_at_random_moments_lose_nothing(writer):
    dice = random.Random(0)
    for _ in range(14):
        writer.kill_after(dice.uniform(0, 0.03))


def test_a_full_disk_refuses_every_kind_of_write_and_loses_nothing(writer):
    from tests.library.interruptions import KINDS

    dice = random.Random(0)
    refused = [writer.fill_disk_at(dice.randrange(writer.path.stat().st_size)) for _ in KINDS]
    assert sum(refused) >= len(KINDS) - 1
    assert not writer.fill_disk_at(1 << 40)
    assert not list(writer.path.parent.glob(".*"))


def test_a_copy_is_safe_from_the_journal_of_the_file_that_it_replaces(writer):
    with closing(sqlite3.connect(writer.saved)) as old:
        old.execute("PRAGMA cache_size = 1")
        old.execute("UPDATE members SET shape = zeroblob(50000)")
        journal = journal_of(writer.saved).read_bytes()
    journal_of(writer.saved).write_bytes(journal)
    database.create(empty := writer.path.with_name("empty"))
    Library(empty).copy_to(writer.saved)
    assert Library(writer.saved).info().members == 0


def test_a_library_that_was_killed_at_birth_counts_as_none(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "a.shapekin")) as begun:
        begun.execute("PRAGMA auto_vacuum = FULL")
    assert path.stat().st_size and database.is_vacant(path)
    with pytest.raises(LibraryError, match="There is no library"):
        Library(path)
    assert not Library.create(path).info().examples
