"""A student's function as the test cells see it: a stand-in that calls a confined child."""

import contextlib
import re
import threading
from collections.abc import Iterator
from typing import Any

from qcourse.catalogue import CATALOGUE
from qcourse.errors import GraderFault, Stopped
from qcourse.grading.model import Master
from qcourse.grading.program import Program
from qcourse.grading.statements import Statement
from qcourse.kit.diagnosis import NOT_WRITTEN, Finding, raised
from qcourse.kit.probes import Case, Function, Reading
from qcourse.marking.marks import Marks, Subject, stand_in
from qcourse.sandbox.child import copy_back
from qcourse.sandbox.host import GARBLED, Child, Sandbox

# Each of these gets a warm process of its own, so that most children are forks of a small one.
HEAVY = {"matplotlib": "matplotlib", "seaborn": "matplotlib", "pandas": "matplotlib"}
MAX_DROPPED = 3  # statements outside the functions that may end a child before we give up

_local = threading.local()  # a Dask worker grades in several threads


def sandbox(master: Master, libraries: set[str]) -> Sandbox:
    boxes = vars(_local).setdefault("boxes", {})
    key = master.policy, tuple(sorted(libraries))
    if key not in boxes:
        boxes[key] = Sandbox(*key)
    return boxes[key]


def forget_sandboxes() -> None:
    for box in vars(_local).pop("boxes", {}).values():
        box.close()


def libraries_of(function: str) -> list[str]:
    return CATALOGUE[function].libraries if function in CATALOGUE else []


def _plain_error(content: Any) -> Reading:
    keys = "error", "detail", "line"
    fields = {key: content.get(key) if type(content) is dict else None for key in keys}
    return {key: value[:300] if type(value) is str else "" for key, value in fields.items()}


class Remote(Subject):
    """Its child starts at the first call, and runs only what the function depends on."""

    def __init__(
        self, master: Master, program: Program, name: str, wrong: set[str], dropped: set[Statement]
    ) -> None:
        self.master, self.name, self.seed, self.dropped = master, name, master.seed, dropped
        self.lent = {other: right for other in wrong - {name} if (right := stand_in(other))}
        self.statements = program.needed_by([name], master.exercises, provided=self.lent)
        own = [s for s in self.statements if s.kind == "def"]
        self.names = {word for s in own[-5:] for word in re.findall(r"\b\w++(?=[.(])", s.code)}
        self.child: Child | None = None
        self.marks, self.stopped = [], None
        self.definition = definition = program.definition(name)
        if definition is None or definition.kind == "blank":
            self.stopped = NOT_WRITTEN
        elif definition.kind == "broken":
            why = "Python cannot read the function. Run its cell, and mend the line that it shows."
            self.stopped = Finding("syntax error", f"syntax error: {definition.error}", why)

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
            self.stopped = GARBLED
            raise Stopped(GARBLED)
        return [_plain_error(reading) if "error" in reading else reading for reading in readings]

    @contextlib.contextmanager
    def guard(self) -> Iterator[None]:
        yield

    def finish(self, marks: Marks) -> None:
        """The judge reads the marks itself."""

    def close(self) -> None:
        if self.child:
            self.child.close()

    def _ask(self, method: str, *arguments: Any) -> Any:
        if not self.stopped:
            try:
                kind, content = (self.child or self._start()).ask(method, self.name, *arguments)
            except Stopped as death:
                self.stopped = death.finding
            except Exception as error:  # a test would take it for the student's
                raise GraderFault(repr(error)) from error
        if self.stopped:
            raise Stopped(self.stopped)
        if kind != "done":
            reading = _plain_error(content)
            raise Stopped(Finding(f"raises {reading['error']}", raised(reading)))
        return content

    def _start(self) -> Child:
        imported = {HEAVY[m] for s in self.statements for m in s.imports if m in HEAVY}
        box = sandbox(self.master, set(libraries_of(self.name)) or imported)
        self.child = child = box.fork()
        child.ask("seed", self.seed % 2**31)
        for name, right in self.lent.items():
            child.lent[name] = right
            child.ask("lend", name)
        failed: dict[Statement, Reading] = {}
        # What failed gets a second turn, since its cell may stand above one that it needs.
        for second_turn in False, True:
            for statement in list(failed) if second_turn else self.statements:
                if statement in self.dropped:
                    continue
                try:
                    kind, content = child.ask("run", self.name, statement.code)
                except Stopped:
                    # The function may do without it, as it would after an interrupted cell.
                    if len(self.dropped) == MAX_DROPPED or statement is self.definition:
                        raise
                    self.dropped.add(statement)
                    return self._start()
                if kind == "done":
                    failed = {s: why for s, why in failed.items() if not s.binds & statement.binds}
                else:
                    failed[statement] = _plain_error(content)
        if self.definition in failed and child.ask("run", self.name, self.name)[0] != "done":
            why = raised(failed[self.definition])
            child.stop(Finding("cannot be defined", f"when it was defined, {why}"))
        return child
