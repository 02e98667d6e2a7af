"""The instructor's solution, running in a confined child of its own. It is the only reference."""

import contextlib
import functools
from typing import Any

from qcourse.errors import GraderFault, Stopped
from qcourse.grading import plans
from qcourse.grading.kernel import Kernel
from qcourse.grading.model import Master
from qcourse.sandbox.policy import Plan

MAX_ROUNDS = 6


def _started(master: Master, plan: Plan, room: str) -> Kernel:
    kernel = Kernel(master, plan, room)
    try:
        list(kernel.pauses(set()))
        kernel.begin_test()
    except Stopped as stop:
        line = kernel.child.running.removeprefix("# the cell\n").split("\n")[0]
        kernel.close()
        raise GraderFault(f"the solution stopped at `{line}`: {stop}") from None
    return kernel


@functools.lru_cache(maxsize=16)
def _needed(master: Master) -> set[str]:
    """The demonstrations that the solution turns out to depend on."""
    return set()


class Solution:
    """Its child starts when it is first asked, and again after it has died."""

    def __init__(self, master: Master, room: str, last_cell: str = "") -> None:
        self.master, self.room, self.last_cell = master, room, last_cell
        self.kernel: Kernel | None = None

    def running(self) -> Kernel:
        for _ in range(0 if self.kernel and self.kernel.child.is_alive else MAX_ROUNDS):
            self.close()
            plan = plans.of_solution(self.master, _needed(self.master))
            plan.cells.append(self.last_cell)
            self.kernel = _started(self.master, plan, self.room)
            about = map(self.kernel.describe, self.master.exercises)
            skipped = {text for one in about for kind, text in one.gaps if kind == "skipped"}
            if skipped <= plan.needed:
                break
            plan.needed.update(skipped)
        assert self.kernel
        return self.kernel

    def ask(self, *request: Any) -> Any:
        """Each request has limits and chance of its own. Raises Stopped past them."""
        for _ in range(MAX_ROUNDS):
            (kernel := self.running()).begin_test()
            kernel.ask("seed", kernel.seed)
            reply = kernel.ask(*request)
            skipped = {text for kind, text in kernel.gaps_met() if kind == "skipped"}
            if skipped <= kernel.plan.needed:
                break
            kernel.plan.needed.update(skipped)  # an input's code uses a demonstration's variable
            self.close()
        return reply

    def close(self) -> None:
        if self.kernel:
            with contextlib.suppress(GraderFault):
                self.kernel.close()
