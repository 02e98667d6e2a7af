"""Partial credit for one exercise. It works alike in the grader and in an ordinary kernel."""

import contextlib
import sys
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from qcourse.errors import GraderFault, Stopped
from qcourse.marking.bench import CURRENT
from qcourse.marking.exercise import Exercise
from qcourse.marking.in_kernel import KernelBench
from qcourse.runtime.diagnosis import NOT_WRITTEN, Diagnosis, diagnose, failure, raised
from qcourse.runtime.probes import Case, error_reading

ONLY_THE_EXAMPLES = "right on the examples only"


@dataclass
class Part:
    label: str
    weight: float
    passed: bool = False
    note: str = ""


class Total(float):
    """The points of a cell, as nbgrader reads them. The grader also reads how they came about."""

    marks: "Marks"


def earned(parts: list[Part], points: float | None) -> float:
    whole, passed = sum(p.weight for p in parts), sum(p.weight for p in parts if p.passed)
    if points is None:
        return passed
    return points if passed == whole else round(points * passed / whole, 2)


class Marks:
    """Collects the parts of one test cell. End the cell with `marks.total()`."""

    def __init__(self, name: str, answer: Any = None, seed: int = 0, **options: Any) -> None:
        self.bench = CURRENT.get() or KernelBench(name, sys._getframe(1).f_globals)
        self.answer = self.bench.answer(name, answer)
        self.exercise = Exercise(self.answer.name, self.bench, **options)
        self.seed = zlib.crc32(f"{name} {seed} {self.bench.seed}".encode())
        self.parts: list[Part] = []
        self.diagnosis: Diagnosis | None = None

    @contextlib.contextmanager
    def part(self, weight: float, label: str) -> Iterator[None]:
        """Its share of the cell's points is earned only if the block ends without an error.

        Students see the label, and the message of an assertion that fails, but never the code.
        """
        if not weight >= 0:
            raise GraderFault(f"the part {label!r} has the weight {weight!r}")
        self.parts.append(part := Part(label, weight))
        try:
            with self.bench.guard(self.answer):
                yield
        except (AssertionError, Stopped) as error:
            part.note = str(error)
        except (Exception, SystemExit) as error:
            part.note = raised(error_reading(error))
        else:
            part.passed = True

    def agrees(self, *batches: Iterable[Any], counting: str = "") -> bool:
        """True if the answer does what the solution does on these inputs; raises if not.

        With `counting`, the inputs are a sequence, and the message says which went wrong first.
        """
        for batch in batches:
            for number, found in enumerate(self._failures(self.exercise.cases(batch)), 1):
                if found:
                    place = f"{counting} {number} is the first wrong one, " if counting else ""
                    raise AssertionError(place + found)
        return True

    def each(self, inputs: Iterable[Any]) -> None:
        """Makes each of these inputs a part of weight 1."""
        cases = self.exercise.cases(inputs)
        expected = self.exercise.expected(cases)
        for case, right in zip(cases, expected, strict=True):
            with self.part(1, f"input {len(self.parts) + 1}"):
                (reading,) = self.answer.observe(self.exercise.probe, [case])
                if found := failure(case, reading, right):
                    raise AssertionError(found)

    def total(self) -> Total:
        """The points earned. Without any part, the examples are the parts."""
        if not self.parts:
            self.each(self.exercise.shown)
        if not any(part.weight for part in self.parts):
            raise GraderFault(f"the Marks of {self.answer.name} have neither parts nor examples")
        if not (self.diagnosis or all(part.passed for part in self.parts)):
            self.diagnosis = self._explain()
            self.bench.tell(self.answer, self.diagnosis)
        total = Total(earned(self.parts, self.bench.points))
        total.marks = self
        return total

    def _failures(self, cases: list[Case]) -> Iterator[str | None]:
        expected = self.exercise.expected(cases)
        return map(failure, cases, self.answer.observe(self.exercise.probe, cases), expected)

    def _explain(self) -> Diagnosis:
        """Names the mistake from the small examples, which make better feedback than large ones."""
        failed, exercise = [part for part in self.parts if not part.passed], self.exercise
        note = next((part.note for part in failed if part.note), f"it fails on {failed[0].label}")
        if self.answer.stopped:
            return self.answer.stopped
        if not exercise.shown:
            is_blank = "NotImplementedError" in note and len(failed) == len(self.parts)
            return NOT_WRITTEN if is_blank else Diagnosis(f"fails on {failed[0].label}", note)
        try:
            with self.bench.guard(self.answer):
                readings = self.answer.observe(exercise.probe, exercise.shown)
        except Stopped as stop:
            return stop.diagnosis
        why = f"It passes the self-check, but not other inputs of its contract. {exercise.advice}"
        found = diagnose(exercise.self_check(), readings, self.answer.mentions)
        if found is NOT_WRITTEN and len(failed) < len(self.parts):
            return Diagnosis("partly written", note)
        return found or Diagnosis(ONLY_THE_EXAMPLES, note, why.strip())
