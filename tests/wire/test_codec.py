import subprocess
import sys
import tracemalloc
from dataclasses import fields, is_dataclass

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra import numpy as arrays

from shapekin.wire import codec
from shapekin.wire import messages as m
from shapekin.wire.errors import InputError, LibraryError, MessageError
from shapekin.wire.limits import MAX_FRAME_BYTES
from shapekin.wire.results import Prototype, Segmentation
from tests.wire.malformed import (
    LABELS,
    TETRAHEDRON,
    frames_of,
    malformed_messages,
    valid_requests,
)


def plain(value):
    if is_dataclass(value):
        return type(value), [plain(getattr(value, field.name)) for field in fields(value)]
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, list | tuple):
        return type(value), [plain(item) for item in value]
    return value


def read_request(frames):
    return codec.decode(frames, codec.request_type(codec.read_envelope(frames)[1]))


def test_every_kind_of_request_survives_the_trip():
    requests = valid_requests()
    assert {type(request) for request in requests} == set(codec.REQUESTS.values())
    for request in requests:
        assert plain(read_request(frames_of(request))) == plain(request)


@pytest.mark.parametrize("prototype, labels", [(None, None), (3, LABELS)])
def test_replies_survive_the_trip(prototype, labels):
    weights = np.eye(4, 2, dtype=np.float32)
    parts = Segmentation(LABELS, weights, np.float32(0.5), np.empty(0, int), prototype, 1)
    family = Prototype(np.ones((4, 3)), np.ones((0, 4, 3)), np.ones((3, 0)), np.int64(2), labels)
    for request, reply in [(m.Segment, m.Segmented("椅子", parts)), (m.GetPrototypes, [family])]:
        assert plain(codec.decode_reply(codec.encode(1, codec.REPLY, reply), request)) == plain(
            reply
        )


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    arrays.arrays(
        arrays.integer_dtypes() | arrays.floating_dtypes() | arrays.boolean_dtypes(),
        arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=3),
    )
)
def test_arrays_of_any_layout_and_byte_order_keep_their_values(array):
    received = codec.decode(codec.encode(1, codec.REPLY, array.T), np.ndarray)
    np.testing.assert_array_equal(received, array.T)
    assert received.shape == array.T.shape
    assert received.flags.writeable and received.flags.aligned


def test_a_large_array_is_cut_into_frames_without_a_copy():
    array = np.arange(400_001.0)
    frames = codec.encode(1, codec.REPLY, array)
    assert max(map(len, frames)) == MAX_FRAME_BYTES
    assert all(np.shares_memory(array, np.frombuffer(frame, np.uint8)) for frame in frames[2:])
    np.testing.assert_array_equal(codec.decode(frames, np.ndarray), array)


def test_a_failure_is_raised_as_the_same_error():
    with pytest.raises(LibraryError, match="no examples"):
        codec.decode_reply(codec.encode_failure(1, LibraryError("no examples")), m.GetInfo)


def test_a_claim_of_billions_of_vertices_takes_no_memory():
    frames = frames_of(m.Segment(None, TETRAHEDRON))
    body = msgpack.unpackb(frames[1])
    body["shape"]["vertices"][1][0] = 2_000_000_000
    frames[1] = msgpack.packb(body)
    tracemalloc.start()
    try:
        with pytest.raises(MessageError, match="vertices do not add up"):
            read_request(frames)
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


def test_malformed_messages_give_a_named_error_or_a_valid_request():
    refused = 0
    for frames in malformed_messages(5_000, seed=0):
        try:
            request = read_request(frames)
        except (MessageError, InputError):
            refused += 1
        else:
            assert plain(read_request(frames_of(request))) == plain(request) or "nan" in str(
                request
            )
    assert refused > 4_000


def test_the_client_imports_only_what_blender_has():
    code = (
        "import sys, shapekin.wire.client\n"
        "print({'torch', 'scipy', 'numba', 'psutil', 'platformdirs'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
