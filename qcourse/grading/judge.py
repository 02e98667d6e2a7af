"""Run one of the instructor's test cells out of the answer's reach, against a running notebook.

Only plain data passes between the two, so the answer cannot forge this verdict.
"""

import __future__

import ast
import contextlib
import functools
import itertools
import sys
import tempfile
import threading
from collections.abc import Hashable, Iterator
from contextvars import ContextVar
from pathlib import Path
from types import CodeType
from typing import Any

from qcourse import source
from qcourse.errors import GraderFault, Stopped
from qcourse.grading.model import AutoMark, Master, Verdict
from qcourse.grading.notebook_process import Description, NotebookProcess, checked_readings
from qcourse.grading.remote import Remote, why_unusable
from qcourse.grading.solution import Solution
from qcourse.grading.verdicts import points_for, shown_parts
from qcourse.marking.bench import CURRENT, Answer, Bench, Failing
from qcourse.marking.exercise import Exercise
from qcourse.marking.marks import Marks, cell_value, why_it_stopped
from qcourse.names import Step, inputs_of, needed_for, steps_of
from qcourse.runtime.diagnosis import FAILED_ASSERTION, Diagnosis
from qcourse.runtime.probes import AFTERWARDS, RESULT, Case, Function, call
from qcourse.runtime.readings import Reading
from qcourse.sandbox.lessons import importer
from qcourse.sandbox.test_cells import score_of
from qcourse.source import Test

_in_one_folder = threading.Lock()  # threads share the working folder
IS_APPEAL = ContextVar("is_appeal", default=False)  # then a test goes on after each failure


class _GoingOn(ast.NodeTransformer):
    """Makes an assertion that fails call `__failed__`, in place of ending the test."""

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        return node  # its caller may count on the error

    def visit_Try(self, node: ast.Try) -> ast.AST:
        return node

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        handler = (
            f"except Exception as __error: __failed__(str(__error), {ast.unparse(node.test)!r})"
        )
        attempt: Any = ast.parse(f"try: pass\n{handler}").body[0]
        attempt.body = [node]
        return attempt


def _steps(code: str) -> list[Step]:
    return [step for step in steps_of(code) if not source.is_self_check(step[0])]  # Marks runs it


def _given_steps(master: Master, test: Test) -> list[Step]:
    """The statements that a test may take its names from: given code, and the tests above it."""
    tests, cells = {one.id: one.source for one in master.tests}, source.code_cells(master.notebook)
    above = list(itertools.takewhile(lambda cell: source.name_of(cell) != test.id, cells))
    below = [] if test.needs_kernel else [c for c in cells[len(above) :] if not source.is_test(c)]
    texts = (tests.get(source.name_of(cell)) or cell["source"] for cell in above + below)
    may_not_read = {"ready", *([] if test.needs_kernel else master.exercises)}
    return [
        (node, sets, reads)
        for text in (master.set_up_imports, *texts)
        for node, sets, reads in _steps(text)
        if sets.isdisjoint(master.exercises) and reads.isdisjoint(may_not_read)
    ]


@functools.lru_cache(maxsize=256)
def _cell(master: Master, test: Test) -> tuple[str, set[str]]:
    """A test cell after the given code that it uses, and the names that it all reads."""
    own = _steps(test.source)
    given, reads = needed_for(inputs_of(own), _given_steps(master, test))
    nodes = [*given, ast.Pass(), *(node for node, _, _ in own)]
    return ast.unparse(ast.Module(nodes, [])), reads


@functools.lru_cache(maxsize=256)
def _compiled(code: str, goes_on: bool) -> tuple[CodeType, CodeType]:
    """A cell without its last expression, and that expression."""
    cell, last = ast.parse(code), None
    if isinstance(final := cell.body[-1], ast.Expr):
        cell.body, last = cell.body[:-1], final.value
    cell = _GoingOn().visit(cell) if goes_on else cell
    value = ast.fix_missing_locations(ast.Expression(last or ast.Constant(None)))
    # Without optimize=0, PYTHONOPTIMIZE would remove every assertion.
    body = compile(cell, "test", "exec", __future__.annotations.compiler_flag, optimize=0)
    return body, compile(value, "test", "eval")


def reads_an_answer(master: Master, test: Test) -> bool:
    """False for a test that the judge has nothing to give, such as one of the current figure."""
    return test.uses_marks or not _cell(master, test)[1].isdisjoint(master.exercises)


def exercises_in(master: Master, test: Test) -> list[str]:
    """The exercise that a test is for, then any others that it uses."""
    reads = _cell(master, test)[1]
    return [test.function, *(n for n in master.exercises if n in reads and n != test.function)]


@functools.lru_cache(maxsize=256)
def _memory(master: Master, test: Test) -> dict[Hashable, Any]:
    return {}


class GradersBench(Bench):
    def __init__(self, solution: Solution, test: Test, remotes: dict[str, Remote]) -> None:
        self.solution, self.remotes, self.points = solution, remotes, test.points
        master = solution.master
        self.definitions, self.seed = master.exercises, master.seed
        self.memory = _memory(master.shared_for(test), test)
        self.visible = source.visible_assertions(test.source)
        self.made, self.left_to_kernel = [], master.trial.guarded.get(test.id, [])
        self.failing = [] if IS_APPEAL.get() else None

    def answer(self, name: str, given: Any) -> Answer:
        if type(given) is Remote:
            return given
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
    """A test reads the assignment's data files and modules as the notebook does."""
    if not files:
        yield
        return
    with _in_one_folder, tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, data in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(data)
        sys.path.append(folder)
        try:
            yield
        finally:
            sys.path.remove(folder)
            for name in files:  # another assignment may have a module of the same name
                if str(getattr(sys.modules.get(Path(name).stem), "__file__", "")).startswith(
                    folder
                ):
                    del sys.modules[Path(name).stem]


def judge(
    solution: Solution, test: Test, process: NotebookProcess, about: dict[str, Description]
) -> tuple[AutoMark, list[Marks]]:
    """`about` describes each of `exercises_in` the test."""
    trial = solution.master.trial
    if test.id in trial.verdicts and test.id not in trial.guarded:  # only a kernel can run it
        is_named = solution.master.exercises[test.function].kind != source.CELL
        return AutoMark(0.0, why_unusable(about[test.function]) if is_named else None), []
    return _judge(solution, test, {name: Remote(process, name, about[name]) for name in about})


def demands_of(
    solution: Solution, test: Test, process: NotebookProcess
) -> tuple[Exercise, list[tuple[Case, Reading]]]:
    """What a test tries on an answer that passes, beyond its examples, and what it expects.

    Of a call in a plain assertion, the result is taken to be demanded, or else the side effects.
    """
    names = exercises_in(solution.master, test)
    remotes = {name: Remote(process, name, process.describe(name)) for name in names}
    made = [m for m in _judge(solution, test, remotes)[1] if m.answer.name == test.function]
    exercise = (
        made[0].exercise if made else Exercise(test.function, GradersBench(solution, test, {}))
    )
    demands = made[0].demands[: -len(exercise.shown) or None] if made else []
    for case in exercise.cases(remotes[test.function].calls if exercise.probe is call else []):
        with contextlib.suppress(GraderFault):  # its result cannot be compared
            (right,) = exercise.expected([case])
            facts = (f for f in right if right.get(RESULT) is None or not f.startswith(AFTERWARDS))
            demands.append((case, {fact: right[fact] for fact in facts}))
    return exercise, demands + [(code, {}) for code in source.visible_assertions(test.source)]


def _judge(
    solution: Solution, test: Test, remotes: dict[str, Remote]
) -> tuple[AutoMark, list[Marks]]:
    bench, answer = GradersBench(solution, test, remotes), remotes[test.function]
    token = CURRENT.set(bench)
    try:
        with _among(solution.master.files if test.uses_marks else {}):
            value = cell_value(bench, test.function, _run(bench, test))
        if bench.failing and not test.uses_marks:
            raise AssertionError
    except Stopped as stop:
        auto = AutoMark(0.0, answer.stopped or _with_call(stop.diagnosis, answer))
    except Exception as error:
        if not (test.needs_kernel or type(error) is AssertionError or answer.was_used):
            raise GraderFault(f"the test {test.id} is broken: {error!r}") from error
        auto = AutoMark(0.0, answer.stopped or _of_a_failed_test(error, answer))
    else:
        auto = _auto_mark(solution.master, test, value, bench.made)
    finally:
        CURRENT.reset(token)
    auto.failing = list(dict.fromkeys(bench.failing or ()))
    return auto, bench.made


def _with_call(crash: Diagnosis, answer: Remote) -> Diagnosis:
    is_in_call = crash.line and answer.last_call.endswith(")") and " gave " not in answer.last_call
    return (
        crash._replace(example=f"in {answer.last_call}, {crash.example}") if is_in_call else crash
    )


def _of_a_failed_test(error: Exception, answer: Remote) -> Diagnosis:
    said = why_it_stopped(error).rstrip(".")
    example = f"a test failed{answer.last_call and ' after '}{answer.last_call}"
    return Diagnosis(FAILED_ASSERTION, example, said and f"{said[0].upper()}{said[1:]}.")


def _run(bench: GradersBench, test: Test) -> Any:
    """Returns the cell's last value."""
    solution, master, remotes = bench.solution, bench.solution.master, bench.remotes

    def list_failure(said: str, assertion: str) -> None:
        answer, listed = remotes[test.function], bench.failing
        what = ": ".join(filter(None, [f"`{assertion}`", answer.last_call, said]))
        answer.last_call = ""
        if listed is not None and not (answer.stopped and listed):
            listed.append(Failing(bench.part, what))

    text, reads = _cell(master, test)
    body, last = _compiled(text, goes_on=IS_APPEAL.get())
    functions: dict[str, Any] = {n: r for n, r in remotes.items() if master.exercises[n].is_code}
    values = {n: r.value() for n, r in remotes.items() if n in reads and n not in functions}
    functions["__failed__"] = list_failure
    if not test.uses_marks:
        return solution.guard.run((body, last), functions, values)
    namespace = functions | values | {"__name__": "builtins", "print": lambda *_, **__: None}
    namespace["__builtins__"] = importer(master.lessons).builtins
    exec(body, namespace)
    return eval(last, namespace)


def _auto_mark(master: Master, test: Test, value: Any, made: list[Marks]) -> AutoMark:
    """As in nbgrader, a cell that ends in no value has passed."""
    points = test.points if value is None else score_of(value)
    if test.needs_kernel:
        points = points_for(master, test, Verdict(value=score_of(value)))
    if type(points) is not float or not 0 <= points <= test.points + 1e-9:
        raise GraderFault(f"the test {test.id} gave {value!r}, not 0 to {test.points:g} points")
    diagnosis = next((marks.diagnosis for marks in made if marks.diagnosis), None)
    if round(points, 6) < test.points:
        diagnosis = diagnosis or Diagnosis("fails a test", "it fails some of the hidden tests")
    parts = [(p.label, p.weight, p.passed, p.note) for marks in made for p in marks.parts]
    return AutoMark(round(points, 6), diagnosis, shown_parts(test, parts))
