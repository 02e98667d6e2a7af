"""Try an answer on some cases, and return a reading of what it did on each.

A case is a dict of arguments, or some code that ends in an expression. A probe makes the call for
a dict. Arguments are passed by position, so a renamed parameter does no harm.
"""

import ast
import contextlib
import copy
import difflib
import functools
import io
import linecache
import os
import random
import traceback
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from qcourse.runtime import figures
from qcourse.runtime.crashes import CLOSE
from qcourse.runtime.readings import Reading, as_data, is_table

Function = Callable[..., Any]
Case = dict[str, Any] | str
Namespace = dict[str, Any]

RESULT, KIND, AFTERWARDS = "the result", "the type of the result", "afterwards, "
PRINTED, MOST_PRINTED = "the printed text", 10_000
CASE = "<input>"
GENERATORS = np.random.Generator, random.Random


class CappedText(io.StringIO):
    """Keeps only the start of what is printed, so that an endless loop cannot fill the memory."""

    def __init__(self, most: int) -> None:
        super().__init__()
        self.most = most

    def write(self, text: str) -> int:
        super().write(text[: self.most - self.tell()])
        return len(text)

    def first_lines(self, count: int) -> str:
        lines = self.getvalue().splitlines()
        is_cut = len(lines) > count or self.tell() == self.most
        return "".join(
            f"{line}\n" for line in lines[:count] + ["… (the rest is not shown)"] * is_cut
        )


def _outcome(action: Callable[[], Any]) -> Reading:
    """What an action returns, prints and draws."""
    with (
        figures.drawing() as panels,
        contextlib.redirect_stdout(CappedText(MOST_PRINTED)) as printed,
    ):
        result = action()
    reading = {RESULT: result} | figures.shown(figures.with_returned(panels, result))
    if isinstance(result, list | tuple):
        reading[KIND] = "list" if isinstance(result, list) else "tuple"
    return reading | ({PRINTED: text} if (text := printed.getvalue().strip()) else {})


def call(function: Function, /, **arguments: Any) -> Reading:
    """The usual probe: the outcome, and each argument that a call can change."""
    reading = _outcome(lambda: function(*arguments.values()))
    for name, value in arguments.items():
        if isinstance(value, np.ndarray | list | dict | set | deque) or is_table(value):
            reading[AFTERWARDS + name] = value
    return reading


@functools.lru_cache(maxsize=512)
def _compiled(code: str) -> tuple[Any, Any]:
    *steps, last = ast.parse(code.strip()).body
    return compile(ast.Module(steps, []), CASE, "exec"), compile(ast.unparse(last), CASE, "eval")


def _evaluate(code: str, namespace: Namespace) -> Reading:
    (steps, last), scope = _compiled(code), dict(namespace)
    return _outcome(lambda: exec(steps, scope) or eval(last, scope))  # type: ignore[func-returns-value]


@contextlib.contextmanager
def silence() -> Iterator[None]:
    with (
        open(os.devnull, "w", encoding="utf-8", errors="replace") as sink,  # noqa: PTH123
        contextlib.redirect_stdout(sink),
        contextlib.redirect_stderr(sink),
        warnings.catch_warnings(action="ignore"),
    ):
        yield


def read(
    probe: Function,
    function: Any,
    case: Case,
    namespace: Namespace,
    on_error: Callable[[BaseException], Reading],
    generators: dict[int, Any] | None = None,
) -> Reading:
    """The case gets copies of its arguments. Copies of generators are kept in `generators`."""

    def fresh(value: Any) -> Any:
        if type(value) in (int, float, str):
            return value
        if type(value) is np.ndarray or (type(value) in (list, tuple) and _is_flat(value)):
            return copy.copy(value)
        if type(value) is list:
            return [*map(fresh, value)]
        if isinstance(value, SimpleNamespace):
            return type(value)(**{name: fresh(part) for name, part in vars(value).items()})
        return copy.deepcopy(value, generators if isinstance(value, GENERATORS) else None)

    try:
        if isinstance(case, str):
            reading = _evaluate(case, namespace)
        else:
            reading = probe(function, **{name: fresh(value) for name, value in case.items()})
        return {fact: as_data(value) for fact, value in reading.items()}
    except MemoryError:
        raise
    except (Exception, SystemExit) as error:
        return on_error(error)


def _is_flat(items: Any) -> bool:
    return {*map(type, items)} <= {int, float, str}


def observe(
    probe: Function,
    function: Any,
    cases: list[Case],
    namespace: Namespace,
    noting: Callable[[BaseException], object] = id,
) -> list[Reading]:
    """One reading for each case. A generator that they share advances."""

    def on_error(error: BaseException) -> Reading:
        noting(error)
        return error_reading(error, namespace)

    generators: dict[int, Any] = {}
    with silence():
        return [read(probe, function, case, namespace, on_error, generators) for case in cases]


def names_in(function: Any) -> set[str]:
    """The global names and attributes that a function's code mentions."""
    code = getattr(function, "__code__", function)
    inner = (names_in(part) for part in getattr(code, "co_consts", ()))
    return set(getattr(code, "co_names", ())).union(*inner)


def with_mistake(namespace: Namespace, name: str, code: str) -> Namespace:
    """A copy in which `code` has defined the name anew. It knows the old one as `solution`."""
    scope = namespace | {"solution": namespace.get(name)}
    exec(code, scope)
    return scope


def error_reading(error: BaseException, namespace: Namespace | None = None) -> Reading:
    """The error, with the last line of the notebook's own code that led to it, and its part."""
    line, part, detail, known = "", "", str(error)[:250], list[str]()
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    for frame, place in zip(frames, traceback.extract_tb(error.__traceback__), strict=False):
        if frame.f_globals is namespace and place.filename != CASE and place.line:
            end = place.end_colno if place.end_lineno == place.lineno else None
            whole = linecache.getline(place.filename, place.lineno or 0).encode()
            line, part = place.line, whole[place.colno : end].decode(errors="ignore").strip()
            known = [*frame.f_code.co_varnames, *namespace, *frame.f_builtins]
    if isinstance(error, NameError | AttributeError) and isinstance(error.name, str):
        known = dir(error.obj) if isinstance(error, AttributeError) else known
        others = [name for name in known if name != error.name and name[:1] != "_"]
        longer = [name for name in others if name == f"set_{error.name}"]
        for close in longer or difflib.get_close_matches(error.name, others, 1, 0.75):
            detail += f"{CLOSE}`{close}`?"
    return {"error": type(error).__name__, "detail": detail, "line": line[:200], "part": part}
