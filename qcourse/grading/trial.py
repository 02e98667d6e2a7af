"""Run the solution as if it were a submission, once in each process, before anyone is graded.

That shows which side files are needed by whom, what each test's last value means, and which of the
tests that run in a kernel the judge can repeat.
"""

import functools
from dataclasses import replace

from qcourse import source
from qcourse.errors import CourseError, GraderFault, naming, raise_all
from qcourse.grading.autograde import NotebookMarks
from qcourse.grading.document import Cell
from qcourse.grading.judge import reads_an_answer
from qcourse.grading.kernel_runs import KernelRuns
from qcourse.grading.model import AutoMark, Master, Trial, Verdict
from qcourse.grading.placing import marker, with_markers
from qcourse.grading.side_files import sort_side_files
from qcourse.grading.tries import Tries
from qcourse.grading.verdicts import solution_fails
from qcourse.runtime.diagnosis import TOO_SLOW
from qcourse.source import Test

MEND = "Mend it, the test or the points."
SUPPLY = (
    "Install what is missing where qcourse is. Confined code has no network, and can start no "
    "processes."
)

_proven: set[tuple[str, str]] = set()  # a master's digest, and a test's id


def solved_cells(master: Master) -> list[Cell]:
    """The handout with the solution typed in."""
    solution = iter(master.solution)
    cells = [
        Cell(
            "code",
            cell["source"] if source.is_test(cell) else next(solution),
            (source.name_of(cell),),
        )
        for cell in source.code_cells(master.notebook)
    ]
    return [Cell("code", master.set_up), *cells]


def _own_files(master: Master) -> dict[str, bytes]:
    """What only the solution reads lies beside it, as a student's own files would."""
    return master.some_files(master.trial.for_solution)


def _run_in_kernel(master: Master, cells: list[Cell]) -> KernelRuns:
    runs = KernelRuns(master, cells, master.files)
    runs.plan.is_trusted = True
    runs.run([test for test in runs.tests.values() if test.function not in master.left_out])
    return runs


def _with_verdicts(master: Master) -> tuple[Master, KernelRuns, list[str]]:
    """Also returns the run, and a line for each test of which the solution does not earn all."""
    runs, verdicts = _run_in_kernel(master, with_markers(master, solved_cells(master))), {}
    for test in (test for test in runs.tests.values() if test.function not in master.left_out):
        limit = runs.stopped.get(marker(test), next(iter(runs.stopped.values()), TOO_SLOW))
        cut_off = Verdict("TimeoutError", detail=limit.example)
        verdicts[test.id] = min(runs.verdicts[test.id], key=lambda one: one.error, default=cut_off)
    master = replace(master, trial=replace(master.trial, verdicts=verdicts))
    problems = [
        f"The solution does not earn the {test.points:g} points of {test.id}: "
        + _why_short(test, verdicts[test.id])
        for test in master.tests
        if solution_fails(master, test)
    ]
    problems += [
        f"That may be because the cell that begins `{cell.strip().splitlines()[0][:60]}` "
        f"stops with {error}."
        for cell, error in list(runs.errors.items())[: bool(problems)]
    ]
    return master, runs, problems


def _why_short(test: Test, verdict: Verdict) -> str:
    if verdict.error == "TimeoutError" and not verdict.line:
        return f"{verdict.detail}. Mend it, or raise that limit in nbgrader_config.py."
    if verdict.error:
        code = test.source.split("\n")[verdict.line - 1].strip()[:100]
        place = f"line {verdict.line}, `{code}`," if verdict.line else "it"
        cause = f"{verdict.error}: {verdict.detail}".splitlines()[0].rstrip(":. ")
        remedy = SUPPLY if verdict.lacked or verdict.error == "PermissionError" else MEND
        return f"{place} stops with {cause}. {remedy}"
    failed = "".join(f", failing on {part[0]}" for part in verdict.parts if not part[2])
    return f"the cell ends in {verdict.value:g}, which counts as points{failed}. {MEND}"


def _with_guards(master: Master) -> Master:
    """A test is guarded if the solution passes it before the judge, apart from any whole parts."""
    cells, guarded, needed = with_markers(master, solved_cells(master)), {}, set[str]()

    def judged(test: Test, left_to_kernel: list[str]) -> AutoMark:
        trial = replace(master.trial, guarded={test.id: left_to_kernel}, needed=tuple(needed))
        tries = Tries(replace(master, trial=trial), cells, _own_files(master), [test])
        mark = tries.run(forgives=False).auto_marks[test.id]
        needed.update([] if mark.diagnosis else tries.plan.needed)
        return mark

    for test in master.tests:
        is_passed = test.id in master.trial.verdicts and not solution_fails(master, test)
        if is_passed and reads_an_answer(master, test):
            mark = judged(test, [])
            failed = [part["label"] for part in mark.parts if not part["passed"]]
            if not (judged(test, failed) if failed else mark).diagnosis:
                guarded[test.id] = failed
    return replace(
        master, trial=replace(master.trial, guarded=guarded, needed=tuple(sorted(needed)))
    )


@functools.lru_cache(maxsize=32)
def trial_of(master: Master) -> tuple[Master, list[str]]:
    """The master with its trial filled in, and what the solution fails in a kernel."""
    if master.trial != Trial() or not (master.files or any(t.needs_kernel for t in master.tests)):
        return master, []
    try:
        tried, runs, problems = _with_verdicts(master)
        if problems and master.set_up:
            tried, runs, problems = _with_verdicts(replace(master, trial=Trial(is_ready=True)))
        if master.files:
            without_hidden_tests = _run_in_kernel(tried, solved_cells(master))
            tried = sort_side_files(tried, without_hidden_tests.opened, runs.opened)
        if tried.trial.for_tests != tuple(sorted(master.files)):  # it must pass without the others
            tried, _, problems = _with_verdicts(
                replace(tried, files=tried.some_files(tried.trial.for_tests))
            )
        return _with_guards(tried), problems
    except GraderFault as error:
        raise CourseError(f"The tests of {master.name} cannot be run: {error}.") from None


def tried(master: Master) -> Master:
    """Raises CourseError if the solution fails a test that runs in a kernel.

    An adopted notebook may be in students' hands already. There, only that test's marks wait.
    """
    master, problems = trial_of(master)
    with naming(master.name, master.title):
        raise_all([] if master.is_adopted else problems)
    return master


def try_solution(master: Master, tests: list[Test] | None = None) -> NotebookMarks:
    return NotebookMarks(master, solved_cells(master), _own_files(master), tests)


def failed_tests(master: Master, tests: list[Test]) -> list[str]:
    """A line for each of these tests of the judge's that does not give the solution full marks."""
    tests = [t for t in tests if not t.needs_kernel and (master.digest, t.id) not in _proven]
    try:
        result = try_solution(master, tests)
    except GraderFault as error:
        return [f"The tests cannot be run: {error}."]
    _proven.update((master.digest, test.id) for test in tests if test not in result.short())
    return [
        f"The solution earns {mark.points or 0:g} of the {test.points:g} points of {test.id}"
        f"{f': {mark.diagnosis.example}' if mark.diagnosis else ''}. {MEND}"
        for test in result.short()
        for mark in [result.marks[test.id]]
    ]


def prove_tests(master: Master, tests: list[Test] | None = None) -> None:
    """Before a test costs anyone a mark, the solution must earn all of it, in this process."""
    for notebook in master.notebooks:
        ready = tried(notebook)
        with naming(master.name, notebook.title):
            raise_all(failed_tests(ready, ready.tests if tests is None else tests))
