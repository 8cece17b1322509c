"""A file past a limit is refused before it is read into memory."""

import os
import tracemalloc

import pytest

from shapekin.files import obj, points, read_shape, stl
from shapekin.wire.errors import InputError

PLY = "ply\nformat binary_little_endian 1.0\nelement vertex 3000000000\nproperty float x\n"


def refusal_and_peak(path):
    tracemalloc.start()
    try:
        with pytest.raises(InputError) as caught:
            read_shape(path)
        return str(caught.value), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "head", "size"),
    [
        ("a.ply", f"{PLY}end_header\n".encode(), 2_000_000_000),
        ("a.off", b"OFF\n3 3000000000 0\n", 2_000_000_000),
        ("a.stl", bytes(80) + (30_000_000).to_bytes(4, "little"), 84 + 50 * 30_000_000),
        ("a.obj", b"", 5_000_000_000),
    ],
)
def test_headers_and_sizes(put, name, head, size):
    with pytest.raises(InputError):  # Loads the compiled loops.
        read_shape(path := put(name, head))
    os.truncate(path, size)  # The hole takes no room on the disk.
    message, peak = refusal_and_peak(path)
    assert "at most" in message
    assert peak < 50e6


@pytest.mark.parametrize(
    ("name", "reader", "limit", "line"),
    [
        ("a.obj", obj, "MAX_TRIANGLES", "f 1 2 3\n"),
        ("a.obj", obj, "MAX_VERTICES", "v 1 2 3\n"),
        ("a.xyz", points, "MAX_VERTICES", "1 2 3\n"),
        ("a.stl", stl, "MAX_TRIANGLES", "facet\nendfacet\n"),
    ],
)
def test_text_without_a_header_is_counted_in_passing(put, monkeypatch, name, reader, limit, line):
    monkeypatch.setattr(reader, limit, 1000)
    with pytest.raises(InputError):
        read_shape(put(name, "solid\nfacet\n"))
    path = put(name, "solid\n" + line * (30_000_000 // len(line)))
    message, peak = refusal_and_peak(path)
    assert "at most" in message
    assert peak < path.stat().st_size / 2
