import pytest

from shapekin.files import find_shape_files
from shapekin.wire.errors import InputError
from tests.files.samples import VERTICES, rows


def found(folder, *inputs, **options):
    paths = find_shape_files(inputs or [folder], **options)
    return [path.relative_to(folder).as_posix() for path in paths]


def test_a_kit_as_it_is_downloaded(put, tmp_path):
    hidden = ["._b.OBJ", "__MACOSX/c.obj", ".git/d.obj"]
    for name in ["b.OBJ", "b.mtl", "b.seg", "gltf/a.glb", "fbx/a.fbx", "fbx/only.fbx", *hidden]:
        put(name, "")
    put("License.txt", "Version 1.0, of 2 May 2024\nSee clauses 1 2 and 3\nThanks\nfor\nreading\n")
    put("inventory.csv", "name,faces,width,height\nchair,12,1,2\ntable,40,2,1\n")
    put("scan.txt", "x y z\n" + rows(VERTICES))
    assert found(tmp_path) == ["b.OBJ", "fbx/only.fbx", "gltf/a.glb", "scan.txt"]


def test_named_files_keep_their_order_and_come_once(put, tmp_path):
    a, b = put("a.obj", ""), put("b.obj", "")
    assert found(tmp_path, b, tmp_path / "gone.obj", tmp_path, a) == ["b.obj", "gone.obj", "a.obj"]


def test_companions_that_a_wildcard_caught_are_passed_over(put, tmp_path):
    names = ["a.mtl", "a.obj", "a.seg", "b.png"]
    assert found(tmp_path, *(put(name, "") for name in names)) == ["a.obj", "b.png"]
    assert found(tmp_path, tmp_path / "a*", tmp_path / "c*") == ["a.obj", "c*"]


def test_links_are_followed_but_not_in_a_circle(put, tmp_path):
    put("store/a.obj", "")
    put("kit/b.obj", "")
    (tmp_path / "kit/more").symlink_to(tmp_path / "store")
    (tmp_path / "store/back").symlink_to(tmp_path / "kit")
    assert found(tmp_path, tmp_path / "kit") == ["kit/b.obj", "kit/more/a.obj"]


def test_a_folder_of_results_can_be_left_out(put, tmp_path):
    put("a.obj", "")
    put("out/a.ply", "")
    assert found(tmp_path, ignored=tmp_path / "out") == ["a.obj"]
    assert found(tmp_path, ignored=tmp_path) == ["a.obj", "out/a.ply"]


def test_a_folder_without_shapes_is_an_error(tmp_path):
    with pytest.raises(InputError, match="holds no shape files"):
        find_shape_files([tmp_path])
