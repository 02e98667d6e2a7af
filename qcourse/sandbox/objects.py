"""Objects that stay in a child while a test works with them, and what a test may do to them."""

import operator
import random
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from qcourse.sandbox.wire import Handle

AMONG_THEMSELVES = "eq ne lt le gt ge add sub".split()  # noqa: SIM905
_OPERATORS = [*AMONG_THEMSELVES, "mul", "truediv", "neg", "getitem", "setitem", "contains"]
SPECIAL: dict[str, Callable[..., Any]] = {name: getattr(operator, name) for name in _OPERATORS} | {
    function.__name__: function for function in (len, str, repr, bool, next, setattr)
}
OPERATIONS: dict[str, Any] = SPECIAL | {
    "call": operator.call,
    "getattr": getattr,
    "isinstance": isinstance,
    "list": list,
    "value": lambda value: value,
}

_kept: dict[int, Any] = {}


def keep(value: Any) -> Handle:
    _kept[id(value)] = value
    return Handle(id(value), type(value).__name__)


def _look_up(key: str | int) -> Any:
    return vars(sys.modules["__main__"]).get(key) if isinstance(key, str) else _kept.get(key)


@dataclass
class Named:
    """Unpickled in a child, this is what the notebook has under that name."""

    name: str

    def __reduce__(self) -> Any:
        return _look_up, (self.name,)


@dataclass
class Kept:
    """Unpickled in a child, this is the object that it kept."""

    number: int

    def __reduce__(self) -> Any:
        return _look_up, (self.number,)


def copy_back(originals: Any, changed: Any) -> None:
    """Repeats, on this side of the wire, what a call did to its arguments."""
    for original, after in zip(originals, changed, strict=True):
        if isinstance(original, np.ndarray | list):
            original[:] = after
        elif isinstance(original, dict | set):
            original.clear()
            original.update(after)
        elif isinstance(original, np.random.Generator):
            original.bit_generator.state = after.bit_generator.state
        elif isinstance(original, random.Random):
            original.setstate(after.getstate())
