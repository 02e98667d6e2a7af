"""One mistake costs marks once: a function that calls a wrong one is tried with a right one.

The right one runs in a confined child of its own, under the same limits. The judge only passes
bytes between the two.
"""

import re

from qcourse.errors import Stopped
from qcourse.grading.kernel import Kernel
from qcourse.grading.lexing import blocks
from qcourse.grading.model import Master
from qcourse.sandbox.policy import Plan


def solution_uses(master: Master, helper: str, function: str) -> bool:
    """Whether the right `helper` is built on `function`, which could then just call it back."""
    code = (block for cell in master.solution for block in blocks(cell))
    return any(f"def {helper}(" in block and re.search(rf"\b{function}\(", block) for block in code)


class Lender:
    def __init__(self, master: Master, offered: tuple[str, ...]) -> None:
        self.master, self.offered = master, offered
        self.kernel: Kernel | None = None
        self.asked_for: set[str] = set()

    def lend(self, name: str, request: bytes) -> bytes | None:
        """None if the right function refuses these arguments. Its error could quote it."""
        if name not in self.offered:
            return None
        self.asked_for.add(name)
        kernel = self.kernel if self.kernel and self.kernel.child.is_alive else self._start()
        try:
            return kernel.ask("serve_loan", name, request)
        except Stopped:
            if kernel.child.is_alive:
                return None
            raise

    def _start(self) -> Kernel:
        self.kernel = Kernel(self.master, Plan(self.master.solution, forgiving=True), "solution")
        list(self.kernel.pauses(set()))
        self.kernel.begin_test()
        self.kernel.ask("seed", self.kernel.seed)
        return self.kernel

    def close(self) -> None:
        if self.kernel:
            self.kernel.close()
