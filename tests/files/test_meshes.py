"""OBJ, OFF, PLY and STL."""

import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shapekin.files import read_shape
from shapekin.files.text import Lines
from shapekin.wire.errors import InputError
from tests.files import samples
from tests.files.samples import AREAS, VERTICES, obj, off, ply, polygon_areas, rows

TEXTS = {"a.obj": obj(), "a.off": off(), "a.ply": ply().decode(), "a.stl": samples.text_stl()}
SPELLINGS = {
    "plain": lambda text: text,
    "byte-order mark": lambda text: "\ufeff" + text,
    "windows line ends": lambda text: text.replace("\n", "\r\n"),
    "old mac line ends": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "blank lines": lambda text: text.replace("\n", "\n \t\n"),
    "tabs and indents": lambda text: text.replace(" ", "\t ").replace("\n", " \n  "),
    "upper case": str.upper,
    "exponents": lambda text: re.sub(
        r"(?m) 0 3$", " -0.0 +.3E+1", text.replace("3 0 3", "3  0  3")
    ),
    "decimal commas": lambda text: re.sub(r"(?m) 1 3$", " 1,0 3,00", text),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("name", TEXTS)
def test_text_reads_the_same_however_it_was_saved(read, name, spelling):
    shape, plain = read(name.upper(), SPELLINGS[spelling](TEXTS[name])), read(name, TEXTS[name])
    assert np.array_equal(shape.vertices[shape.triangles], VERTICES[samples.TRIANGLES])
    assert np.array_equal(shape.triangle_polygons, plain.triangle_polygons)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("latin.obj", "# modèle\n".encode("latin-1") + obj().encode()),
        ("wide.obj", obj().encode("utf-16")),
        ("стул 椅子.obj", obj()),
        ("comments.obj", "# C:\\models\\\n" + obj().replace("\n", " # f 1 2 3\n")),
        ("colours.obj", re.sub(r"(?m)^v .*", r"\g<0> 0.1 0.2 0.3\nvt 0 1\nvn 0 0 1", obj())),
        ("slashes.obj", obj().replace("f 1 4 3", "f 1/9/9 4//2 3/1") + "l 1 2\ns off\n"),
        ("continued.obj", obj().replace("f 5 6 7", "f 5 \\\n  6 \\\r\n7")),
        ("wide-continued.obj", obj().replace("f 5 6", "f \\\r\\\r5 6").encode("utf-16")),
        ("joined.off", off().replace("OFF\n", "OFF")),
        ("one-line.off", off().replace("OFF\n8 7 0", "# by hand\nOFF 8 7 # counts")),
        ("bare.off", off().removeprefix("OFF\n")),
        (
            "colours.off",
            "COFF\n8 7 0\n" + "".join(f"{r} 9 9 0.5\n" for r in off().split("\n")[2:-1]),
        ),
        ("edges.off", off() + "0 1\n1 2\n"),
        ("text.ply", ply()),
        ("little.ply", ply("binary_little_endian")),
        ("big.ply", ply("binary_big_endian")),
        ("windows.ply", ply("binary_little_endian").replace(b"end_header\n", b"end_header\r\n")),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_polygons_come_in_the_files_order(read, name, content):
    shape = read(name, content)
    assert np.array_equal(shape.vertices, VERTICES)
    assert polygon_areas(shape).tolist() == AREAS


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.floats(-1e200, 1e200).filter(lambda v: not 0 < abs(v) < 1e-200), st.sampled_from("efg"))
def test_numbers_agree_with_python(value, style):
    words = [f"{value:{style}}", repr(value)]
    values = Lines.of(" ".join(words).encode()).numbers().values
    np.testing.assert_allclose(values, [float(word) for word in words], rtol=5e-16)


def test_far_coordinates_keep_every_digit(read):
    shape = read("far.obj", "v 4500000.001 5400000.002 -0.125\n")
    assert shape.vertices.tolist() == [[4500000.001, 5400000.002, -0.125]]


def test_negative_indices_count_back_from_their_own_line(read):
    shape = read("a.obj", (rows(VERTICES[:3], "v {}") + "f -3 -2 -1\n") * 2)
    assert shape.triangles.tolist() == [[0, 1, 2], [3, 4, 5]]


def test_a_continued_line_may_go_on_with_a_name(parts_of):
    faces = "g \\\nseat\nf 1 2 3\ng\\\nleg\nf 1 2 4\n"
    assert parts_of("a.obj", rows(VERTICES, "v {}") + faces) == ["seat", "leg"]


def test_binary_ply_data_may_begin_with_a_line_feed_after_a_header_of_returns(read):
    header, end, body = ply("binary_little_endian").partition(b"end_header\n")
    assert body.startswith(b"\n")
    shape = read("a.ply", (header + end).replace(b"\n", b"\r") + body)
    assert np.array_equal(shape.vertices, VERTICES)


def test_flat_faces_and_unused_vertices_keep_their_places(read):
    shape = read("a.obj", "v 9 9 9\n" + rows(VERTICES, "v {}") + "f 2 2 3\nf 2 3\nf 2 3 4\n")
    assert len(shape.vertices) == 9
    assert polygon_areas(shape).tolist() == [0, 0, 1]


def test_materials_are_hints_and_need_no_material_file(read):
    faces = "".join(f"usemtl {name}\nf 1 2 3\n" for name in ("oak", "Material #2", "oak"))
    shape = read("a.obj", f"mtllib gone.mtl\n{rows(VERTICES, 'v {}')}f 1 2 3\n{faces}")
    assert shape.materials.tolist() == [0, 1, 2, 1]
    assert not len(read("b.obj", "usemtl oak\n" + obj()).materials)


def test_files_without_faces_are_clouds(read):
    for name, text in {
        "a.obj": rows(VERTICES, "v {}"),
        "a.off": "OFF\n8 0 0\n" + rows(VERTICES),
    }.items():
        assert read(name, text).is_cloud


@pytest.mark.parametrize("title", [b"", b"solid, although binary"])
def test_binary_stl_shares_its_corners(read, title):
    shape = read("a.stl", samples.binary_stl(title))
    assert len(shape.vertices) == 8
    assert np.array_equal(shape.vertices[shape.triangles], VERTICES[samples.TRIANGLES])


def test_binary_stl_with_no_count_or_with_padding(read):
    data = samples.binary_stl(b"solid")
    assert read("a.stl", data[:80] + bytes(4) + data[84:]).element_count == 12
    assert read("a.stl", data + bytes(100)).element_count == 12


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.obj", "mtllib a.mtl\no nothing\n", "no geometry"),
        ("a.obj", b"", "no geometry"),
        ("a.obj", rows(VERTICES, "v {}") + "cstype bezier\nsurf 0 1 0 1 1 2 3 4\n", "free-form"),
        ("a.obj", "\n" + obj().replace("v 2 1 0", "v 2 nan 0"), "finite number on line 4"),
        ("a.obj", obj().replace("v 2 1 0", "v 2 1e999 0"), "finite number on line 3"),
        ("a.obj", obj().replace("v 2 1 0", "v 2 1 1.#IND"), "line 3"),
        ("a.obj", obj().replace("v 2 1 0", "v 2 1"), "three coordinates on line 3"),
        ("a.obj", obj() + "f 1 2 9", "does not exist on line 16"),
        ("a.obj", obj() + "f 0 1 2", "does not exist on line 16"),
        ("a.obj", obj() + "f 1 2 2.5", "whole numbers on line 16"),
        ("a.obj", obj() + "f" + " 1" * 10_001, "at most 10,000"),
        ("a.obj", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.off", off().replace("8 7", "8 9"), "fewer faces than the 9"),
        ("a.off", off().replace("8 7", "8 6"), "more faces"),
        ("a.off", off()[:-3], "missing corners"),
        ("a.off", off().replace("4 3 0 4 7", "4 3 0 4 8"), "does not exist"),
        ("a.off", "OFF\n8 4000000000 0\n", "4,000,000,000 faces"),
        ("a.off", "<html>", "does not begin with OFF"),
        ("a.ply", ply().replace(b"vertex 8", b"vertex 9000000000"), "9,000,000,000"),
        ("a.ply", ply().replace(b"face 7", b"face 8"), "cut short"),
        ("a.ply", ply("binary_big_endian")[:-1], "cut short"),
        (
            "a.ply",
            ply().replace(b"255 2 1 0", b"255 2 1"),
            "fewer values than its header says on line 19",
        ),
        ("a.ply", ply().replace(b"double", b"quad"), "property quad y"),
        ("a.ply", ply().replace(b"face", b"tristrips"), "strips"),
        ("a.stl", samples.binary_stl()[:-10], "cut short"),
        ("a.stl", bytes(80) + b"\xff" * 54, "4,294,967,295"),
        ("a.stl", samples.text_stl().replace("endsolid box", ""), "cut short"),
        ("a.fbx", b"Kaydara", "add-on"),
        ("a.blend", b"BLENDER", "add-on"),
        ("a.png", b"", "not a shape file"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_refusals_name_the_cause(refusal, name, content, cause):
    assert cause in refusal(name, content)


def test_missing_files_and_folders_are_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.obj does not exist"):
        read_shape(tmp_path / "gone.obj")
    with pytest.raises(InputError, match="is not a file"):
        read_shape(tmp_path)


def test_the_source_is_one_absolute_path(put, monkeypatch):
    path = put("kit/a.obj", obj())
    monkeypatch.chdir(path.parent)
    assert read_shape("a.obj").source == read_shape("../kit/a.obj").source == str(path.resolve())


def test_reading_needs_no_torch():
    code = "import sys, shapekin.files; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
