"""Run a student's definitions, or edited ones, and record what they do.

The grader calls this in a confined child, so nothing here knows what is expected. The limits are
counts of lines, so that a search repeats exactly.
"""

import contextlib
import functools
import linecache
import sys
from types import CodeType, FrameType
from typing import Any, NamedTuple

import numpy as np

from qcourse.runtime.diagnosis import ENDLESS
from qcourse.runtime.probes import Case, Function, Namespace, error_reading, read, silence
from qcourse.runtime.readings import Reading, show
from qcourse.runtime.stubs import without_stubs
from qcourse.runtime.timeout import OutOfTime, timeout

FILE = "<edited>"
WATCH = "__watch__"  # the edited code calls this with each value that is to be recorded
MOST_ITEMS = 5_000  # in a variable, or bits in a number
MOST_STEPS = 300  # that are recorded of one call
SECONDS = 4  # of CPU time for one batch, in case a library's call does not return
SET_UP_WORK, OVERTIME_WORK = 100, 1_000_000


class Run(NamedTuple):
    """What some definitions did on one case."""

    reading: Reading
    work: int  # a line of theirs counts 1, and a call of a library 2
    lines: list[int]  # that ran, with the latest one last
    steps: list[str]  # if it was traced: each line of its last call, and each variable that changed
    watched: list[str]  # the values that were handed to WATCH


class Runaway(BaseException):
    """Not an Exception, so that `except Exception` in a student's loop lets it through."""


def _is_huge(value: Any) -> bool:
    if type(value) is int:
        return value.bit_length() > MOST_ITEMS
    if type(value) is np.ndarray:
        return value.size > 20 * MOST_ITEMS
    return type(value) in (list, tuple, str) and len(value) > MOST_ITEMS


class Tracer:
    """Follows one run through `sys.settrace`, and ends a call that takes more than `most_lines`."""

    def __init__(self, most_lines: int, keeps_steps: bool) -> None:
        self.most_lines, self.keeps_steps = most_lines, keeps_steps
        self.work, self.lines_in_call = SET_UP_WORK, 0
        self.lines: dict[int, int] = {}  # for each, the work at which it last ran
        self.steps: list[str] = []
        self.watched: list[str] = []
        self.seen: dict[FrameType, tuple[int, dict[str, str]]] = {}  # its line and its variables

    def on_call(self, frame: FrameType, *_: Any) -> Any:
        self.work += 2
        if frame.f_code.co_filename != FILE:
            return None
        if (
            frame.f_back
            and frame.f_back.f_code.co_filename != FILE
            and "<" not in frame.f_code.co_name
        ):
            self.lines_in_call, self.steps = 0, []
        return self.on_line

    def on_line(self, frame: FrameType, event: str, value: Any) -> Any:
        self.lines_in_call += 1
        self.lines[frame.f_lineno] = self.work = self.work + 1
        if self.keeps_steps and self.lines_in_call < MOST_STEPS and "<" not in frame.f_code.co_name:
            self._record(frame, event, value)
        is_due = self.lines_in_call % 8 == 0 and self.lines_in_call > 8
        if is_due and (
            self.lines_in_call > self.most_lines or any(map(_is_huge, frame.f_locals.values()))
        ):
            raise Runaway
        return self.on_line

    def _record(self, frame: FrameType, event: str, value: Any) -> None:
        """Adds the line that has just ended, with what it changed."""
        now = {name: show(held, most=50) for name, held in frame.f_locals.items()}
        number, before = self.seen.get(frame, (0, now))
        line = linecache.getline(FILE, number).strip()
        changes = [
            f"{name} = {held}"
            for name, held in now.items()
            if before.get(name) != held or line.startswith(f"{name} = ")
        ]
        if event == "return" and line.startswith("return"):
            changes.append(show(value, most=50))
        if line and (changes or not line.startswith("for ")):
            self.steps.append(
                line if changes in ([], [line]) else f"{line}  →  {', '.join(changes)}"
            )
        self.seen[frame] = 0 if event == "exception" else frame.f_lineno, now

    def watch(self, value: Any) -> Any:
        self.watched += [show(value, most=50)] if len(self.watched) < MOST_STEPS else []
        return value


@functools.lru_cache(maxsize=64)
def compiled(code: str) -> CodeType:
    return compile(without_stubs(code) if "NotImplementedError" in code else code, FILE, "exec")


def _run(
    namespace: Namespace, name: str, probe: Function, code: str, case: Case, tracer: Tracer
) -> Reading:
    def on_error(error: BaseException) -> Reading:
        """Its details take longer than most runs do, so only a run that is shown gets them."""
        return (
            error_reading(error, scope) if tracer.keeps_steps else {"error": type(error).__name__}
        )

    scope, previous = namespace | {WATCH: tracer.watch}, sys.gettrace()
    linecache.cache[FILE] = 0, None, code.splitlines(True), FILE
    try:
        exec(compiled(code), scope)
        sys.settrace(tracer.on_call)
        return read(probe, scope[name], case, scope, on_error)
    except (Runaway, MemoryError):
        return {"error": ENDLESS}
    except Exception as error:  # the edit made something that is not Python
        return {"error": type(error).__name__}
    finally:
        sys.settrace(previous)


def run_all(
    namespace: Namespace,
    name: str,
    probe: Function,
    jobs: list[tuple[str, Case]],
    most_work: int,
    most_lines: int,
    keeps_steps: bool = False,
) -> list[Run]:
    """Runs each job's code on its case, in a copy of the namespace, until the work is used up."""
    runs: list[Run] = []
    with silence(), contextlib.suppress(OutOfTime), timeout(SECONDS, of_cpu=True):
        for code, case in jobs:
            reading = _run(
                namespace, name, probe, code, case, tracer := Tracer(most_lines, keeps_steps)
            )
            lines = sorted(tracer.lines, key=tracer.lines.__getitem__)
            runs.append(Run(reading, tracer.work, lines, tracer.steps, tracer.watched))
            if (most_work := most_work - tracer.work) <= 0:
                break
    return runs or [Run({"error": ENDLESS}, OVERTIME_WORK, [], [], [])]
