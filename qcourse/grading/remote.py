"""A student's answer as the judge sees it: plain data goes to a confined child, and comes back."""

import builtins
import contextlib
import copy
import functools
from collections import deque
from typing import Any

from qcourse.errors import Stopped
from qcourse.grading.notebook_process import Description, NotebookProcess, Raised, checked_readings
from qcourse.marking.bench import Answer
from qcourse.runtime.diagnosis import NOT_WRITTEN, Diagnosis, raised
from qcourse.runtime.probes import Case, Function
from qcourse.runtime.readings import Reading, as_data, show
from qcourse.sandbox import wire

MOST_CALLS = 200


def why_unusable(about: Description) -> Diagnosis | None:
    if about.is_written:
        return None
    if not about.error or about.error["error"] == "NotImplementedError":
        return NOT_WRITTEN
    if about.error["error"] != "SyntaxError":
        return Diagnosis("cannot be defined", f"when it was defined, {raised(about.error)}")
    what = f"syntax error: {about.error['detail']}"
    why = "Python cannot read the function. Run its cell, and mend the line that it shows."
    return Diagnosis("syntax error", what, why, about.error["line"])


def _catchable(error: Raised) -> Stopped:
    """So that a test can expect a built-in error with `except`."""
    with contextlib.suppress(TypeError):
        return type(error.kind, (Stopped, getattr(builtins, error.kind)), {})(error.diagnosis)
    return error


class Remote(Answer):
    def __init__(self, process: NotebookProcess, name: str, about: Description) -> None:
        self.process, self.name = process, name
        self.calls: deque[tuple[Any, ...]] = deque(maxlen=MOST_CALLS)  # that the test made itself
        self.last_call = ""  # in words, with its result
        self.stopped, self.was_used = why_unusable(about), False

    def observe(self, probe: Function, cases: list[Case]) -> list[Reading]:
        try:
            return checked_readings(self._ask("observe", self.name, probe, cases), len(cases))
        except ValueError:
            self.stopped = self.process.garbled()
            raise Stopped(self.stopped) from None

    def value(self) -> Any:
        """What a test cell gets under the name of a variable."""
        self.last_call = (
            f"{self.name} is {show(as_data(value := self._ask('value_of', self.name)))}"
        )
        return value

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        """What a test cell gets under the name of a function."""
        shown = [*map(show, arguments), *(f"{name}={show(value)}" for name, value in named.items())]
        self.last_call = f"{self.name}({', '.join(shown)})"
        self.calls.extend([] if named else [copy.deepcopy(arguments)])
        send = functools.partial(self._ask, "serve_call", self.name)
        try:
            returned = wire.call_across(send, *arguments, **named)
        except Stopped:
            raise
        except (TypeError, ValueError, OverflowError, AttributeError, RecursionError):
            raise Stopped(Diagnosis("changes its input", "it made an argument unusable")) from None
        self.last_call += f" gave {show(as_data(returned))}"
        return returned

    def _ask(self, *request: Any) -> Any:
        if self.stopped:
            raise Stopped(self.stopped)
        self.was_used = True
        try:
            return self.process.ask(*request)
        except Raised as error:
            raise _catchable(error) from None
        except Stopped as stop:
            self.stopped = stop.diagnosis
            raise
