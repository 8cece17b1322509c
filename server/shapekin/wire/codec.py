"""Messages to ZeroMQ frames and back, steered by their type annotations.

A message is an envelope frame `[id, kind]` and a body frame, both msgpack, and then the raw bytes
of its arrays in the order that the body mentions them, cut into frames of MAX_FRAME_BYTES. The
decoder builds only the type that it was asked for, so the bytes never choose a class.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import msgpack
import numpy as np

from . import errors
from .errors import MessageError, ServerError, ShapekinError
from .limits import MAX_FRAME_BYTES
from .messages import Failure, Request

Frame = bytes | memoryview

REPLY = "Reply"
FAILURE = "Failure"
REQUESTS: dict[str, type[Request]] = {kind.__name__: kind for kind in Request.__subclasses__()}

_DTYPES = ("|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f2", "<f4", "<f8")
_MAX_ARRAY_DIMENSIONS = 4
_MAX_ENVELOPE_BYTES = 128
_ERRORS = {name: kind for name, kind in vars(errors).items() if isinstance(kind, type)}


def encode(number: int, kind: str, value: object) -> list[Frame]:
    """The frames of a message. Those of arrays are views, not copies."""
    chunks: list[Frame] = []
    # File names that are not valid Unicode must not stop a message.
    body = msgpack.packb(_flatten(value, chunks), unicode_errors="backslashreplace")
    return [msgpack.packb([number, kind]), body, *chunks]


def encode_failure(number: int, error: ShapekinError) -> list[Frame]:
    kind = next(base for base in type(error).__mro__ if base in _ERRORS.values())
    return encode(number, FAILURE, Failure(kind.__name__, str(error)))


def read_envelope(frames: Sequence[Frame]) -> tuple[int, str]:
    """The id and the kind of a message, without touching its body."""
    if len(frames) >= 2 and len(frames[0]) <= _MAX_ENVELOPE_BYTES:
        match _unpack(frames[0]):
            case [int(number), str(kind)]:
                return number, kind
    raise _malformed("it needs an [id, kind] frame and a body frame")


def request_type(kind: str) -> type[Request]:
    if kind not in REQUESTS:
        raise _malformed(f"{kind!r} is not a request")
    return REQUESTS[kind]


def decode(frames: Sequence[Frame], expected: Any) -> Any:
    """The body of a message as the type `expected`. Arrays own their memory."""
    chunks = deque(frames[2:])
    value = _build(_unpack(frames[1]), expected, chunks, "the body")
    if chunks:
        raise _malformed("it has more frames than its arrays need")
    return value


def decode_reply(frames: Sequence[Frame], request: type[Request]) -> Any:
    """The answer to a request of this type. A Failure is raised as the error that it names."""
    if read_envelope(frames)[1] == FAILURE:
        failure = decode(frames, Failure)
        raise _ERRORS.get(failure.kind, ServerError)(failure.message)
    return decode(frames, get_args(vars(request)["__orig_bases__"][0])[0])


def size_of(frames: Sequence[Frame]) -> int:
    return sum(map(len, frames))


def _flatten(value: Any, chunks: list[Frame]) -> Any:
    if isinstance(value, np.ndarray):
        little = value.astype(value.dtype.newbyteorder("<"), order="C", copy=False)
        _flatten(little.reshape(-1).view(np.uint8).data, chunks)
        return [little.dtype.str, value.shape]
    if isinstance(value, bytes | memoryview):
        data = memoryview(value)
        chunks.extend(
            data[at : at + MAX_FRAME_BYTES] for at in range(0, len(data), MAX_FRAME_BYTES)
        )
        return len(data)
    if isinstance(value, np.generic):
        return value.item()
    if is_dataclass(value):
        return {field.name: _flatten(getattr(value, field.name), chunks) for field in fields(value)}
    if isinstance(value, list | tuple):
        return [_flatten(item, chunks) for item in value]
    if isinstance(value, dict):
        return {key: _flatten(item, chunks) for key, item in value.items()}
    return value


def _unpack(frame: Frame) -> Any:
    try:
        # unpackb reserves room for the length that each nested list claims. Skipping takes none.
        checker = msgpack.Unpacker(max_buffer_size=len(frame) + 1)
        checker.feed(frame)
        checker.skip()
        return msgpack.unpackb(frame)
    except Exception as error:  # msgpack promises no common base for its errors.
        raise _malformed("a frame is not valid msgpack") from error


def _build(data: Any, expected: Any, chunks: deque[Frame], name: str) -> Any:
    origin, arguments = get_origin(expected), get_args(expected)
    if origin in (Union, UnionType):
        # A union holds plain values and at most one other type, which comes first.
        plain = type(data) in arguments
        return data if plain else _build(data, arguments[0], chunks, name)
    if origin is Literal and data in arguments:
        return data
    if origin in (list, tuple) and type(data) is list:
        return origin(_build(item, arguments[0], chunks, name) for item in data)
    if origin is dict and type(data) is dict:
        return {
            _build(key, str, chunks, name): _build(item, arguments[1], chunks, name)
            for key, item in data.items()
        }
    if expected is np.ndarray:
        return _build_array(data, chunks, name)
    if expected is bytes and type(data) is int:
        return _take(data, chunks, name).tobytes()
    if is_dataclass(expected) and type(data) is dict:
        return _build_record(data, expected, chunks)
    if expected is float and type(data) is int:
        return float(data)
    if type(data) is (expected or NoneType) and expected is not bytes:
        return data
    wanted = " or ".join(arguments) if origin is Literal else getattr(expected, "__name__", "nil")
    raise _malformed(f"{name} must be {wanted}")


def _build_record(data: dict, record: Any, chunks: deque[Frame]) -> Any:
    types = _field_types(record)
    if data.keys() != types.keys():
        raise _malformed(f"{record.__name__} needs exactly the fields {list(types)}")
    return record(**{key: _build(item, types[key], chunks, key) for key, item in data.items()})


def _build_array(data: Any, chunks: deque[Frame], name: str) -> np.ndarray:
    match data:
        case [str(dtype), list(shape)] if (
            dtype in _DTYPES
            and len(shape) <= _MAX_ARRAY_DIMENSIONS
            and all(type(length) is int and 0 <= length < 1 << 31 for length in shape)
            # numpy refuses even an empty array whose other lengths multiply past its index type.
            and math.prod(filter(None, shape)) < 1 << 40
        ):
            size = math.prod(shape) * np.dtype(dtype).itemsize
            return _take(size, chunks, name).view(dtype).reshape(shape)
    raise _malformed(f"{name} must be an array's [dtype, shape]")


def _take(size: int, chunks: deque[Frame], name: str) -> np.ndarray:
    """The next `size` bytes. Memory is taken for what has arrived, never for what is claimed."""
    parts, missing = [np.empty(0, np.uint8)], size
    while missing > 0 and chunks:
        parts.append(np.frombuffer(chunks.popleft(), np.uint8))
        missing -= len(parts[-1])
    if missing:
        raise _malformed(f"the frames of {name} do not add up to its {size:,} bytes")
    return np.concatenate(parts)


@cache
def _field_types(record: type) -> dict[str, Any]:
    hints = get_type_hints(record)
    return {field.name: hints[field.name] for field in fields(record)}


def _malformed(reason: str) -> MessageError:
    return MessageError(f"Malformed message: {reason}. Use the client that came with the server.")
