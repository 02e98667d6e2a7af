"""Messages between the judge and a child. What a child sends is plain data, never a pickle."""

import numbers
import struct
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import msgpack
import numpy as np

MAX_BYTES = 8 << 20
LENGTH = struct.Struct("!I")
ARRAY, TUPLE, SET, NAMESPACE = range(4)
DTYPES = {np.dtype(code).name for code in "?bhilBHILefd"}


def framed(payload: bytes) -> bytes:
    return LENGTH.pack(len(payload)) + payload


def unframed(read: Callable[[int], bytes], most: int = MAX_BYTES) -> bytes:
    (size,) = LENGTH.unpack(read(LENGTH.size))
    if size > most:
        raise ValueError("the message is too long")
    return read(size)


def pack(value: Any) -> bytes:
    return msgpack.packb(value, default=_simplify, strict_types=True, unicode_errors="replace")


def _simplify(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.name in DTYPES:
        return msgpack.ExtType(ARRAY, pack([value.dtype.name, list(value.shape), value.tobytes()]))
    if isinstance(value, tuple | set):
        return msgpack.ExtType(TUPLE if isinstance(value, tuple) else SET, pack(list(value)))
    if isinstance(value, SimpleNamespace):
        return msgpack.ExtType(NAMESPACE, pack(vars(value)))
    if isinstance(value, np.generic) and value.dtype.name in DTYPES:
        return value.item()
    if isinstance(value, numbers.Real):  # also an int that is past 64 bits
        return float(value)
    if isinstance(value, dict | list):
        return dict(value) if isinstance(value, dict) else list(value)
    return f"<a {type(value).__name__}>"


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
        return {TUPLE: tuple, SET: set}[code](content)

    if depth > 5:
        raise ValueError("the message is nested too deeply")
    try:
        return msgpack.unpackb(payload, ext_hook=revive, strict_map_key=False)
    except (TypeError, LookupError, OverflowError, msgpack.UnpackException) as error:
        raise ValueError(str(error)) from error
