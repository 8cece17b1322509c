import errno
import json
from dataclasses import replace

import numpy as np
import pytest

from shapekin import Labels, Shape
from shapekin.files import read_labels, read_shape, replacing, write_glb, write_ply, write_seg
from shapekin.files.polygons import outlines
from shapekin.wire.errors import InputError
from tests.files.samples import FACES, VERTICES, obj, rows

PARTS = ["leg", "leg.001", "", 'ножка "end_header" \\', "leg", "<b>[red]", "unlabelled"]
LABELS = Labels.from_text(PARTS)


@pytest.fixture
def box(read):
    return read("box.obj", obj())


def written(write, path, shape, labels):
    write(path, shape, labels)
    again = read_shape(path)
    return again, read_labels(path, again).to_text()


def labelled_triangles(shape, parts):
    corners = shape.vertices[shape.triangles].round(3).tolist()
    return sorted(zip(corners, np.array(parts)[shape.triangle_polygons], strict=True))


def test_seg_reads_back(box, tmp_path):
    write_seg(tmp_path / "box.seg", LABELS)
    assert read_labels(box.source, box).to_text() == PARTS
    with pytest.raises(InputError, match="spans lines"):
        write_seg(tmp_path / "box.seg", Labels.from_text(["two\nlines"]))


def test_ply_keeps_vertices_polygons_and_labels_in_order(box, tmp_path):
    again, parts = written(write_ply, tmp_path / "out.ply", box, LABELS)
    assert np.array_equal(again.vertices, VERTICES)
    assert outlines(again)[0].tolist() == [corner for face in FACES for corner in face]
    assert parts == PARTS


def test_ply_with_a_polygon_of_many_corners(read, tmp_path):
    angles = np.linspace(0, 6, 300)
    ring = np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)
    write_ply(
        tmp_path / "out.ply", read("disc.obj", rows(ring, "v {}") + rows([range(1, 301)], "f {}"))
    )
    again = read_shape(tmp_path / "out.ply")
    assert (again.element_count, len(again.triangles)) == (1, 298)


def test_ply_falls_back_to_triangles_that_form_no_polygon(tmp_path):
    shape = Shape(VERTICES, np.array([(0, 1, 2), (4, 5, 6), (0, 2, 3)]), np.array([0, 0, 1]))
    assert written(write_ply, tmp_path / "a.ply", shape, Labels.from_text("ab"))[1] == list("aab")


@pytest.mark.parametrize("shift", [0, 5_400_000.125])
@pytest.mark.parametrize(("write", "name"), [(write_ply, "a.ply"), (write_glb, "a.glb")])
def test_every_triangle_keeps_its_place_and_part(box, tmp_path, write, name, shift):
    box = replace(box, vertices=box.vertices * 1.01 + shift)
    assert labelled_triangles(*written(write, tmp_path / name, box, LABELS)) == labelled_triangles(
        box, PARTS
    )


@pytest.mark.parametrize("parts", [list("aaabbbbb"), list("aaaaaaaa")])
@pytest.mark.parametrize(("write", "name"), [(write_ply, "a.ply"), (write_glb, "a.glb")])
def test_clouds(tmp_path, write, name, parts):
    again, read_parts = written(write, tmp_path / name, Shape(VERTICES), Labels.from_text(parts))
    assert again.is_cloud
    assert np.array_equal(again.vertices, VERTICES)
    assert read_parts == parts


def document_of(path):
    data = path.read_bytes()
    return json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")])


def test_glb_has_each_wheel_on_its_own_axle(box, tmp_path):
    angles = np.arange(12) * np.pi / 6
    rim = np.stack([0 * angles, np.cos(angles), np.sin(angles)], axis=1)
    disc = np.array([(0, corner, corner + 1) for corner in range(1, 11)])
    hubs, first = np.array([[-1, 0, 0], [3, 0, 0]]), len(box.vertices)
    cart = Shape(
        np.vstack([box.vertices, rim + hubs[0], rim + hubs[1]]),
        np.vstack([box.triangles, disc + first, disc + first + 12]),
    )
    parts = ["body"] * len(box.triangles) + ["wheel"] * 20
    _, read_parts = written(write_glb, tmp_path / "a.glb", cart, Labels.from_text(parts))
    assert read_parts == parts
    document = document_of(tmp_path / "a.glb")
    pivots = {node["name"]: node["translation"] for node in document["nodes"]}
    np.testing.assert_allclose([pivots["wheel_1"], pivots["wheel_2"]], hubs, atol=1e-6)
    assert [material["name"] for material in document["materials"]] == ["body", "wheel"]


def test_glb_has_a_named_coloured_child_for_each_part(box, tmp_path):
    write_glb(tmp_path / "a.glb", box, Labels.from_text(["leg"] * 3 + ["seat"] * 4))
    document = document_of(tmp_path / "a.glb")
    nodes, (root,) = document["nodes"], document["scenes"][0]["nodes"]
    assert nodes[root]["name"] == "box"
    assert {nodes[child]["name"] for child in nodes[root]["children"]} == {"leg", "seat"}
    first, second = (m["pbrMetallicRoughness"]["baseColorFactor"] for m in document["materials"])
    assert first != second


def test_labels_for_another_shape_are_refused(box, tmp_path):
    with pytest.raises(InputError, match="takes 7 labels, not 2"):
        write_ply(tmp_path / "a.ply", box, Labels.from_text("ab"))


def test_a_failed_write_leaves_the_old_file_and_nothing_else(put, tmp_path):
    path = put("a.seg", "old")
    with pytest.raises(OSError, match=r"a\.seg"), replacing(path) as temporary:
        temporary.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]
