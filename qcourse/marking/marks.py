"""Partial credit for one exercise. It works alike in the grader and in an ordinary kernel."""

import contextlib
import sys
import traceback
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NamedTuple

from qcourse.errors import GraderFault, Stopped
from qcourse.marking.bench import CURRENT, Bench
from qcourse.marking.exercise import Exercise
from qcourse.marking.in_kernel import bench_of_running_cell
from qcourse.runtime.diagnosis import (
    NOT_WRITTEN,
    WRONG_RESULT,
    Diagnosis,
    diagnose,
    failure,
    of_a_failure,
    raised,
)
from qcourse.runtime.probes import Case, call
from qcourse.runtime.readings import Reading, as_data, show

ONLY_THE_EXAMPLES = "right on the examples only"


@dataclass
class Part:
    label: str
    weight: float
    passed: bool = False
    note: str = ""
    line: int = 0  # of the test cell, where it failed


class Failing(NamedTuple):
    part: str
    what: str
    given: str = ""  # the input, which `what` may cut short


class Appeal:
    """While one is set, a test goes on after each failure, and only lists it here."""

    def __init__(self) -> None:
        self.failing: dict[Failing, None] = {}
        self.part = ""

    def note(self, what: str, case: Case = "") -> None:
        given = case.items() if isinstance(case, dict) else ()
        whole = ", ".join(f"{name} = {as_data(value)!r}" for name, value in given)
        self.failing[Failing(self.part, what, whole)] = None


APPEAL: ContextVar[Appeal | None] = ContextVar("appeal", default=None)


def earned(parts: list[Part], points: float | None) -> float:
    whole, passed = sum(p.weight for p in parts), sum(p.weight for p in parts if p.passed)
    if points is None:
        return passed
    return points if passed == whole else round(points * passed / whole, 2)


def why_it_stopped(error: BaseException) -> str:
    """An error that is neither an assertion nor the answer's own may just as well be the test's."""
    if isinstance(error, AssertionError | Stopped):
        return str(error)
    return f"the test stopped with {type(error).__name__}: {str(error)[:250]}".rstrip(":. ")


def _line_of_with_block(error: BaseException) -> int:
    places = traceback.walk_tb(error.__traceback__)
    return next((line for frame, line in places if frame.f_code.co_name == "<module>"), 0)


def cell_value(bench: Bench, function: str, value: Any) -> Any:
    """What a test cell that has ended in `value` is worth, once its self-check is counted too."""
    if not bench.made and value is None and bench.visible:  # plain assertions, which have passed
        Marks(function).parts.append(Part("the hidden tests", 1, passed=True))
    for marks in bench.made:
        marks.total()
    if bench.made and (value is None or bench.made[1:]):  # a forgotten total is not full marks
        return earned([part for marks in bench.made for part in marks.parts], bench.points)
    return value


class Marks:
    """Collects the parts of one test cell. End the cell with `marks.total()`."""

    def __init__(self, name: str, answer: Any = None, seed: int = 0, **options: Any) -> None:
        self.bench = CURRENT.get() or bench_of_running_cell(name, sys._getframe(1).f_globals)
        self.answer = self.bench.answer(name, answer)
        self.exercise = Exercise(self.answer.name, self.bench, **options)
        self.seed = zlib.crc32(f"{name} {seed} {self.bench.seed}".encode())
        self.parts: list[Part] = []
        self.diagnosis: Diagnosis | None = None
        self.fails_self_check = self.is_closed = False
        self.tried: dict[bytes, list[Case]] = {}  # each batch of inputs, by its key
        self.readings: dict[bytes, list[Reading]] = {}
        self.failures: list[tuple[str, Reading, Reading]] = []
        self.crash: Diagnosis | None = None  # in a call that the test made itself
        self.bench.made.append(self)

    @contextlib.contextmanager
    def part(self, weight: float, label: str) -> Iterator[None]:
        """Its share of the cell's points is earned only if the block ends without an error.

        Students see the label, and the message of an assertion that fails, but never the code.
        """
        if not weight >= 0:
            raise GraderFault(f"the part {label!r} has the weight {weight!r}")
        self.parts.append(part := Part(label, weight))
        if appeal := APPEAL.get():
            appeal.part = label
        try:
            with self.bench.guard(self.answer):
                yield
        except (Exception, SystemExit) as error:
            part.passed = label in self.bench.left_to_kernel
            if not part.passed:
                part.note, part.line = why_it_stopped(error), _line_of_with_block(error)
                self.crash = self.crash or (error.diagnosis if isinstance(error, Stopped) else None)
        else:
            part.passed = True
        if appeal and not part.passed:
            appeal.note(part.note)

    def agrees(
        self, *batches: Iterable[Any], facts: Collection[str] = (), counting: str = ""
    ) -> bool:
        """True if the answer does what the solution does on these inputs; raises if not.

        With `facts`, only those count. With `counting`, the inputs are a sequence, and the message
        says which went wrong first.
        """
        for batch in batches:
            cases = self.exercise.cases(batch)
            for number, (case, reading, right) in enumerate(self._tried(cases), 1):
                if unknown := [f for f in facts if f not in right and "error" not in right]:
                    raise GraderFault(f"{unknown[0]!r} is none of the facts {list(right)}")
                wanted = {fact: right[fact] for fact in facts} or right
                place = f"{counting} {number} is the first wrong one, " if counting else ""
                self._demand(case, reading, wanted, place)
        return True

    def each(self, inputs: Iterable[Any]) -> None:
        """Makes each of these inputs a part of weight 1."""
        cases = self.exercise.cases(inputs)
        self.tried[key := self.exercise.key(cases)] = cases
        for case, right in zip(cases, self.exercise.expected(cases, key), strict=True):
            with self.part(1, f"input {len(self.parts) + 1}"):
                (reading,) = self.answer.observe(self.exercise.probe, [case])
                self._demand(case, reading, right, "")

    def total(self) -> float:
        """The points earned. Without any part, the examples are the parts."""
        if not self.parts:
            self.each(self.exercise.shown)
        if not any(part.weight for part in self.parts):
            raise GraderFault(f"the Marks of {self.answer.name} have neither parts nor examples")
        if not self.is_closed:
            self.is_closed = True
            if APPEAL.get() or all(part.passed for part in self.parts):
                self._demand_the_self_check()
            if not (APPEAL.get() or all(part.passed for part in self.parts)):
                self.diagnosis = self._explain()
                self.bench.tell(self.answer, self.diagnosis)
        return float(earned(self.parts, self.bench.points))

    def stopped_by(self) -> list[Failing]:
        """The inputs that were being tried when the answer broke a limit. One of them did it."""
        appeal, cause = Appeal(), self.answer.stopped and self.answer.stopped.example
        appeal.part = next((part.label for part in self.parts if part.note == cause), "")
        unread = (cases for key, cases in self.tried.items() if key not in self.readings)
        for case in next(unread, []) if cause else ():
            named = case.items() if isinstance(case, dict) else ()
            given = ", ".join(f"{name} = {show(value)}" for name, value in named)
            appeal.note(f"perhaps with {given or case}: {cause}", case)
        return list(appeal.failing)

    def _tried(self, cases: list[Case]) -> Iterator[tuple[Case, Reading, Reading]]:
        """Each case, with its reading and what is expected. A batch is run only once."""
        expected = self.exercise.expected(cases, key := self.exercise.key(cases))
        if key not in self.readings:
            self.tried[key] = cases
            self.readings[key] = self.answer.observe(self.exercise.probe, cases) if cases else []
        return zip(cases, self.readings[key], expected, strict=True)

    def _demand(self, case: Case, reading: Reading, right: Reading, place: str) -> None:
        if (found := failure(case, reading, right)) and (appeal := APPEAL.get()):
            appeal.note(found, case)
        elif found:
            self.failures.append((place + found, reading, right))
            raise AssertionError(place + found)

    def _demand_the_self_check(self) -> None:
        """Whatever fails it loses as much as the lightest part is worth."""
        with self.part(min(p.weight for p in self.parts if p.weight), "the self-check"):
            self.agrees(self.exercise.shown)
            if found := self._visible_failure():
                raise AssertionError(found)
        if self.parts[-1].passed:
            del self.parts[-1]

    def _visible_failure(self) -> str:
        """An error outside the answer, as from a variable that was changed, is not its fault."""
        codes: Any = self.bench.visible
        for code, one in zip(codes, self.answer.observe(call, codes) if codes else (), strict=True):
            if one.get("error") == "AssertionError" or one.get("line"):
                what = "it fails" if one["error"] == "AssertionError" else f"{raised(one)}, in"
                return f"{what} the self-check's `{code.split(chr(10))[-2].strip()}`"
        return ""

    def _explain(self) -> Diagnosis:
        """Names the mistake from the small examples, which make better feedback than large ones."""
        failed, traits = [part for part in self.parts if not part.passed], self.answer.traits
        if self.answer.stopped:
            return self.answer.stopped
        try:
            with self.bench.guard(self.answer):
                readings = [reading for _, reading, _ in self._tried(self.exercise.shown)]
                examples = self.exercise.self_check()
                found = diagnose(examples, readings, traits)
                self.fails_self_check = bool(found or self._visible_failure())
        except Stopped as stop:
            return stop.diagnosis
        note = next((part.note for part in failed if part.note), f"it fails on {failed[0].label}")
        if not found and self.failures:
            example, reading, right = min(self.failures, key=lambda one: len(one[0]))
            found = of_a_failure(reading, right, example, examples, traits)
        found = found or self.crash or Diagnosis(f"fails on {failed[0].label}", note)
        if found.mistake == WRONG_RESULT and examples.cases and not self.fails_self_check:
            why = f"It passes the self-check, but not other inputs of its contract. {found.why}"
            return Diagnosis(ONLY_THE_EXAMPLES, found.example, why.strip())
        is_partial = found is NOT_WRITTEN and len(failed) < len(self.parts)
        return Diagnosis("partly written", note) if is_partial else found
