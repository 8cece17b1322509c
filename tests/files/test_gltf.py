import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from shapekin.files import read_shape
from tests.files.samples import VERTICES, Gltf, polygon_areas, volume


def test_binary_embedded_and_separate_data_agree(put, read):
    box = Gltf()
    put("data/my box.bin", box.binary)
    for name, content in [
        ("a.glb", box.glb()),
        ("a.gltf", box.text()),
        ("b.gltf", box.text("data/my%20box.bin")),
    ]:
        shape = read(name, content)
        assert np.array_equal(shape.vertices, VERTICES)
        assert volume(shape) == pytest.approx(6)


def test_nested_transforms_and_instances(read):
    turn = Rotation.from_rotvec([0.3, -1, 2])
    matrix = np.eye(4)
    matrix[:3, 3] = 5e6 + 0.25, 0, 1
    scene = Gltf(
        {"matrix": matrix.T.ravel().tolist(), "children": [2, 1]},
        {"mesh": 0},
        {
            "mesh": 0,
            "rotation": turn.as_quat().tolist(),
            "scale": [1, 2, 3],
            "translation": [1, 0, 0],
        },
        {"mesh": 0, "name": "in no scene"},
    )
    first = turn.apply(VERTICES * (1, 2, 3)) + np.array([1, 0, 0])
    expected = np.concatenate([first, VERTICES]) + matrix[:3, 3]
    np.testing.assert_allclose(read("a.glb", scene.glb()).vertices, expected, rtol=0, atol=1e-8)


def test_mirrored_nodes_still_face_outwards(read):
    assert volume(read("a.glb", Gltf({"mesh": 0, "scale": [-1, 1, 1]}).glb())) == pytest.approx(6)


def test_instancing_extension(read):
    scene = Gltf()
    attributes = {
        "TRANSLATION": scene.add([(0, 0, 0), (9, 0, 0)]),
        "SCALE": scene.add([(1, 1, 1), (-2, 1, 1)]),
    }
    scene.json["nodes"][0]["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": attributes}}
    shape = read("a.glb", scene.glb())
    assert volume(shape) == pytest.approx(18)
    assert shape.vertices[9].tolist() == [5, 0, 0]


def test_joints_place_a_skinned_mesh(read):
    scene = Gltf(
        {"mesh": 0, "skin": 0, "scale": [7, 7, 7]}, {}, {"translation": [0, 0, 5]}, roots=(0, 1, 2)
    )
    unbind = np.stack([np.eye(4), np.eye(4)])
    unbind[1, 3, 2] = -1
    scene.json["skins"] = [
        {"joints": [1, 2], "inverseBindMatrices": scene.add(unbind.reshape(2, 16))}
    ]
    scene.primitive["attributes"] |= {
        "JOINTS_0": scene.add([(0, 1, 0, 0)] * 8, "<u1"),
        "WEIGHTS_0": scene.add([(0.75, 0.25, 0, 0)] * 8),
    }
    np.testing.assert_allclose(read("a.glb", scene.glb()).vertices, VERTICES + np.array([0, 0, 1]))


def test_sparse_morph_target_at_its_default_weight(read):
    scene = Gltf()
    where, change = scene.add([[6]], "<u1"), scene.add([(0, 0, 4)])
    sparse = {
        "count": 1,
        "indices": scene.json["accessors"][where],
        "values": {"bufferView": change},
    }
    scene.json["accessors"].append(
        {"componentType": 5126, "type": "VEC3", "count": 8, "sparse": sparse}
    )
    scene.primitive["targets"] = [{"POSITION": change + 1}]
    scene.json["meshes"][0]["weights"] = [0.5]
    assert (read("a.glb", scene.glb()).vertices - VERTICES)[:, 2].tolist() == [0] * 6 + [2, 0]


def test_interleaved_quantised_positions(read):
    scene = Gltf()
    padded = np.pad(VERTICES * 51, [(0, 0), (1, 0)])
    positions = scene.add(padded, "<u1", type="VEC3", normalized=True, byteOffset=1)
    scene.json["bufferViews"][-1]["byteStride"] = 4
    scene.primitive["attributes"]["POSITION"] = positions
    np.testing.assert_allclose(read("a.glb", scene.glb()).vertices, VERTICES / 5)


@pytest.mark.parametrize(("mode", "order"), [(5, [0, 1, 3, 2]), (6, [0, 1, 2, 3])])
def test_strips_and_fans(read, mode, order):
    scene = Gltf()
    scene.primitive |= {"mode": mode, "indices": scene.add(np.array(order)[:, None], "<u1")}
    shape = read("a.glb", scene.glb())
    a, b, c = shape.vertices[shape.triangles].swapaxes(0, 1)
    assert np.cross(b - a, c - a).tolist() == [[0, 0, 2]] * 2


def test_primitives_share_vertices_and_bring_materials_and_lines_are_left_out(read):
    scene = Gltf()
    scene.json["meshes"][0]["primitives"] += [
        scene.primitive | {"material": 0},
        scene.primitive | {"mode": 1},
    ]
    shape = read("a.glb", scene.glb())
    assert (len(shape.vertices), polygon_areas(shape).sum()) == (8, 44)
    assert shape.materials.tolist() == [0] * 12 + [1] * 12


def test_whole_numbers_may_be_written_as_decimals(read):
    text = json.dumps(json.loads(Gltf().text(), parse_int=float))
    assert '"mesh": 0.0' in text
    assert volume(read("a.gltf", text)) == pytest.approx(6)


def test_indices_choose_among_points(read):
    scene = Gltf()
    scene.primitive |= {"mode": 0, "indices": scene.add([[6], [1], [3]], "<u1")}
    assert np.array_equal(read("a.glb", scene.glb()).vertices, VERTICES[[6, 1, 3]])


def test_required_extensions_for_looks_are_passed_over(read):
    scene = Gltf()
    scene.json["extensionsRequired"] = ["KHR_materials_unlit", "KHR_texture_basisu"]
    assert volume(read("a.glb", scene.glb())) == pytest.approx(6)


def test_only_the_first_buffer_is_the_binary_chunk(refusal):
    scene = Gltf()
    scene.json["bufferViews"][0]["buffer"] = 1
    data = scene.glb()
    one = json.dumps([{"byteLength": len(scene.binary)}]).encode()
    assert "lacks its binary" in refusal("a.glb", data.replace(one, b"[{}, {}]".ljust(len(one))))


def test_nodes_name_the_parts(parts_of):
    scene = Gltf(
        {"name": "wheel", "children": [1]},
        {"mesh": 0},
        {"mesh": 0, "name": "body"},
        {"mesh": 0, "name": "wheel.001"},
        roots=(0, 2, 3),
    )
    assert parts_of("a.glb", scene.glb())[::12] == ["wheel", "body", "wheel"]


@pytest.mark.parametrize(
    "uri",
    ["../box.bin", "..%2Fbox.bin", "..\\box.bin", "{}", "file://{}", "https://example.invalid/b"],
)
def test_nothing_outside_the_folder_is_read(put, refusal, uri):
    outside = put("box.bin", Gltf().binary)
    assert "outside its own folder" in refusal("kit/a.gltf", Gltf().text(uri.format(outside)))


def test_no_link_leads_out_of_the_folder(put, tmp_path):
    path = put("kit/a.gltf", Gltf().text("link.bin"))
    (tmp_path / "kit/link.bin").symlink_to(put("box.bin", Gltf().binary))
    with pytest.raises(ValueError, match="outside its own folder"):
        read_shape(path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda doc: doc["nodes"][0].update(children=[0]), "two places"),
        (lambda doc: doc["nodes"][0].update(mesh=-1), "does not exist"),
        (lambda doc: doc["nodes"][0].update(scale="large"), "not valid glTF"),
        (lambda doc: doc["nodes"][0].pop("mesh"), "no geometry"),
        (lambda doc: doc["accessors"][0].update(count=9), "cut short"),
        (lambda doc: doc["accessors"][0].update(count=7), "vertex that does not exist"),
        (lambda doc: doc["accessors"][0].update(count=5_000_000_000), "5,000,000,000 vertices"),
        (lambda doc: doc["asset"].update(version="1.0"), "not glTF 2.0"),
        (lambda doc: doc["asset"].update(version="2.1", minVersion="2.1"), "not glTF 2.0"),
        (lambda doc: doc.update(extensionsRequired=["ACME_voxels"]), "ACME_voxels"),
        (lambda doc: doc.update(extensionsRequired=["KHR_draco_mesh_compression"]), "compression"),
    ],
)
def test_refusals_name_the_cause(refusal, change, cause):
    scene = Gltf()
    change(scene.json)
    assert cause in refusal("a.glb", scene.glb())


def test_instances_are_counted_before_they_are_made(refusal):
    scene = Gltf(*[{"mesh": 0}] * 3000, roots=range(3000))
    scene.primitive["indices"] = scene.add(np.zeros((30_000, 1)), "<u1")
    assert "30,000,000 triangles" in refusal("a.glb", scene.glb())


def test_missing_data_is_named(refusal):
    assert "'box.bin', which is missing" in refusal("a.gltf", Gltf().text("box.bin"))
    assert "cut short" in refusal("a.glb", Gltf().glb()[:-20])
