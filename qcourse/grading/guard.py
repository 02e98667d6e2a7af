"""Run an ordinary test cell for the judge, in a confined child that holds no student's code.

Such a test was written for a kernel. It may write files, patch libraries or `eval` what the answer
returns, and none of that may happen in the grader's own process.
"""

import marshal
from collections.abc import Callable
from types import CodeType
from typing import Any

from qcourse.errors import Stopped
from qcourse.grading.model import Master
from qcourse.grading.notebook_process import NotebookProcess, Raised, error_kind
from qcourse.sandbox import wire
from qcourse.sandbox.policy import Plan


class Guard:
    """Its child starts when it is first needed, and again after it has died."""

    def __init__(self, master: Master) -> None:
        self.master = master
        self.process: NotebookProcess | None = None

    def run(
        self,
        code: tuple[CodeType, CodeType],
        functions: dict[str, Callable[..., Any]],
        values: dict[str, Any],
    ) -> Any:
        """Runs the cell and its last expression, and raises here what ended it there."""
        crashes: dict[str, Stopped] = {}  # the answer's own errors, by their text

        def serve(name: str, request: bytes) -> wire.Reply:
            try:
                return wire.serve_call(functions[name], request)
            except Stopped as crash:
                crashes[text := crash.diagnosis.example.partition(": ")[2][:250]] = crash
                return error_kind(type(crash).__name__), text

        if not (self.process and self.process.child.is_alive):
            plan = Plan([], files=self.master.some_files(self.master.trial.for_tests))
            self.process = NotebookProcess(self.master, plan, "guard")
            list(self.process.pauses(set()))
        self.process.child.lend = serve
        self.process.begin_test()
        self.process.ask("seed", self.process.seed)
        try:
            return self.process.ask("run_guard", marshal.dumps(code), list(functions), values)
        except Raised as error:
            text, name = error.error["detail"], error.error["error"]
            if error.kind == "AssertionError" and text not in crashes:
                raise AssertionError(text) from None
            raise (
                crashes.get(text) or crashes.get(text[1:-1]) or type(name, (Exception,), {})(text)
            ) from None

    def close(self) -> None:
        if self.process:
            self.process.close()
