"""Try an answer on some cases, and return a reading of what it did on each.

A case is a dict of arguments, or some code that ends in an expression. A probe makes the call for
a dict. Arguments are passed by position, so a renamed parameter does no harm.
"""

import ast
import contextlib
import copy
import linecache
import os
import random
import traceback
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from qcourse.runtime.readings import Reading, as_data

Function = Callable[..., Any]
Case = dict[str, Any] | str
Namespace = dict[str, Any]

RESULT, KIND, AFTERWARDS = "the result", "the type of the result", "afterwards, "
GENERATORS = np.random.Generator, random.Random


def _result(value: Any) -> Reading:
    kinds = {KIND: kind.__name__ for kind in (list, tuple) if isinstance(value, kind)}
    return {RESULT: value} | kinds


def call(function: Function, /, **arguments: Any) -> Reading:
    """The usual probe: the result, and each argument that a call can change."""
    reading = _result(function(*arguments.values()))
    for name, value in arguments.items():
        if isinstance(value, np.ndarray | list | dict | set):
            reading[AFTERWARDS + name] = value
    return reading


def _evaluate(code: str, namespace: Namespace) -> Reading:
    *steps, last = ast.parse(code.strip()).body
    scope = dict(namespace)
    exec(compile(ast.Module(steps, []), "case", "exec"), scope)
    return _result(eval(ast.unparse(last), scope))


@contextlib.contextmanager
def silence() -> Iterator[None]:
    with (
        open(os.devnull, "w", encoding="utf-8", errors="replace") as sink,  # noqa: PTH123
        contextlib.redirect_stdout(sink),
        contextlib.redirect_stderr(sink),
        warnings.catch_warnings(action="ignore"),
    ):
        yield


def observe(
    probe: Function,
    function: Any,
    cases: list[Case],
    namespace: Namespace,
    on_error: Callable[[BaseException], object] = id,
) -> list[Reading]:
    """Each case gets copies of its arguments, but a generator that they share advances."""
    generators: dict[int, Any] = {}

    def fresh(value: Any) -> Any:
        if type(value) in (int, float, str):
            return value
        if type(value) is np.ndarray:
            return value.copy()
        return copy.deepcopy(value, generators if isinstance(value, GENERATORS) else None)

    readings = []
    with silence():
        for case in cases:
            try:
                if isinstance(case, str):
                    reading = _evaluate(case, namespace)
                else:
                    reading = probe(function, **{name: fresh(v) for name, v in case.items()})
                readings.append({fact: as_data(value) for fact, value in reading.items()})
            except MemoryError:
                raise
            except (Exception, SystemExit) as error:
                on_error(error)
                readings.append(error_reading(error, namespace))
    return readings


def with_mistake(namespace: Namespace, name: str, code: str) -> Namespace:
    """A copy in which `code` has defined the name anew. It knows the old one as `solution`."""
    scope = namespace | {"solution": namespace.get(name)}
    exec(code, scope)
    return scope


def error_reading(error: BaseException, namespace: Namespace | None = None) -> Reading:
    """The error, with the last line of the notebook's own code that led to it."""
    line = ""
    for frame, number in traceback.walk_tb(error.__traceback__):
        if frame.f_globals is namespace:
            line = linecache.getline(frame.f_code.co_filename, number or 0).strip()
    return {"error": type(error).__name__, "detail": str(error)[:300], "line": line[:200]}
