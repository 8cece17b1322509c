"""Valid requests of every kind, and seeded ways of spoiling them."""

import random
from collections.abc import Iterator

import msgpack
import numpy as np

from shapekin.wire import codec
from shapekin.wire import messages as m
from shapekin.wire.matches import MatchOptions
from shapekin.wire.shape import Labels, Shape
from shapekin.wire.version import VERSION

TETRAHEDRON = Shape(
    np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]),
    np.array([[0, 2, 1], [0, 1, 3], [1, 2, 3], [0, 3, 2]]),
    source="tetrahedron",
)
LABELS = Labels(("base", "side"), np.array([0, 1, 1, 1]))

_ODD_VALUES = [
    *(None, True, -1, 0, 1, 2**31, 2**63 - 1, 2**64 - 1, -(2**63), 0.5, float("nan"), float("inf")),
    *("", " ", "..", "../../x", "C:\\x", "NUL", "\0", "é" * 300, "<f8", "|O", ">i4", b"", b"\xff"),
    *([], [[]], [-1], [10**9, 3], [2**31 - 1] * 3 + [0], [1] * 40, {}, {"": None}, {b"k": 1}),
    *(["<f8", [3 * 10**9, 3]], ["<f4", []], ["<i4", [0]], ["|b1", [4]], ["<f2", [16, 3]]),
    *(msgpack.ExtType(1, b"x"), msgpack.Timestamp(1)),
]


def valid_requests(library: str = "sample") -> list[m.Request]:
    return [
        m.Hello(VERSION),
        m.GetStatus(),
        m.ListLibraries(),
        m.RenameLibrary("no such library", "another"),
        m.DeleteLibrary("no such library"),
        m.OpenExport(library),
        m.ReadChunk("transfer", 0),
        m.OpenImport("imported", 10),
        m.WriteChunk("transfer", 0, b"0123456789"),
        m.GetInfo(library),
        m.Suggest(library, 2),
        m.Teach("taught", TETRAHEDRON, LABELS),
        m.TeachPrototype(library, 0, LABELS),
        m.Forget(library, "no such example"),
        m.Segment(library, TETRAHEDRON, "prototype"),
        m.Reconstruct(library, TETRAHEDRON, False),
        m.GetSliders(library, TETRAHEDRON),
        m.GetPrototypes(library),
        m.GetMembers(library),
        m.GetMemberShape(library, "chair_000"),
        m.MatchScan(library, TETRAHEDRON, MatchOptions(count=1, flexibility=0, up=(0, 0, 1))),
        m.Canonicalize(library, TETRAHEDRON),
        m.GetRegions(library, TETRAHEDRON),
        m.AddAsset("stocked", TETRAHEDRON),
        m.RemoveAsset(library, "no such asset"),
        m.OpenJob("trained", "quick", {"prototypes": 2, "orient": False, "basis": "implicit"}),
        m.AddShapes("job", (TETRAHEDRON, TETRAHEDRON)),
        m.StartJob("job"),
        m.GetJob("job"),
        m.CancelJob("job"),
    ]


def frames_of(request: m.Request, number: int = 1) -> list[bytes]:
    return [bytes(frame) for frame in codec.encode(number, type(request).__name__, request)]


def malformed_messages(count: int, seed: int, library: str = "sample") -> Iterator[list[bytes]]:
    """Each differs from the request that it was made from. A few are still valid."""
    dice = random.Random(seed)
    originals = [frames_of(request) for request in valid_requests(library)]
    for _ in range(count):
        frames = original = dice.choice(originals)
        while frames == original:
            frames = list(original)
            dice.choices(_SPOILERS, weights=(5, 3, 1, 1))[0](frames, dice)
        yield frames


def _spoil_a_value(frames: list[bytes], dice: random.Random) -> None:
    def spoil(value):
        if not (isinstance(value, dict | list) and value and dice.random() < 0.85):
            return dice.choice(_ODD_VALUES)
        key = dice.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if dice.random() < 0.1:
            del value[key]
        else:
            value[key] = spoil(value[key])
        return value

    at = int(dice.random() < 0.9)
    frames[at] = msgpack.packb(spoil(msgpack.unpackb(frames[at])))


def _spoil_bytes(frames: list[bytes], dice: random.Random) -> None:
    at = dice.randrange(len(frames))
    data = bytearray(frames[at])
    for _ in range(dice.randint(1, 4)):
        start = dice.randint(0, len(data))
        length = dice.choice((1, 1, 8))
        data[start : start + dice.choice((0, length, length, len(data)))] = dice.randbytes(length)
    frames[at] = bytes(data)


def _spoil_the_frames(frames: list[bytes], dice: random.Random) -> None:
    frame = frames.pop(dice.randrange(len(frames)))
    for _ in range(dice.randint(0, 2)):
        frames.insert(dice.randint(0, len(frames)), dice.choice((frame, b"")))


def _plant_a_bomb(frames: list[bytes], dice: random.Random) -> None:
    """Deep nesting, and headers of arrays, maps and strings that claim four billion items."""
    claims = [bytes([marker]) + b"\xff" * 4 for marker in (0xC6, 0xDB, 0xDD, 0xDF)]
    claims.append((b"\xdd" + (99_000).to_bytes(4)) * 500 + bytes(99_000))
    frames[dice.randint(0, 1)] = dice.choice([b"\x91" * 100_000, b"\x91" * 900 + b"\0", *claims])


_SPOILERS = (_spoil_a_value, _spoil_bytes, _spoil_the_frames, _plant_a_bomb)
