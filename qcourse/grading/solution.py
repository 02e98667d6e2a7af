"""The instructor's solution, running in a confined child of its own. It is the only reference."""

import contextlib
import functools
from typing import Any

from qcourse.errors import GraderFault, Stopped
from qcourse.grading import plans
from qcourse.grading.guard import Guard
from qcourse.grading.model import Master
from qcourse.grading.notebook_process import NotebookProcess
from qcourse.sandbox.policy import Plan

MAX_ROUNDS = 6


def _started(master: Master, plan: Plan, room: str) -> NotebookProcess:
    process = NotebookProcess(master, plan, room)
    try:
        list(process.pauses(set()))
        process.begin_test()
    except Stopped as stop:
        line = process.child.running.removeprefix("# the cell\n").split("\n")[0]
        process.close()
        raise GraderFault(f"the solution stopped at `{line}`: {stop}") from None
    return process


@functools.lru_cache(maxsize=16)
def _needed(master: Master) -> set[str]:
    """The demonstrations that the solution turns out to depend on."""
    return set(master.trial.needed)


class Solution:
    """Its child starts when it is first asked, and again after it has died."""

    def __init__(self, master: Master, room: str, last_cell: str = "") -> None:
        self.master, self.room, self.last_cell = master, room, last_cell
        self.process: NotebookProcess | None = None
        self.guard = Guard(master)  # which the judge needs for just as long

    def running(self) -> NotebookProcess:
        for _ in range(0 if self.process and self.process.child.is_alive else MAX_ROUNDS):
            self.close()
            plan = plans.of_solution(self.master, _needed(self.master.variant_of or self.master))
            plan.cells.append(self.last_cell)
            self.process = _started(self.master, plan, self.room)
            about = map(self.process.describe, self.master.exercises)
            skipped = {text for one in about for kind, text in one.gaps if kind == "skipped"}
            if skipped <= plan.needed:
                break
            plan.needed.update(skipped)
        assert self.process
        return self.process

    def ask(self, *request: Any) -> Any:
        """Each request has limits and chance of its own. Raises Stopped past them."""
        for _ in range(MAX_ROUNDS):
            (process := self.running()).begin_test()
            process.ask("seed", process.seed)
            reply = process.ask(*request)
            skipped = {text for kind, text in process.gaps_met() if kind == "skipped"}
            if skipped <= process.plan.needed:
                break
            process.plan.needed.update(skipped)  # an input's code uses a demonstration's variable
            self.close()
        return reply

    def close(self) -> None:
        with contextlib.suppress(GraderFault):
            self.guard.close()
            if self.process:
                self.process.close()
