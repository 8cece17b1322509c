import json
import shutil
from typing import NamedTuple

import pytest

from shapekin.cli import main
from shapekin.files import write_ply, write_seg


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def records(self) -> list[dict]:
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def shapekin(capsys):
    """Runs a command in this process. Its status must be the one given, 0 by default."""

    def run(command, *more, status=0):
        result = Run(main([*command.split(), *map(str, more)]), *capsys.readouterr())
        assert result.status == status, result.err
        return result

    return run


@pytest.fixture
def put_chair(chairs, tmp_path):
    """Writes one of the chairs that the taught library has not seen."""

    def put(name, number=0, labelled=False):
        shape, labels = chairs[24 + number]
        write_ply(tmp_path / name, shape)
        if labelled:
            write_seg((tmp_path / name).with_suffix(".seg"), labels)
        return (tmp_path / name).resolve()

    return put


@pytest.fixture
def kit(put_chair):
    """Four labelled chairs in the folder `kit`."""
    return [put_chair(f"kit/chair{number}.ply", number, labelled=True) for number in range(4)]


@pytest.fixture
def lib(taught_library_path, tmp_path):
    """A copy of the taught library, as `lib`."""
    return shutil.copy(taught_library_path, tmp_path / "lib")
