import numpy as np
import pytest

from shapekin import Shape
from shapekin.files import write_ply
from shapekin.files.packed import unpack_shape
from shapekin.wire.errors import InputError
from shapekin_training import intake
from shapekin_training.settings import load_settings


def entrants(inputs, on_bad_input=None, **changes):
    return list(intake.take_in(inputs, load_settings(**changes), lambda _: None, on_bad_input))


def test_a_file_is_read_once_until_it_changes(chairs, tmp_path, monkeypatch):
    reads, read_shape = [], intake.read_shape
    monkeypatch.setattr(intake, "read_shape", lambda path: reads.append(path) or read_shape(path))
    write_ply(tmp_path / "chair.ply", chairs[0][0])
    [first], [again] = entrants([tmp_path]), entrants([tmp_path, tmp_path / "chair.ply"])
    assert len(reads) == 1
    assert first.packed_shape == again.packed_shape
    np.testing.assert_array_equal(first.cloud, again.cloud)

    write_ply(tmp_path / "chair.ply", chairs[1][0])
    [changed] = entrants([tmp_path])
    assert len(unpack_shape(changed.packed_shape, "").vertices) == len(chairs[1][0].vertices)
    assert len(entrants([tmp_path], points=64)[0].cloud) == 64


def test_pieces_become_shapes_of_their_own():
    corners = np.eye(3)
    vertices = np.vstack([corners, corners + 5, corners * 1e-3 + 9])  # the third is debris
    shape = Shape(vertices, np.arange(9).reshape(3, 3), source="parts")
    pieces = entrants([shape], split_pieces=True)
    assert [piece.source for piece in pieces] == ["parts#1", "parts#2"]
    np.testing.assert_array_equal(unpack_shape(pieces[1].packed_shape, "").vertices, corners + 5)


def test_a_bad_shape_raises_or_is_handed_over(chairs):
    inputs = [Shape(np.ones((5, 3)), source="dot"), chairs[0][0]]
    with pytest.raises(InputError, match="dot has no measurable size"):
        entrants(inputs)
    errors = []
    assert [each.source for each in entrants(iter(inputs), errors.append)] == [chairs[0][0].source]
    assert len(errors) == 1
