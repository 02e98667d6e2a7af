"""Messages between the judge and a child. What a child sends is plain data, never a pickle."""

import itertools
import numbers
import random
import struct
from collections import deque
from collections.abc import Callable, Iterator, MappingView
from types import SimpleNamespace
from typing import Any

import msgpack
import numpy as np

MAX_BYTES = 8 << 20
LENGTH = struct.Struct("!I")
ARRAY, TUPLE, SET, NAMESPACE, INTEGER, GENERATOR, RANDOM, SCALAR = range(8)
MAX_INTEGER_BYTES = 1024
MAX_ITEMS = 100_000  # that are taken from an iterator
BIT_GENERATORS = "PCG64", "PCG64DXSM", "SFC64"  # the state of others holds an unchecked index
DTYPES = {np.dtype(code).name for code in "?bhilBHILefd"}


Reply = bytes | tuple[str, str]  # to a call: what `serve_call` gave, or an error's name and text


class NotPlainData(Exception):
    """A value cannot leave its process."""


def framed(payload: bytes) -> bytes:
    return LENGTH.pack(len(payload)) + payload


def unframed(read: Callable[[int], bytes], most: int = MAX_BYTES) -> bytes:
    (size,) = LENGTH.unpack(read(LENGTH.size))
    if size > most:
        raise ValueError("the message is too long")
    return read(size)


def pack(value: Any) -> bytes:
    """Raises NotPlainData for anything else."""
    return msgpack.packb(value, default=_simplify, strict_types=True, unicode_errors="replace")


def _simplify(value: Any) -> Any:
    def tagged(code: int, content: Any) -> Any:
        return msgpack.ExtType(code, pack(content))

    if isinstance(value, np.ndarray) and value.dtype.name in DTYPES:
        return tagged(ARRAY, [value.dtype.name, list(value.shape), value.tobytes()])
    if isinstance(value, tuple | set | frozenset):
        return tagged(TUPLE if isinstance(value, tuple) else SET, list(value))
    if isinstance(value, SimpleNamespace):
        return tagged(NAMESPACE, vars(value))
    if isinstance(value, np.generic) and value.dtype.name in DTYPES:
        return tagged(SCALAR, np.array(value))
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
    raise NotPlainData(f"a {type(value).__name__} is not plain data")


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
        if code == SCALAR and content.ndim == 0:
            return content[()]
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


def call_across(send: Callable[[bytes], bytes], /, *arguments: Any, **named: Any) -> Any:
    """Calls a function of another process, and repeats here what it did to its arguments."""
    returned, changed = unpack(send(pack([list(arguments), named])))
    for original, after in zip([*arguments, *named.values()], changed, strict=True):
        if isinstance(original, np.ndarray | list) and pack(original) != pack(after):
            original[:] = after
        elif isinstance(original, dict | set):
            original.clear()
            original.update(after)
        elif isinstance(original, np.random.Generator):
            original.bit_generator.state = after.bit_generator.state
        elif isinstance(original, random.Random):
            original.setstate(after.getstate())
    return returned


def serve_call(function: Callable[..., Any], request: bytes) -> bytes:
    """The other end of `call_across`."""
    arguments, named = unpack(request)
    return pack([listed(function(*arguments, **named)), [*arguments, *named.values()]])


def listed(value: Any) -> Any:
    """A result that a test can only have wanted the items of becomes a list."""
    is_lazy = isinstance(value, Iterator | range | deque | MappingView)
    return list(itertools.islice(value, MAX_ITEMS)) if is_lazy else value
