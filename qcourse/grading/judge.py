"""Run one of the instructor's test cells, in the trusted process, against a running notebook."""

import __future__

import ast
import contextlib
import functools
import tempfile
import threading
from collections.abc import Hashable, Iterator
from contextvars import ContextVar
from pathlib import Path
from types import CodeType
from typing import Any

from qcourse import source
from qcourse.errors import GraderFault, Stopped
from qcourse.grading.kernel import Description, Kernel, checked_readings
from qcourse.grading.model import AutoMark, Master
from qcourse.grading.remote import Remote, StandIn
from qcourse.grading.solution import Solution
from qcourse.marking.bench import CURRENT, Answer, Bench
from qcourse.marking.exercise import Exercise
from qcourse.marking.marks import APPEAL, Appeal, Failing, Marks, Part, Total, earned
from qcourse.names import free_names, needed_for, sets_and_uses, steps_of
from qcourse.runtime.diagnosis import Diagnosis, raised
from qcourse.runtime.probes import Case, Function, call, error_reading
from qcourse.runtime.readings import Reading, show
from qcourse.sandbox.lessons import importer
from qcourse.sandbox.objects import Named
from qcourse.source import Test

_in_one_folder = threading.Lock()  # threads share the working folder
IS_APPEAL = ContextVar("is_appeal", default=False)


class _GoingOn(ast.NodeTransformer):
    """Makes an assertion that fails call `__failed__`, in place of ending the test."""

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        return node  # its caller may count on the error

    def visit_Try(self, node: ast.Try) -> ast.AST:
        return node

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        handler = f"except Exception as __error: __failed__(__error, {ast.unparse(node.test)!r})"
        attempt: Any = ast.parse(f"try: pass\n{handler}").body[0]
        attempt.body = [node]
        return attempt


@functools.lru_cache(maxsize=256)
def _compiled(
    code: str, master: Master, goes_on: bool = False
) -> tuple[CodeType, CodeType, set[str]]:
    """A test cell, after the given code that it uses; its last expression; the names it reads."""
    cell, last = ast.parse(code), None
    cell.body = [node for node in cell.body if not source.is_self_check(node)]  # Marks runs it
    texts = [master.set_up_imports, *(text for text, tests in master.handout.cells if not tests)]
    steps = [step for text in texts for step in steps_of(text)]
    answers = {*master.exercises, "ready"}
    steps = [step for step in steps if answers.isdisjoint(set.union(*sets_and_uses(step[0])))]
    given, reads = needed_for(free_names(cell) - sets_and_uses(cell)[0], steps)
    if cell.body and isinstance(final := cell.body[-1], ast.Expr):
        cell.body, last = cell.body[:-1], final.value
    cell = _GoingOn().visit(cell) if goes_on else cell
    cell.body[:0] = given
    value = ast.fix_missing_locations(ast.Expression(last or ast.Constant(None)))
    # Without optimize=0, PYTHONOPTIMIZE would remove every assertion.
    body = compile(cell, "test", "exec", __future__.annotations.compiler_flag, optimize=0)
    return body, compile(value, "test", "eval"), reads


def exercises_in(master: Master, test: Test) -> list[str]:
    """The exercise that a test is for, then any others that it uses."""
    reads = _compiled(test.source, master)[2]
    return [test.function, *(n for n in master.exercises if n in reads and n != test.function)]


@functools.lru_cache(maxsize=256)
def _memory(master: Master, test: Test) -> dict[Hashable, Any]:
    return {}


class GradersBench(Bench):
    def __init__(self, solution: Solution, test: Test, remotes: dict[str, Remote]) -> None:
        self.solution, self.remotes, self.points = solution, remotes, test.points
        master = solution.master
        self.definitions, self.seed = master.exercises, master.seed
        self.memory, self.visible = _memory(master, test), source.visible_assertions(test.source)

    def answer(self, name: str, given: Any) -> Answer:
        if type(given) is StandIn:
            return given._remote
        return self.remotes.get(name) or next(iter(self.remotes.values()))

    def observe_solution(
        self, name: str, probe: Function, cases: list[Case], mistake: str = ""
    ) -> list[Reading]:
        try:
            readings = self.solution.ask("observe", name, probe, cases, mistake)
        except Stopped as stop:
            if not mistake:
                raise GraderFault(f"the solution of {name} cannot be tried: {stop}") from None
            readings = [{"error": "no end"}] * len(cases)
        return checked_readings(readings, len(cases))

    def close(self) -> None:
        self.solution.close()


@contextlib.contextmanager
def _among(files: dict[str, bytes]) -> Iterator[None]:
    """A test reads the assignment's data files as the notebook does."""
    if not files:
        yield
        return
    with _in_one_folder, tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, data in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(data)
        yield


def judge(
    solution: Solution, test: Test, kernel: Kernel, about: dict[str, Description]
) -> tuple[AutoMark, list[Marks]]:
    """`about` describes each of `exercises_in` the test."""
    auto, made = _judge(solution, test, {n: Remote(kernel, n, about[n]) for n in about})
    if IS_APPEAL.get() and auto.diagnosis and kernel.child.is_alive:
        kernel.begin_test()
        auto.failing = _failing(solution, test, {n: Remote(kernel, n, about[n]) for n in about})
    elif IS_APPEAL.get():
        auto.failing = [failing for marks in made for failing in marks.stopped_by()]
    return auto, made


def _failing(solution: Solution, test: Test, remotes: dict[str, Remote]) -> list[Failing]:
    token = APPEAL.set(appeal := Appeal())
    try:
        with contextlib.suppress(GraderFault):  # a test need not be ready to go on after a failure
            _judge(solution, test, remotes)
    finally:
        APPEAL.reset(token)
    return list(appeal.failing)


def tried_on(
    solution: Solution, test: Test, kernel: Kernel
) -> tuple[Exercise, list[Case], list[Reading]]:
    """What a test tries on an answer that passes, examples first, and what it expects."""
    names = exercises_in(solution.master, test)
    remotes = {name: Remote(kernel, name, kernel.describe(name)) for name in names}
    made = [m for m in _judge(solution, test, remotes)[1] if m.answer.name == test.function]
    exercise = (
        made[0].exercise if made else Exercise(test.function, GradersBench(solution, test, {}))
    )
    batches = {exercise.key(exercise.shown): exercise.shown} | (made[0].tried if made else {})
    cases = [case for batch in batches.values() for case in batch]
    expected = [right for key, batch in batches.items() for right in exercise.expected(batch, key)]
    if exercise.probe is call and not exercise.expect:
        with contextlib.suppress(GraderFault):  # its results cannot be compared
            expected += exercise.expected(own := exercise.cases(remotes[test.function].calls))
            cases += own
    visible = source.visible_assertions(test.source)
    return exercise, [*cases, *visible], [*expected, *({} for _ in visible)]


def _judge(
    solution: Solution, test: Test, remotes: dict[str, Remote]
) -> tuple[AutoMark, list[Marks]]:
    master = solution.master
    token = CURRENT.set(GradersBench(solution, test, remotes))
    try:
        with _among(master.files):
            value, made = _run(master, test, remotes)
    except Stopped as stop:
        return AutoMark(0.0, remotes[test.function].stopped or stop.diagnosis), []
    except AssertionError as error:
        what = str(error) or remotes[test.function].last_call or "it fails a hidden test"
        return AutoMark(0.0, Diagnosis("fails a test", what)), []
    except Exception as error:
        if not any(remote.was_used for remote in remotes.values()):
            raise GraderFault(f"the test {test.id} is broken: {error!r}") from error
        what = f"when its result was used, {raised(error_reading(error))}"
        return AutoMark(0.0, Diagnosis("returns the wrong kind of value", what)), []
    finally:
        CURRENT.reset(token)
    return _auto_mark(test, value, made), made


def _note(appeal: Appeal, remote: Remote, error: Exception, assertion: str) -> None:
    is_plain = isinstance(error, AssertionError | Stopped)
    said = str(error) if is_plain else raised(error_reading(error))
    call = remote.last_call.removeprefix("a test failed after ")
    if isinstance(error, Stopped) and remote.calls:
        call = f"{remote.name}({', '.join(map(show, remote.calls[-1]))})"
    appeal.note(": ".join(filter(None, [f"`{assertion}`", call, said])))
    remote.last = None


def _run(master: Master, test: Test, remotes: dict[str, Remote]) -> tuple[Any, list[Marks]]:
    """The cell's last value, and the Marks that it made."""
    appeal = APPEAL.get()
    body, last, _ = (
        _compiled(test.source, master, True) if appeal else _compiled(test.source, master)
    )
    namespace: dict[str, Any] = {
        "__name__": "builtins",
        "__builtins__": importer(master.lessons).builtins,
        "print": lambda *_, **__: None,
    }
    if appeal:
        namespace["__failed__"] = functools.partial(_note, appeal, remotes[test.function])
    for name, remote in remotes.items():
        if master.exercises[name].kind == source.VARIABLE:
            namespace[name] = remote.value()
        else:
            namespace[name] = StandIn(remote, Named(name), name)
    exec(body, namespace)
    value = eval(last, namespace)
    found = (v.marks if type(v) is Total else v for v in [*namespace.values(), value])
    made = list(dict.fromkeys(marks for marks in found if type(marks) is Marks))
    if not made and value is None:  # plain assertions, which have passed
        made = [Marks(test.function)]
        made[0].parts.append(Part("the hidden tests", 1, passed=True))
    for marks in made:
        marks.total()
    if made and (value is None or made[1:]):  # a forgotten total must not mean full marks
        value = earned([part for marks in made for part in marks.parts], test.points)
    return value, made


def _auto_mark(test: Test, value: Any, made: list[Marks]) -> AutoMark:
    """As in nbgrader, a cell that ends in no value has passed. Unlike there, nothing else has."""
    points = test.points if value is None else value
    if (
        isinstance(points, bool)
        or not isinstance(points, int | float)
        or not 0 <= points <= test.points + 1e-9
    ):
        raise GraderFault(f"the test {test.id} gave {value!r}, not 0 to {test.points:g} points")
    parts = [part for marks in made for part in marks.parts]
    scale = test.points / (sum(part.weight for part in parts) or 1)
    shown = [
        {"label": p.label, "points": round(p.weight * scale, 2), "passed": p.passed, "note": p.note}
        for p in parts
    ]
    diagnosis = next((marks.diagnosis for marks in made if marks.diagnosis), None)
    if round(points, 6) < test.points:
        diagnosis = diagnosis or Diagnosis("fails a test", "it fails some of the hidden tests")
    return AutoMark(round(float(points), 6), diagnosis, shown)
