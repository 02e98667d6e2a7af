"""Partial credit for one function. It works alike in the grader and in a stock nbgrader kernel."""

import contextlib
import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from qcourse.catalogue import CATALOGUE
from qcourse.errors import Stopped
from qcourse.kit.checks import NO_MEMORY, TOO_SLOW, OutOfPatience, names_in, patience
from qcourse.kit.diagnosis import NOT_WRITTEN, Finding, diagnose, fault, raised
from qcourse.kit.probes import Case, Function, Reading, error_reading, observe, silence
from qcourse.marking.cases import Batch

ONLY_THE_EXAMPLES = "right on the examples only"


class Subject:
    """The function under test, in this process. The grader passes its own, confined kind."""

    seed = 0

    def __init__(self, function: Function) -> None:
        self.function, self.names = function, names_in(function)
        self.stopped: Finding | None = None
        self.marks: list[Marks] = []

    def observe(self, probe: Function, cases: list[Case]) -> list[Reading]:
        return observe(probe, self.function, cases)

    @contextlib.contextmanager
    def guard(self) -> Iterator[None]:
        """Surrounds each use of the function. nbgrader gives 0 for any stderr, so none gets out."""
        try:
            with patience(30), silence():
                yield
        except (OutOfPatience, MemoryError) as error:
            self.stopped = NO_MEMORY if isinstance(error, MemoryError) else TOO_SLOW
            raise Stopped(self.stopped) from None

    def finish(self, marks: "Marks") -> None:
        if marks.finding:
            print(f"✗ {marks.name}: {marks.finding.example}. {marks.finding.why}")
            if os.environ.get("NBGRADER_EXECUTION") == "autograde" and (
                right := stand_in(marks.name)
            ):
                getattr(self.function, "__globals__", {})[marks.name] = right


def stand_in(name: str) -> Function | None:
    """A right version of a function, so that its mistake costs nothing in those that call it."""
    exercise = CATALOGUE.get(name)
    if exercise is None or not exercise.helper:
        return None

    def settle(value: Any) -> Any:
        if isinstance(value, dict):
            return tuple(first) if isinstance(first := value["$any"][0], list) else first
        return np.array([settle(item) for item in value]) if isinstance(value, list) else value

    def right(*arguments: Any, **named: Any) -> Any:
        rest = [named[key] for key in list(exercise.examples[0])[len(arguments) :]]
        return settle(exercise.right(*arguments, *rest))

    return right


@dataclass
class Part:
    label: str
    points: float
    passed: bool = False
    note: str = ""


class Marks:
    """Collects the parts of one test cell. End the cell with `marks.total()`."""

    def __init__(self, name: str, function: Function, seed: int = 0) -> None:
        self.name = name
        self.subject = function if isinstance(function, Subject) else Subject(function)
        self.seed = zlib.crc32(f"{name} {seed} {self.subject.seed}".encode())
        self.parts: list[Part] = []
        self.finding: Finding | None = None
        self.subject.marks.append(self)

    @contextlib.contextmanager
    def part(self, points: float, label: str) -> Iterator[None]:
        """The points are earned only if the block ends without an error.

        Students see the label, and the message of an assertion that fails, but never the code.
        """
        part = Part(label, points)
        self.parts.append(part)
        try:
            with self.subject.guard():
                yield
        except (AssertionError, Stopped) as error:
            part.note = str(error)
        except (Exception, SystemExit) as error:
            part.note = raised(error_reading(error))
        else:
            part.passed = True

    def agrees(self, *batches: list[Case], counting: str = "") -> bool:
        """True if the function does what the catalogue's right one does; raises if not.

        With `counting`, the cases are a sequence, and the message says which came out wrong first.
        """
        exercise = CATALOGUE[self.name]
        for cases in batches:
            known = cases.expected if isinstance(cases, Batch) else {}
            if self.name not in known:
                known[self.name] = [exercise.reading(exercise.right, case) for case in cases]
            readings = self._observe(cases)
            for number, found in enumerate(map(fault, cases, readings, known[self.name]), 1):
                if found:
                    place = f"{counting} {number} is the first wrong one, " if counting else ""
                    raise AssertionError(place + found)
        return True

    def total(self) -> float:
        """The points earned, as the plain float that nbgrader reads as partial credit."""
        if not all(part.passed for part in self.parts):
            self.finding = self._explain()
        self.subject.finish(self)
        return float(sum(part.points for part in self.parts if part.passed))

    def _observe(self, cases: list[Case]) -> list[Reading]:
        if self.subject.stopped:
            raise Stopped(self.subject.stopped)
        return self.subject.observe(CATALOGUE[self.name].probe, cases)

    def _explain(self) -> Finding:
        """Names the mistake from the small examples, which make better feedback than large ones."""
        failed = [part for part in self.parts if not part.passed]
        note = next((part.note for part in failed if part.note), f"it fails on {failed[0].label}")
        if self.name not in CATALOGUE:
            blank = NOT_WRITTEN if "NotImplementedError" in note else None
            return self.subject.stopped or blank or Finding(f"fails on {failed[0].label}", note)
        exercise = CATALOGUE[self.name]
        try:
            with self.subject.guard():
                readings = self._observe(exercise.examples)
        except Stopped as stop:
            return stop.finding
        why = f"It passes the self-check, but not other inputs of its contract. {exercise.advice}"
        found = diagnose(exercise.stored, readings, self.subject.names)
        return found or Finding(ONLY_THE_EXAMPLES, note, why)
