"""Partial credit for one exercise. It works alike in the grader and in an ordinary kernel."""

import contextlib
import sys
import traceback
import zlib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from qcourse.errors import GraderFault, Stopped
from qcourse.marking.bench import CURRENT, Bench, Failing
from qcourse.marking.exercise import Exercise
from qcourse.marking.in_kernel import bench_of_running_cell
from qcourse.runtime.diagnosis import NOT_WRITTEN, Diagnosis, call_of, of_a_failure, raised
from qcourse.runtime.probes import Case, call
from qcourse.runtime.readings import Reading, as_data

SELF_CHECK = "the self-check"  # the label of a part that every test has


@dataclass
class Part:
    label: str
    weight: float
    passed: bool = False
    note: str = ""
    line: int = 0  # of the test cell, where it failed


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
        self.readings: dict[bytes, list[Reading]] = {}  # of each batch of inputs, by its key
        self.demands: list[tuple[Case, Reading]] = []  # each input so far, with what it must give
        self.failures: list[Diagnosis] = []
        self.bench.made.append(self)

    @contextlib.contextmanager
    def part(self, weight: float, label: str) -> Iterator[None]:
        """Its share of the cell's points is earned only if the block ends without an error.

        Students see the label, and the message of an assertion that fails, but never the code.
        """
        if not weight >= 0:
            raise GraderFault(f"the part {label!r} has the weight {weight!r}")
        self.parts.append(part := Part(label, weight))
        self.bench.part, listed = label, len(self.bench.failing or ())
        try:
            with self.bench.guard(self.answer):
                yield
        except (Exception, SystemExit) as error:
            part.passed = label in self.bench.left_to_kernel
            if not part.passed:
                part.note, part.line = why_it_stopped(error), _line_of_with_block(error)
                self.failures += [error.diagnosis] if isinstance(error, Stopped) else []
        else:
            part.passed = listed == len(self.bench.failing or ())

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
        for case, right in zip(cases, self.exercise.expected(cases), strict=True):
            with self.part(1, f"input {len(self.parts) + 1}"):
                self._demand(case, self._observe([case])[0], right, "")

    def results(self, inputs: Iterable[Any]) -> list[Reading]:
        """What the answer gives on these inputs, for a test that has many right answers."""
        readings = self._observe(cases := self.exercise.cases(inputs))
        for crash in filter(None, map(of_a_failure, cases, readings, [Reading()] * len(cases))):
            raise Stopped(crash)
        return readings

    def total(self) -> float:
        """The points earned. Without any part, the examples are the parts."""
        if not self.parts:
            self.each(self.exercise.shown)
        if not any(part.weight for part in self.parts):
            raise GraderFault(f"the Marks of {self.answer.name} have neither parts nor examples")
        if not self.is_closed:
            self.is_closed = True
            self._demand_the_self_check()
            if failed := [part for part in self.parts if not part.passed]:
                self.diagnosis = self.answer.stopped or self._what_was_seen(failed)
                self.bench.tell(self.answer.name, self.exercise.self_check, self.diagnosis)
        return float(earned(self.parts, self.bench.points))

    def _tried(self, cases: list[Case]) -> Iterator[tuple[Case, Reading, Reading]]:
        """Each case, with its reading and what is expected. A batch is run only once."""
        expected = self.exercise.expected(cases, key := self.exercise.key(cases))
        if key not in self.readings:
            self.readings[key] = self._observe(cases) if cases else []
        return zip(cases, self.readings[key], expected, strict=True)

    def _observe(self, cases: list[Case]) -> list[Reading]:
        """If the answer breaks a limit, it is not known on which of these inputs."""
        suspects = [] if self.answer.stopped else cases
        try:
            return self.answer.observe(self.exercise.probe, cases)
        except Stopped as stop:
            for case in suspects:
                self._list(case, f"perhaps {call_of(case)}{stop}")
            raise

    def _list(self, case: Case, what: str) -> None:
        if self.bench.failing is not None:
            given = case.items() if isinstance(case, dict) else ()
            in_full = ", ".join(f"{name} = {as_data(value)!r}" for name, value in given)
            self.bench.failing.append(Failing(self.bench.part, what, in_full))

    def _demand(self, case: Case, reading: Reading, right: Reading, place: str) -> None:
        self.demands.append((case, right))
        if found := of_a_failure(case, reading, right):
            self.failures.append(found)
            self._list(case, found.example)
            if self.bench.failing is None:
                raise AssertionError(place + found.example)

    def _demand_the_self_check(self) -> None:
        """An answer that fails nothing else loses as much for it as the lightest part is worth."""
        has_failed = not all(part.passed for part in self.parts)
        with self.part(min(p.weight for p in self.parts if p.weight), SELF_CHECK):
            self.agrees(self.exercise.shown)
            if found := self._visible_failure():
                self._list("", found)
                raise AssertionError(found)
        self.fails_self_check = not self.parts[-1].passed
        if has_failed or not self.fails_self_check:
            del self.parts[-1]

    def _visible_failure(self) -> str:
        """An error outside the answer, as from a variable that was changed, is not its fault."""
        codes: Any = self.bench.visible
        for code, one in zip(codes, self.answer.observe(call, codes) if codes else (), strict=True):
            if one.get("error") == "AssertionError" or one.get("line"):
                what = "it fails" if one["error"] == "AssertionError" else f"{raised(one)}, in"
                return f"{what} the self-check's `{code.split(chr(10))[-2].strip()}`"
        return ""

    def _what_was_seen(self, failed: list[Part]) -> Diagnosis:
        """The shortest failure. Finding its cause is left to `runtime.explain`."""
        note = failed[0].note or f"it fails on {failed[0].label}"
        plain = Diagnosis(f"fails on {failed[0].label}", note)
        seen = min(self.failures, key=lambda one: len(one.example), default=plain)
        if seen == NOT_WRITTEN and len(failed) < len(self.parts):
            return Diagnosis("partly written", note)
        return seen._replace(example=note) if note.endswith(seen.example) else seen
