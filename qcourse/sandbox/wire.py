"""Messages between the judge and a child. What a child sends is plain data, never a pickle."""

import functools
import numbers
import random
import struct
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import msgpack
import numpy as np

MAX_BYTES = 8 << 20
LENGTH = struct.Struct("!I")
ARRAY, TUPLE, SET, NAMESPACE, INTEGER, GENERATOR, RANDOM, HANDLE = range(8)
MAX_INTEGER_BYTES = 1024
BIT_GENERATORS = "PCG64", "PCG64DXSM", "SFC64"  # the state of others holds an unchecked index
DTYPES = {np.dtype(code).name for code in "?bhilBHILefd"}


@dataclass(frozen=True)
class Handle:
    """Stands for an object that stays where it is."""

    number: int
    kind: str


def _type_name(value: Any) -> Any:
    return f"<a {type(value).__name__}>"


def framed(payload: bytes) -> bytes:
    return LENGTH.pack(len(payload)) + payload


def unframed(read: Callable[[int], bytes], most: int = MAX_BYTES) -> bytes:
    (size,) = LENGTH.unpack(read(LENGTH.size))
    if size > most:
        raise ValueError("the message is too long")
    return read(size)


def pack(value: Any, otherwise: Callable[[Any], Any] = _type_name) -> bytes:
    """`otherwise` says what is sent for anything that is not plain data."""
    simplify = functools.partial(_simplify, otherwise)
    return msgpack.packb(value, default=simplify, strict_types=True, unicode_errors="replace")


def _simplify(otherwise: Callable[[Any], Any], value: Any) -> Any:
    def tagged(code: int, content: Any) -> Any:
        return msgpack.ExtType(code, pack(content, otherwise))

    if isinstance(value, np.ndarray) and value.dtype.name in DTYPES:
        return tagged(ARRAY, [value.dtype.name, list(value.shape), value.tobytes()])
    if isinstance(value, tuple | set | frozenset):
        return tagged(TUPLE if isinstance(value, tuple) else SET, list(value))
    if isinstance(value, SimpleNamespace):
        return tagged(NAMESPACE, vars(value))
    if isinstance(value, np.generic) and value.dtype.name in DTYPES:
        return value.item()
    if isinstance(value, str):
        return "".join(value)
    if type(value) is int and (size := value.bit_length() // 8 + 1) <= MAX_INTEGER_BYTES:
        return tagged(INTEGER, value.to_bytes(size, signed=True))
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, dict | list):
        return dict(value) if isinstance(value, dict) else list(value)
    if type(getattr(value, "bit_generator", None)).__name__ in BIT_GENERATORS:
        return tagged(GENERATOR, value.bit_generator.state)
    if type(value) is random.Random:
        return tagged(RANDOM, value.getstate())
    other = otherwise(value)
    return tagged(HANDLE, [other.number, other.kind]) if type(other) is Handle else other


def unpack(payload: bytes, depth: int = 0) -> Any:
    """Raises ValueError for anything that `pack` cannot have made."""

    def revive(code: int, data: bytes) -> Any:
        content = unpack(data, depth + 1)
        if code == ARRAY and content[0] in DTYPES:
            array = np.frombuffer(content[2], content[0]).reshape(content[1])
            if max(array.shape, default=0) <= max(array.size, 100):  # no huge shape of nothing
                return array.copy()
        if code == NAMESPACE:
            return SimpleNamespace(**content)
        if code == INTEGER and len(content) <= MAX_INTEGER_BYTES:
            return int.from_bytes(content, signed=True)
        if code == GENERATOR and content["bit_generator"] in BIT_GENERATORS:
            (bits := getattr(np.random, content["bit_generator"])(0)).state = content
            return np.random.Generator(bits)
        if code == RANDOM:
            (generator := random.Random(0)).setstate(content)
            return generator
        if code == HANDLE and [*map(type, content)] == [int, str]:
            return Handle(*content)
        return {TUPLE: tuple, SET: set}[code](content)

    if depth > 12:
        raise ValueError("the message is nested too deeply")
    try:
        return msgpack.unpackb(payload, ext_hook=revive, strict_map_key=False)
    except (
        TypeError,
        LookupError,
        OverflowError,
        AttributeError,
        msgpack.UnpackException,
    ) as error:
        raise ValueError(str(error)) from error
