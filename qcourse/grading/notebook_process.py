"""A notebook that runs in a confined child, as the judge sees it. No reply is trusted."""

import builtins
import pickle
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

from qcourse.errors import GraderFault, Stopped
from qcourse.grading.model import Master
from qcourse.runtime.diagnosis import Diagnosis, of_a_crash, raised
from qcourse.runtime.readings import Reading
from qcourse.sandbox.host import GARBLED, Budget, Child, Sandbox
from qcourse.sandbox.policy import Plan
from qcourse.sandbox.wire import Reply

GLANCE_IDLE_SECONDS = 0.5  # that a run may sleep, unless a function needs a slow statement
MAX_TEXT = 20_000

Exchange = tuple[tuple[Any, ...], Any]  # a request, and its reply

_local = threading.local()  # a Dask worker grades in several threads


def sandbox(master: Master) -> Sandbox:
    boxes = vars(_local).setdefault("boxes", {})
    key = master.policy, master.handout
    if key not in boxes:
        boxes[key] = Sandbox(*key)
    return boxes[key]


def forget_sandboxes() -> None:
    for box in vars(_local).pop("boxes", {}).values():
        box.close()


class Lends(Protocol):
    offered: tuple[str, ...]

    def lend(self, name: str, request: bytes) -> Reply: ...


class Raised(Stopped):
    """The code raised an error, and its process lives on."""

    def __init__(self, content: Any) -> None:
        self.error, self.kind = _checked_error(content), error_kind(_field(content, "kind"))
        super().__init__(of_a_crash(self.error, raised(self.error)))


def error_kind(name: Any) -> str:
    """The name if it is that of a built-in exception. Nothing else of it is kept."""
    kind = vars(builtins).get(_text(name))
    return name if isinstance(kind, type) and issubclass(kind, Exception) else "Exception"


def checked_readings(content: Any, count: int) -> list[Reading]:
    if type(content) is not list or [type(reading) for reading in content] != [dict] * count:
        raise ValueError("these are no readings")
    return [_checked_error(reading) if "error" in reading else reading for reading in content]


def _checked_error(content: Any) -> Reading:
    return {key: _text(_field(content, key))[:300] for key in ("error", "detail", "line", "part")}


def _field(content: Any, key: str) -> Any:
    return content.get(key) if type(content) is dict else None


def _text(value: Any) -> str:
    return value if type(value) is str else ""


def _list(value: Any) -> list[Any]:
    return value[:1000] if type(value) is list else []


def _gaps(value: Any) -> set[tuple[str, str]]:
    return {gap for gap in _list(value) if type(gap) is tuple and [*map(type, gap)] == [str, str]}


class Description(NamedTuple):
    """A function at one moment of a run."""

    is_written: bool
    error: Reading | None  # why its definition failed
    code: str
    fingerprint: str
    gaps: set[tuple[str, str]]


class NotebookProcess:
    """Its methods raise Stopped when the code breaks a limit or ends the process."""

    def __init__(
        self,
        master: Master,
        plan: Plan,
        room: str = "student",
        lender: Lends | None = None,
    ) -> None:
        self.policy, self.seed = master.policy, master.seed % 2**31
        self.plan, self.lent = plan, lender.offered if lender else ()
        self.child: Child = sandbox(master).fork(room)
        self.child.lend = lender.lend if lender else self.child.lend
        is_patient = plan.needed or plan.is_trusted or plan.runs_everything
        idle = self.policy.idle_seconds if is_patient else GLANCE_IDLE_SECONDS
        self.budget = Budget(self.policy.total_seconds, idle)
        self.last: Exchange = (), None

    def pauses(self, wanted: set[str]) -> Iterator[list[str]]:
        """Runs the cells, and at each self-check of these functions yields their names."""
        self.ask("load", self.plan, list(self.lent), self.seed)
        while self.child.is_alive:
            self.child.charge_to(self.budget)
            if (checked := self.ask("resume", wanted)) is None:
                return
            self.child.running = ""
            yield [_text(name) for name in _list(checked)]

    def begin_test(self) -> None:
        self.child.charge_to(Budget(self.policy.total_seconds, self.policy.idle_seconds))

    def describe(self, name: str) -> Description:
        about = self.ask("describe", name, self.seed)
        is_written, error = _field(about, "written") is True, _field(about, "error")
        code = _field(about, "code") if is_written else _field(error, "in")
        return Description(
            is_written,
            _checked_error(error) if error else None,
            _text(code)[:MAX_TEXT],
            _text(_field(about, "fingerprint")),
            _gaps(_field(about, "gaps")),
        )

    def repeats(self, exchange: Exchange) -> bool:
        """Whether this child answers a request just as another did."""
        try:
            return pickle.dumps(self.ask(*exchange[0])) == pickle.dumps(exchange[1])
        except Stopped:
            return not self.child.is_alive

    def gaps_met(self) -> set[tuple[str, str]]:
        return _gaps(self.ask("gaps_met"))

    def ask(self, *request: Any) -> Any:
        if not self.child.is_alive:
            raise Stopped(GARBLED)
        try:
            kind, content = self.child.ask(*request)
        except Stopped:
            raise
        except Exception as error:  # a test would take it for the student's
            raise GraderFault(repr(error)) from error
        if kind != "done":
            raise Raised(content)
        self.last = request, content
        return content

    def garbled(self) -> Diagnosis:
        self.close()
        return GARBLED

    def close(self) -> None:
        self.child.close()
