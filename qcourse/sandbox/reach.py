"""All that a live function can reach."""

import contextlib
import dis
import functools
import gc
import hashlib
import os
from collections import deque
from collections.abc import Collection, Iterable
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from qcourse.runtime.probes import names_in

UNTRACEABLE = {"globals", "vars", "eval", "exec"}  # code with these can reach anything
MAX_OBJECTS = 5_000


@functools.lru_cache(maxsize=1024)
def globals_of(code: CodeType) -> dict[str, bool]:
    """The global names in some code, and for each whether the code assigns it."""
    found: dict[str, bool] = {}
    for step in dis.get_instructions(code):
        if isinstance(step.argval, CodeType):
            found = globals_of(step.argval) | found
        elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL"):
            found[step.argval] = found.get(step.argval) or step.opname == "STORE_GLOBAL"
    return found


class Reach:
    """All that can be reached from some global names: through code, closures and objects."""

    def __init__(
        self, roots: Iterable[str], namespace: dict[str, Any], but: Collection[str] = ()
    ) -> None:
        self.names = dict.fromkeys((name for name in roots if name not in but), False)
        self.objects: dict[int, Any] = {}
        self.mentions: set[str] = set()  # the attributes in that code too
        waiting = deque(namespace.get(name) for name in self.names)
        while waiting and len(self.objects) < MAX_OBJECTS:
            if id(value := waiting.popleft()) in self.objects:
                continue
            self.objects[id(value)] = value
            if isinstance(value, FunctionType):
                waiting += [value.__defaults__, value.__closure__, vars(value)]
                own = globals_of(value.__code__) if value.__globals__ is namespace else {}
                for name in (name for name in own if name not in but):
                    self.names[name] = self.names.get(name) or own[name]
                    waiting.append(namespace.get(name))
                self.mentions.update(names_in(value) if own else ())
            else:
                waiting += _parts_of(value)[:MAX_OBJECTS]

    def fingerprint(self) -> str:
        """The same for the same code and data, also in another process."""
        digest = hashlib.sha256(os.urandom(8) if self.mentions & UNTRACEABLE else b"")
        for value in self.objects.values():
            if isinstance(value, FunctionType):
                code = value.__code__
                constants = [getattr(constant, "co_code", constant) for constant in code.co_consts]
                value = code.co_code, code.co_names, constants
            elif type(value) is np.ndarray:
                value = value.flat[:1000].tolist()
            elif type(value) not in (bool, int, float, str, ModuleType):
                value = type(value)
            with contextlib.suppress(ValueError):  # a number with too many digits to write
                digest.update(ascii(value).encode())
        return digest.hexdigest()


def _is_namespace(value: Any) -> bool:
    return type(value) is dict and "__builtins__" in value


def _parts_of(value: Any) -> list[Any]:
    """What a container or a student's own object holds. Of a library's, only wrapped functions."""
    if isinstance(value, ModuleType) or _is_namespace(value):
        return []
    if issubclass(type(value), type):
        return [*vars(value).values(), *value.__bases__] if value.__module__ == "__main__" else []
    parts = [part for part in gc.get_referents(value) if not _is_namespace(part)]
    if type(value).__module__ in ("__main__", "builtins", "collections", "functools", "types"):
        return parts
    parts += [item for part in parts if type(part) is dict for item in part.values()]
    return [part for part in parts if type(part) is FunctionType]
