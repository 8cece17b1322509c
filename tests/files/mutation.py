"""Damaged files of every format. Each must give a sound shape or an error that names it."""

import copy
import random
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from shapekin.files import read_labels, read_shape, write_glb, write_ply
from shapekin.generators import generate
from shapekin.wire.errors import InputError
from tests.files import samples

_WORDS = [b"-1", b"0", b"2.5", b"nan", b"1e400", b"1e300", b"4294967295", b"19999999", b"9" * 5000]
_WORDS += [b"", b"\0", b"\xff\xfe", b'"', b"#", b"\n", b"list", b"\xd9\xa3", b"\xc2\xb2"]
_VALUES = [-1, 0, 1, 2, 2.5, 2**31, 2**70, 1e308, float("nan"), None, True, "", "x", [], [0], {}]


def _scene() -> samples.Gltf:
    scene = samples.Gltf(
        {"name": "root", "children": [1, 2], "matrix": np.eye(4).ravel().tolist()},
        {"name": "a", "mesh": 0, "rotation": [0, 0, 0, 1], "scale": [1, -1, 1]},
        {"name": "b", "mesh": 0, "skin": 0, "translation": [1, 2, 3], "weights": [1]},
    )
    instances = {"attributes": {"TRANSLATION": scene.add(np.eye(3))}}
    scene.json["nodes"][1]["extensions"] = {"EXT_mesh_gpu_instancing": instances}
    scene.json["skins"] = [
        {"joints": [0], "inverseBindMatrices": scene.add(np.eye(4).reshape(1, 16))}
    ]
    scene.primitive["attributes"]["JOINTS_0"] = scene.add(np.zeros((8, 4)), "<u1")
    scene.primitive["attributes"]["WEIGHTS_0"] = scene.add(np.ones((8, 4)))
    indices = {"bufferView": 1, "componentType": 5123}
    sparse = {"count": 2, "indices": indices, "values": {"bufferView": 0}}
    scene.json["accessors"][0]["sparse"] = sparse
    scene.primitive |= {"mode": 4, "material": 0, "targets": [{"POSITION": 0}]}
    return scene


def _originals(folder: Path) -> dict[str, bytes]:
    write_ply(folder / "chair.ply", *generate("chair", 0))
    write_glb(folder / "chair.glb", *generate("chair", 0))
    points = samples.VERTICES + 0.5
    texts = {
        "box.obj": f"g a\nusemtl oak\n{samples.obj()}g b\nf -1/1 -2/1 -3/1 -4/1 1 2 3\n",
        "box.off": samples.off(),
        "text.stl": samples.text_stl("a") + samples.text_stl("b"),
        "box.gltf": _scene().text(),
        "cloud.pts": "8\n" + samples.rows(points, "{} 9 9"),
        "cloud.csv": "id;x;y;z;label\n" + samples.rows(points, '1;{};"a"', ";").replace(".", ","),
        "labelled.seg": "leg\nseat\n\nleg\n背板\n1\n2\n",
    }
    return {
        **{name: text.encode() for name, text in texts.items()},
        **{name: (folder / name).read_bytes() for name in ("chair.ply", "chair.glb")},
        **{f"{form}.ply": samples.ply(form) for form in ("ascii", "binary_big_endian")},
        "binary.stl": samples.binary_stl(),
        "cloud.npy": samples.npy(),
    }


def _mutated_bytes(data: bytes, dice: random.Random) -> bytes:
    # Headers decide the most, so half of the changes fall near the start.
    start = dice.randint(0, dice.choice([len(data), min(len(data), 300)]))
    end = start + dice.randint(1, 40)
    match dice.randrange(6):
        case 0:
            return data[:start]
        case 1:
            return data[:start] + data[end:]
        case 2:
            return data[:end] + data[start:]
        case 3:
            noise = dice.choice([dice.randbytes(1), dice.randbytes(4), b"\xff\xff\xff\x7f"])
            return data[:start] + noise + data[start + len(noise) :]
        case _:
            return data[:start] + re.sub(rb"[\w.]+", dice.choice(_WORDS), data[start:], count=1)


def _mutated_scene(dice: random.Random) -> bytes:
    """Valid JSON with one wrong value: changed bytes seldom get past the JSON parser."""
    scene = _scene()
    holder: dict | list = scene.json
    while True:
        key = dice.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not isinstance(holder[key], dict | list) or dice.random() < 0.15:
            break
        holder = holder[key]
    if dice.random() < 0.2:
        del holder[key]
    else:
        holder[key] = copy.copy(dice.choice(_VALUES))
    return scene.glb()


def mutated_files(folder: Path, count: int, seed: int) -> Iterator[Path]:
    """Each is written into `folder` in turn. The path is that of the shape to read."""
    dice, originals = random.Random(seed), _originals(folder)
    (folder / "labelled.obj").write_text(samples.obj())
    for _ in range(count):
        if dice.random() < 0.2:
            name, data = "scene.glb", _mutated_scene(dice)
        else:
            name, data = dice.choice(list(originals.items()))
            for _ in range(dice.randint(1, 3)):
                data = _mutated_bytes(data, dice)
        (folder / name).write_bytes(data)
        yield folder / name.replace(".seg", ".obj")


def is_accepted(path: Path) -> bool:
    """Raises for anything but a sound result or a refusal by name."""
    accepted = False
    try:
        shape = read_shape(path)
        accepted = True
        assert len(read_labels(path, shape).indices) == shape.element_count
    except InputError as error:
        assert path.stem in str(error)
        assert "memory" not in str(error)
    return accepted
