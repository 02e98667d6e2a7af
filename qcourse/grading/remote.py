"""A student's function as the test cells see it: a stand-in that calls a confined child."""

import contextlib
from collections.abc import Iterator
from typing import Any

from qcourse.errors import Stopped
from qcourse.grading.kernel import Description, Kernel, plain_error
from qcourse.kit.diagnosis import NOT_WRITTEN, Finding, raised
from qcourse.kit.probes import Case, Function, Reading
from qcourse.marking.marks import Marks, Subject
from qcourse.sandbox.child import copy_back
from qcourse.sandbox.host import GARBLED


def _unusable(about: Description) -> Finding | None:
    if about.is_written:
        return None
    if not about.error:
        return NOT_WRITTEN
    if about.error["error"] != "SyntaxError":
        return Finding("cannot be defined", f"when it was defined, {raised(about.error)}")
    what = "syntax error: {detail} at `{line}`".format(**about.error)
    why = "Python cannot read the function. Run its cell, and mend the line that it shows."
    return Finding("syntax error", what, why)


class Remote(Subject):
    def __init__(self, kernel: Kernel, name: str, about: Description, seed: int) -> None:
        self.kernel, self.name, self.seed, self.names = kernel, name, seed, about.mentions
        self.marks, self.stopped, self.was_called = [], _unusable(about), False

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        content = self._ask("call", list(arguments), named)
        try:
            returned, changed = content
            copy_back([*arguments, *named.values()], changed)
        except (TypeError, ValueError, OverflowError):
            raise Stopped(Finding("changes its input", "it made an argument unusable")) from None
        return returned

    def observe(self, probe: Function, cases: list[Case]) -> list[Reading]:
        readings = self._ask("observe", probe, list(cases))
        if type(readings) is not list or [type(r) for r in readings] != [dict] * len(cases):
            self.kernel.close()
            self.stopped = GARBLED
            raise Stopped(GARBLED)
        return [plain_error(reading) if "error" in reading else reading for reading in readings]

    @contextlib.contextmanager
    def guard(self) -> Iterator[None]:
        yield

    def finish(self, marks: Marks) -> None:
        """The judge reads the marks itself."""

    def _ask(self, method: str, *arguments: Any) -> Any:
        if self.stopped:
            raise Stopped(self.stopped)
        self.was_called = True
        try:
            return self.kernel.ask(method, self.name, *arguments)
        except Stopped as stop:
            self.stopped = None if self.kernel.child.is_alive else stop.finding
            raise
