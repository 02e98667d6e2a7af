"""One mistake costs marks once: a function that calls a wrong one is tried with a right one.

The right one runs in a confined child of its own, under the same limits. The judge only passes
bytes between the two.
"""

import functools
import re

from qcourse.grading.kernel import Raised
from qcourse.grading.model import Master
from qcourse.grading.solution import Solution
from qcourse.lexing import blocks


@functools.lru_cache(maxsize=1024)
def solution_uses(master: Master, helper: str, function: str) -> bool:
    """Whether the right `helper` is built on `function`, which could then just call it back."""
    code = (block for cell in master.solution for block in blocks(cell))
    return any(f"def {helper}(" in block and re.search(rf"\b{function}\(", block) for block in code)


class Lender(Solution):
    def __init__(self, master: Master, offered: tuple[str, ...]) -> None:
        super().__init__(master, "lender")
        self.offered = offered
        self.asked_for: set[str] = set()

    def lend(self, name: str, request: bytes) -> bytes | None:
        """None if the right function refuses these arguments. Its error could quote it."""
        if name not in self.offered:
            return None
        self.asked_for.add(name)
        try:
            return self.running().ask("serve_loan", name, request)
        except Raised:
            return None
