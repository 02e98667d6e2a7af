"""A student's answer as the test cells see it: a stand-in that asks a confined child."""

import builtins
import contextlib
import copy
from collections import deque
from typing import Any

from qcourse.errors import Stopped
from qcourse.grading.kernel import Description, Kernel, Raised, checked_readings
from qcourse.marking.bench import Answer
from qcourse.runtime.diagnosis import NOT_WRITTEN, Diagnosis, raised
from qcourse.runtime.probes import Case, Function
from qcourse.runtime.readings import Reading, as_data, show
from qcourse.sandbox import objects
from qcourse.sandbox.wire import Handle

MOST_CALLS = 200


def _unusable(about: Description) -> Diagnosis | None:
    if about.is_written:
        return None
    if not about.error:
        return NOT_WRITTEN
    if about.error["error"] != "SyntaxError":
        return Diagnosis("cannot be defined", f"when it was defined, {raised(about.error)}")
    what = f"syntax error: {about.error['detail']}"
    why = "Python cannot read the function. Run its cell, and mend the line that it shows."
    return Diagnosis("syntax error", what, why, about.error["line"])


def _catchable(error: Raised) -> Stopped:
    """So that a test can expect a built-in error with `except`."""
    kind = getattr(builtins, error.name, None)
    if isinstance(kind, type) and issubclass(kind, Exception):
        with contextlib.suppress(TypeError):
            return type(error.name, (Stopped, kind), {})(error.diagnosis)
    return error


class Remote(Answer):
    def __init__(self, kernel: Kernel, name: str, about: Description) -> None:
        self.kernel, self.name, self.traits = kernel, name, about.traits
        self.calls: deque[tuple[Any, ...]] = deque(maxlen=MOST_CALLS)  # that the test made itself
        self.last: tuple[Any, Any] | None = None  # the last, and its result
        self.stopped, self.was_used = _unusable(about), False

    def observe(self, probe: Function, cases: list[Case]) -> list[Reading]:
        try:
            return checked_readings(self._ask("observe", self.name, probe, cases), len(cases))
        except ValueError:
            self.stopped = self.kernel.garbled()
            raise Stopped(self.stopped) from None

    def value(self) -> Any:
        """What a test cell gets under the name of a variable."""
        return self.do("value", objects.Named(self.name))

    def do(self, operation: str, *arguments: Any, **named: Any) -> Any:
        is_own = operation == "call" and arguments[0]._target == objects.Named(self.name)
        given = None
        if is_own and not named and StandIn not in map(type, arguments[1:]):
            self.calls.append(given := copy.deepcopy(arguments[1:]))
        content = self._ask("do", operation, list(arguments), named)
        try:
            returned, changed = self._with_stand_ins(content)
            objects.copy_back([*arguments, *named.values()], changed)
        except (TypeError, ValueError, OverflowError, AttributeError, RecursionError):
            raise Stopped(Diagnosis("changes its input", "it made an argument unusable")) from None
        self.last = None if given is None or type(returned) is StandIn else (given, returned)
        return returned

    @property
    def last_call(self) -> str:
        """For a test that failed without a message."""
        if not self.last:
            return ""
        given, returned = ", ".join(map(show, self.last[0])), show(as_data(self.last[1]))
        return f"a test failed after {self.name}({given}) gave {returned}"

    def _with_stand_ins(self, value: Any) -> Any:
        if type(value) is Handle:
            return StandIn(self, objects.Kept(value.number), value.kind)
        if type(value) in (list, tuple, set):
            return type(value)(map(self._with_stand_ins, value))
        if type(value) is dict:
            return {self._with_stand_ins(k): self._with_stand_ins(v) for k, v in value.items()}
        return value

    def _ask(self, *request: Any) -> Any:
        if self.stopped:
            raise Stopped(self.stopped)
        self.was_used = True
        try:
            return self.kernel.ask(*request)
        except Raised as error:
            raise _catchable(error) from None
        except Stopped as stop:
            self.stopped = stop.diagnosis
            raise


class StandIn:
    """For an object that stays in the child: a function, a class, or an instance of one."""

    def __init__(self, remote: Remote, target: objects.Named | objects.Kept, kind: str) -> None:
        vars(self).update(_remote=remote, _target=target, _kind=kind)

    def __reduce__(self) -> Any:
        return self._target.__reduce__()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name not in ("__name__", "__doc__"):
            raise AttributeError(name)
        return self._remote.do("getattr", self, name)

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        return self._remote.do("call", self, *arguments, **named)

    def __iter__(self) -> Any:
        return iter(self._remote.do("list", self))

    def __instancecheck__(self, other: Any) -> bool:
        return type(other) is StandIn and self._remote.do("isinstance", other, self) is True

    def __hash__(self) -> int:
        return 0


def _forward(operation: str) -> Function:
    def forwarded(self: StandIn, *others: Any) -> Any:
        # Or an object that equals everything, or is no distance from it, would pass every test.
        if operation in objects.AMONG_THEMSELVES and type(others[0]) is not StandIn:
            return NotImplemented
        return self._remote.do(operation, self, *others)

    return forwarded


for _operation in objects.SPECIAL:
    setattr(StandIn, f"__{_operation}__", _forward(_operation))
