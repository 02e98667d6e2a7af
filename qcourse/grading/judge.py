"""Run the instructor's test cells, in the trusted process, against a student's functions."""

import __future__

import ast
import contextlib
import functools
from dataclasses import asdict
from types import CodeType
from typing import Any

from qcourse.errors import GraderFault, Stopped
from qcourse.grading.model import Master, Test, Verdict
from qcourse.grading.program import Program
from qcourse.grading.remote import Remote, libraries_of
from qcourse.grading.statements import Statement, statements
from qcourse.grading.submission import given_code
from qcourse.kit.checks import missing_library
from qcourse.kit.diagnosis import Finding, raised
from qcourse.kit.probes import error_reading


@functools.lru_cache(maxsize=256)
def _compiled(
    source: str, given: tuple[str, ...], exercises: tuple[str, ...]
) -> tuple[CodeType, CodeType, set[str]]:
    """A test cell, after the given code that it uses; its last expression; the names it reads."""
    cell = ast.parse(source)
    # A self-check can only print, so it cannot change a mark.
    cell.body = [node for node in cell.body if not ast.unparse(node).startswith("with self_check(")]
    own, last = statements(ast.unparse(cell)), None
    if cell.body and isinstance(final := cell.body[-1], ast.Expr):
        cell.body, last = cell.body[:-1], final.value
    reads = {name for statement in own for name in statement.reads}
    bound = {name for statement in own for name in statement.binds}
    needed = Program([], given).needed_by(reads - bound, exercises, provided=exercises)
    cell.body[:0] = ast.parse("\n".join(statement.code for statement in needed)).body
    value = ast.fix_missing_locations(ast.Expression(last or ast.Constant(None)))
    # Without optimize=0, PYTHONOPTIMIZE would remove every assertion.
    body = compile(cell, "test", "exec", __future__.annotations.compiler_flag, optimize=0)
    reads |= {name for statement in needed for name in statement.reads}
    return body, compile(value, "test", "eval"), reads


def judge(master: Master, program: Program) -> dict[str, Verdict]:
    """One mistake costs marks once: a function that calls a wrong one is tried with a right one."""
    uses = {
        name: {n for s in program.needed_by([name], master.exercises) for n in s.binds}
        & {*master.functions} - {name}
        for name in master.functions
    }
    wrong: set[str] = set()
    dropped: set[Statement] = set()
    verdicts = {}
    for test in sorted(master.tests, key=lambda test: len(uses[test.function])):
        helpers = wrong & uses[test.function]
        verdict = _run(master, program, test, helpers, dropped)
        if helpers and verdict.points != test.points:  # it may rely on a quirk of its own helper
            second = _run(master, program, test, set(), dropped)
            verdict = max(verdict, second, key=lambda verdict: verdict.points or 0)
        if verdict.points != test.points:
            wrong.add(test.function)
        verdicts[test.id] = verdict
    return {test.id: verdicts[test.id] for test in master.tests}


def _run(
    master: Master, program: Program, test: Test, wrong: set[str], dropped: set[Statement]
) -> Verdict:
    if library := missing_library(libraries_of(test.function)):
        return Verdict(None, Finding("not graded", f"{library} is not installed on the grader"))
    body, last, reads = _compiled(test.source, tuple(given_code(master)), tuple(master.exercises))
    remotes = {
        name: Remote(master, program, name, wrong, dropped)
        for name in {test.function} | reads.intersection(master.exercises)
    }
    namespace: dict[str, Any] = {"__name__": "builtins", "print": lambda *_, **__: None} | remotes
    subject = remotes[test.function]
    with contextlib.ExitStack() as stack:
        for remote in remotes.values():
            stack.callback(remote.close)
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
            if not any(remote.child for remote in remotes.values()):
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
