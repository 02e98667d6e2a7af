"""The grader's second stage: explain each answer that lost marks. No mark depends on it.

`runtime.explain` does the work, here in the judge. The student's code and its edits run in a
confined child, which never learns what is expected of them.
"""

import contextlib
import functools
import math
from typing import Any, NamedTuple

from qcourse.errors import GraderFault, Stopped
from qcourse.grading.judge import demands_of, exercises_in, judge
from qcourse.grading.lender import Lender
from qcourse.grading.model import Master
from qcourse.grading.notebook_process import NotebookProcess, checked_readings
from qcourse.grading.solution import Solution
from qcourse.grading.tries import Tries
from qcourse.runtime.definitions import definitions_in
from qcourse.runtime.diagnosis import NO_MEMORY, NOT_WRITTEN, Diagnosis, Examples, failure
from qcourse.runtime.explain import Answer, explain
from qcourse.runtime.probes import Case, Function
from qcourse.runtime.readings import Reading
from qcourse.runtime.repair.runner import MOST_STEPS, Run
from qcourse.source import Test

MOST_FURTHER_CASES = 60
EVIDENT = NOT_WRITTEN.mistake, NO_MEMORY.mistake  # which need no further cause
# What a reply that is not as it should be may cause, beside code that cannot be parsed.
UNUSABLE = Stopped, GraderFault, ValueError, TypeError, LookupError, SyntaxError, RecursionError


class Demands(NamedTuple):
    """What all the tests of one exercise ask of it."""

    examples: Examples
    further: list[tuple[Case, Reading]]
    repairs: dict[Any, Any]  # that `explain` has found in this process


def tests_of(master: Master, function: str) -> list[Test]:
    return [test for test in master.tests if test.function == function]


def is_judged_whole(master: Master, test: Test) -> bool:
    """False if some of it can run only in a kernel."""
    return not test.needs_kernel or master.trial.guarded.get(test.id) == []


def run_in(
    process: NotebookProcess, name: str, probe: Function, jobs: list[Any], *limits: Any
) -> list[Run]:
    """`runner.run_all`, in a child whose reply is not trusted."""
    runs = [Run(*fields) for fields in process.ask("run_all", name, probe, jobs, *limits)]
    readings = checked_readings([run.reading for run in runs], min(len(runs) or 1, len(jobs)))

    def texts(sent: list[Any]) -> list[str]:
        return [str(text)[:300] for text in sent[:MOST_STEPS]]

    return [
        Run(reading, max(1, int(work)), [*map(int, lines)], texts(steps), texts(watched))
        for reading, (_, work, lines, steps, watched) in zip(readings, runs, strict=True)
    ]


@functools.lru_cache(maxsize=256)
def demands_on(master: Master, test: Test) -> Demands:
    """This test's come first. A case that the solution fails out of its turn is left out."""
    others = (one for one in tests_of(master, test.function) if is_judged_whole(master, one))
    with (
        contextlib.closing(Solution(master, "reference")) as reference,
        contextlib.closing(Solution(master, "lender")) as solution,
    ):
        found = [
            demands_of(reference, one, solution.running())
            for one in {test: 0} | dict.fromkeys(others)
        ]
        examples = found[0][0].self_check()
        cases = [
            case for exercise, own in found if exercise.probe is examples.probe for case in own
        ]
        cases = cases[:: len(cases) // MOST_FURTHER_CASES + 1]
        jobs = [("", case) for case, _ in cases]
        runs = (
            run_in(solution.running(), test.function, examples.probe, jobs, 1 << 40, 0)
            if jobs
            else []
        )
    pairs = zip(cases, runs, strict=False)
    return Demands(examples, [c for c, run in pairs if not failure(c[0], run.reading, c[1])], {})


def _explained(tries: Tries, test: Test, seen: Diagnosis, seconds: float) -> Diagnosis:
    master, name = tries.master, test.function
    examples, further, repairs = demands_on(master.shared_for(test), test)
    with (
        contextlib.closing(tries.reference),
        contextlib.closing(Lender(master, tries.lendable(test))) as lender,
        contextlib.closing(NotebookProcess(master, tries.forgiving_plan, lender=lender)) as process,
    ):

        def passes(code: str) -> bool:
            """Every test of the exercise must give these definitions all of its points."""
            process.ask("define", code)
            return all(earns_all(one) for one in tests_of(master, name))

        def earns_all(one: Test) -> bool:
            process.begin_test()
            about = {used: process.describe(used) for used in exercises_in(master, one)}
            return judge(tries.reference, one, process, about)[0].points == one.points

        list(process.pauses(set()))
        process.begin_test()
        run = functools.partial(run_in, process, name, examples.probe)
        answer = Answer(name, definitions_in(tries.code.get(name, "")), run, passes)
        can_prove = all(is_judged_whole(master, one) for one in tests_of(master, name))
        return explain(seen, answer, examples, further, seconds if can_prove else 0, repairs)


def explain_losses(tries: Tries) -> None:
    """Replaces what the judge saw with its cause. Where that fails, what it saw stands.

    An edit can end the child. A second one then explains the answer without a search.
    """
    for test in tries.short():
        auto = tries.auto_marks[test.id]
        for seconds in (math.inf, 0) if auto.points is not None else ():
            with contextlib.suppress(*UNUSABLE):
                if auto.diagnosis and auto.diagnosis.mistake not in EVIDENT:
                    auto.diagnosis = _explained(tries, test, auto.diagnosis, seconds)
                break
