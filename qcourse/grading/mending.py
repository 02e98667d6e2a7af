"""Find the slip in an answer that lost marks. No mark depends on this.

The edits are made and run in a confined child. What is expected of them stays here.
"""

import contextlib
import functools
import itertools
from typing import Any, NamedTuple

from qcourse.errors import GraderFault, Stopped
from qcourse.grading.judge import exercises_in, judge, tried_on
from qcourse.grading.model import Master
from qcourse.grading.notebook_process import MAX_TEXT, NotebookProcess, checked_readings
from qcourse.grading.solution import Solution
from qcourse.runtime.diagnosis import Diagnosis, with_repair
from qcourse.runtime.probes import Case, Function
from qcourse.runtime.readings import Reading
from qcourse.runtime.repair.search import WORK, Search
from qcourse.source import Test

FOR_THE_LINE = 400_000  # the work of a search where the cause is known
FOR_THE_REPAIR = 100_000  # and where the line is too
MOST_PROOFS = 8  # repairs that are put to the test cell itself


class Inputs(NamedTuple):
    """All that a test cell tries on the solution, the self-check's examples first."""

    probe: Function
    cases: list[Case]
    expected: list[Reading]
    is_secret: bool = False  # then a hint could give the result away


class Wrong(NamedTuple):
    """An answer that lost marks."""

    test: Test
    code: str  # the student's own
    found: Diagnosis


@functools.lru_cache(maxsize=256)
def _inputs_of(master: Master, test: Test) -> Inputs:
    with (
        contextlib.closing(Solution(master, "reference")) as reference,
        contextlib.closing(Solution(master, "lender")) as solution,
    ):
        exercise, cases, expected = tried_on(reference, test, solution.running())
        return Inputs(exercise.probe, cases, expected, exercise.secret)


class RemoteWorkshop:
    """Raises ValueError, TypeError or Stopped if the child does not answer as it should."""

    def __init__(self, process: NotebookProcess, name: str, code: str, inputs: Inputs) -> None:
        self.ask = functools.partial(process.ask, "in_workshop")
        process.ask("open_workshop", name, code, inputs.probe, inputs.cases)

    def edits_of(self, number: int, failing: list[int]) -> list[list[int]]:
        offers = self.ask("edits_of", number, failing)[:20_000]
        if {*map(type, itertools.chain(*offers))} - {int}:
            raise ValueError("these are no offers")
        return offers

    def run(self, numbers: list[int], cases: list[int], most: int) -> tuple[list[Any], int]:
        readings, work = self.ask("run", numbers, cases, most)
        if not 0 < len(readings) <= len(numbers):
            raise ValueError("these are no readings")
        return [checked_readings(own, len(cases)) for own in readings], int(work)

    def describe(self, number: int) -> tuple[str, list[tuple[str, str, str]]]:
        code, slips = self.ask("describe", number)
        texts = [(_text(line), _text(kind), _text(hint)) for line, kind, hint in slips[:3]]
        if not (texts and all(map(all, texts))):
            raise ValueError("this is no description")
        return _text(code, MAX_TEXT), texts


def _text(value: Any, most: int = 200) -> str:
    return value[:most] if type(value) is str else ""


def mend(
    wrong: Wrong, process: NotebookProcess, reference: Solution, lender: Solution
) -> Diagnosis:
    """`process` has run the notebook."""
    test, code, found = wrong
    for solution in reference, lender:  # whose rooms are needed. They start again when asked.
        solution.close()
    inputs = _inputs_of(reference.master, test)
    with contextlib.suppress(
        Stopped, ValueError, TypeError, OverflowError, LookupError, GraderFault
    ):
        process.begin_test()
        workshop = RemoteWorkshop(process, test.function, code, inputs)
        work = 0 if inputs.is_secret else WORK
        if found.is_named:
            work = FOR_THE_REPAIR if workshop.ask("certain_line", []) else FOR_THE_LINE
        search = Search(workshop, inputs.expected, work)
        for number in itertools.islice(search.repairs(), MOST_PROOFS):
            workshop.ask("adopt", number)
            about = {name: process.describe(name) for name in exercises_in(reference.master, test)}
            if judge(reference, test, process, about)[0].points == test.points:
                return with_repair(found, *workshop.describe(number))
        line = found.line or _text(workshop.ask("certain_line", search.failing))
        return found._replace(line=line)
    return found
