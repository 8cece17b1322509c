import unicodedata

import numpy as np
import pytest

from shapekin.files import read_labels, read_shape
from shapekin.wire.errors import InputError
from tests.files import samples
from tests.files.samples import VERTICES, obj, rows

PARTS = ["#1", "ножка 椅", "", "#1", "à, b", "7", ""]
SEG = "\n".join(PARTS) + "\n"


def grouped(*statements):
    """An OBJ with one face after each statement."""
    return rows(VERTICES, "v {}") + "".join(f"{statement}\nf 1 2 3\n" for statement in statements)


@pytest.mark.parametrize(
    "content",
    [
        SEG,
        "\ufeff" + SEG,
        SEG.replace("\n", " \r\n"),
        SEG.replace("\n", "\r"),
        SEG + "\n\n",
        SEG.encode("utf-16"),
        unicodedata.normalize("NFD", SEG),
    ],
)
def test_seg_as_editors_save_it(put, parts_of, content):
    put("box.seg", content)
    assert parts_of("box.obj", obj()) == PARTS


@pytest.mark.parametrize("name", ["box.v2.seg", "box.v2.SEG", "box.v2.obj.seg"])
def test_seg_wins_over_the_files_groups(put, parts_of, name):
    put(name, "a\nb")
    assert parts_of("box.v2.obj", grouped("g leg", "g seat")) == ["a", "b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\n" * 6, r"box\.seg has 6 lines, but box\.obj has 7 polygons"),
        ("a\n" * 12, "12 lines, but box.obj has 7"),
        ("siège\n".encode("latin-1") * 7, "UTF-8"),
    ],
)
def test_bad_seg_is_refused(put, parts_of, content, message):
    put("box.seg", content)
    with pytest.raises(InputError, match=message):
        parts_of("box.obj", obj())


@pytest.mark.parametrize(
    ("statements", "parts"),
    [
        (["o chair\ng leg", "g back rest", "g leg"], ["leg", "back rest", "leg"]),
        (["o leg", "o seat", "o leg.001"], ["leg", "seat", "leg"]),
        (["o Cube", "o Cube.001"], ["Cube", "Cube.001"]),
        (["o leg\ng mesh", "o seat\ng mesh"], ["leg", "seat"]),
        (["", "g leg", "g off", "g leg", "o next"], ["", "leg", "", "leg", ""]),
    ],
)
def test_obj_groups_and_objects(parts_of, statements, parts):
    assert parts_of("a.obj", grouped(*statements)) == parts


def test_one_group_for_everything_is_no_labelling(parts_of):
    with pytest.raises(InputError, match=r"no labels.* a\.seg"):
        parts_of("a.obj", grouped("g chair", "usemtl oak"))


def test_many_groups_stop_only_the_labels(put):
    path = put("a.obj", grouped(*(f"g piece{number}" for number in range(300))))
    shape = read_shape(path)
    with pytest.raises(InputError, match=r"a\.obj has 300 parts"):
        read_labels(path, shape)


def test_stl_solids(parts_of):
    assert parts_of("a.stl", samples.text_stl("top") + samples.text_stl("base", 5))[::12] == [
        "top",
        "base",
    ]


@pytest.mark.parametrize("encoding", ["ascii", "binary_big_endian"])
def test_ply_face_labels(parts_of, encoding):
    assert parts_of("a.ply", samples.ply(encoding)) == ["", "0", "1", "", "0", "1", ""]


def test_ply_vertex_labels_vote_for_their_faces(parts_of):
    header = "ply\nformat ascii 1.0\nelement vertex 4\n"
    header += "".join(f"property float {name}\n" for name in ("x", "y", "z", "label"))
    header += "element face 2\nproperty list uchar int vertex_index\nend_header\n"
    vertices = rows(np.column_stack([VERTICES[:4], [5, 5, 8, 8]]))
    assert parts_of("a.ply", header + vertices + "3 2 0 1\n3 0 2 3\n") == ["5", "8"]
