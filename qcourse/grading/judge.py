"""Run one of the instructor's test cells, in the trusted process, against a running notebook."""

import __future__

import ast
import contextlib
import functools
import re
import symtable
from dataclasses import asdict
from types import CodeType
from typing import Any, TypeGuard

from qcourse.errors import GraderFault, Stopped
from qcourse.grading.kernel import Description, Kernel
from qcourse.grading.model import Master, Test, Verdict
from qcourse.grading.remote import Remote
from qcourse.kit.diagnosis import Finding, raised
from qcourse.kit.probes import error_reading
from qcourse.sandbox.names import sets_and_uses
from qcourse.sandbox.policy import Handout


def is_self_check(node: ast.stmt) -> TypeGuard[ast.With]:
    return isinstance(node, ast.With) and ast.unparse(node.items[0]).startswith("self_check(")


def _free_names(node: ast.AST) -> set[str]:
    """The globals that some code reads, also when its functions are called."""
    tables, found = [symtable.symtable(ast.unparse(node), "cell", "exec")], set()
    for table in tables:
        tables += table.get_children()
        found |= {s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()}
    return found


@functools.lru_cache(maxsize=16)
def _given(handout: Handout) -> list[tuple[ast.stmt, set[str], set[str]]]:
    """The given statements that a test can use, with what they set and read."""
    found = []
    for cell in (cell for cell, tests in handout.cells if not tests):
        with contextlib.suppress(SyntaxError):
            for node in ast.parse(re.sub(r"(?m)^[%!].*", "", cell)).body:
                sets, uses = sets_and_uses(node)
                if (sets | uses).isdisjoint([*handout.exercises, "ready"]):
                    found.append((node, sets, _free_names(node)))
    return found


@functools.lru_cache(maxsize=256)
def _compiled(source: str, handout: Handout) -> tuple[CodeType, CodeType, set[str]]:
    """A test cell, after the given code that it uses; its last expression; the names it reads."""
    cell, last = ast.parse(source), None
    # A self-check can only print, so it cannot change a mark.
    cell.body = [node for node in cell.body if not is_self_check(node)]
    reads, needed = _free_names(cell) - sets_and_uses(cell)[0], set[ast.stmt]()
    while more := [g for g in _given(handout) if g[0] not in needed and g[1] & (reads | {"*"})]:
        needed.update(node for node, _, _ in more)
        reads.update(*(used for _, _, used in more))
    if cell.body and isinstance(final := cell.body[-1], ast.Expr):
        cell.body, last = cell.body[:-1], final.value
    cell.body[:0] = [node for node, _, _ in _given(handout) if node in needed]
    value = ast.fix_missing_locations(ast.Expression(last or ast.Constant(None)))
    # Without optimize=0, PYTHONOPTIMIZE would remove every assertion.
    body = compile(cell, "test", "exec", __future__.annotations.compiler_flag, optimize=0)
    return body, compile(value, "test", "eval"), reads


def exercises_in(master: Master, test: Test) -> list[str]:
    """The function that a test is for, then any others that it calls."""
    reads = _compiled(test.source, master.handout)[2]
    return [test.function, *(n for n in master.exercises if n in reads and n != test.function)]


def judge(master: Master, test: Test, kernel: Kernel, about: dict[str, Description]) -> Verdict:
    """`about` describes each of `exercises_in` the test."""
    body, last, _ = _compiled(test.source, master.handout)
    remotes = {name: Remote(kernel, name, about[name], master.seed) for name in about}
    namespace: dict[str, Any] = {"__name__": "builtins", "print": lambda *_, **__: None} | remotes
    subject = remotes[test.function]
    try:
        exec(body, namespace)
        value = eval(last, namespace)
        if value is None and subject.marks:  # a forgotten total must not mean full marks
            value = sum(marks.total() for marks in subject.marks)
    except Stopped as stop:
        return Verdict(0.0, subject.stopped or stop.finding)
    except AssertionError as error:
        return Verdict(0.0, Finding("fails a test", str(error) or "it fails a hidden test"))
    except Exception as error:
        if not any(remote.was_called for remote in remotes.values()):
            raise GraderFault(f"the test {test.id} is broken: {error!r}") from error
        what = f"when its result was used, {raised(error_reading(error))}"
        return Verdict(0.0, Finding("returns the wrong kind of value", what))

    # As in nbgrader, a cell that ends in no value has passed. Unlike there, nothing else has.
    points = test.points if value is None else value
    if (
        isinstance(points, bool)
        or not isinstance(points, int | float)
        or not 0 <= points <= test.points + 1e-9
    ):
        raise GraderFault(f"the test {test.id} gave {value!r}, not 0 to {test.points:g} points")
    parts = [asdict(part) for marks in subject.marks for part in marks.parts]
    finding = next((marks.finding for marks in subject.marks if marks.finding), None)
    if round(points, 6) < test.points:
        finding = finding or Finding("fails a test", "it fails some of the hidden tests")
    return Verdict(round(float(points), 6), finding, parts)
