"""One mistake costs marks once: an answer that uses a wrong one is tried with a right one.

For a function, the right one can run in a confined child of its own, and the judge only passes
bytes between the two. Otherwise its code enters the student's child, of which only marks are kept.
"""

from collections.abc import Iterable

from qcourse.grading.model import Master
from qcourse.grading.notebook_process import Raised
from qcourse.grading.solution import Solution
from qcourse.marking.in_kernel import code_behind
from qcourse.sandbox.wire import Reply


def right_code(master: Master, wrong: Iterable[str], tested: set[str]) -> dict[str, str]:
    """The solution of each wrong function or class, unless it is built on one that is `tested`.

    The student's could otherwise just call it back.
    """
    lendable = (
        n for n in wrong if master.exercises[n].is_code and not master.exercises[n].is_redefined
    )
    found = {name: code_behind(master.solution_cells, name) for name in lendable}
    return {name: code for name, (code, reads) in found.items() if reads.isdisjoint(tested)}


class Lender(Solution):
    def __init__(self, master: Master, offered: tuple[str, ...]) -> None:
        super().__init__(master, "lender")
        self.offered = offered
        self.asked_for: set[str] = set()

    def lend(self, name: str, request: bytes) -> Reply:
        """Of an error only the kind is passed on, since its text could quote the solution."""
        refusal = f"{name} cannot take these arguments"
        if name not in self.offered:
            return "TypeError", refusal
        self.asked_for.add(name)
        try:
            return self.running().ask("serve_loan", name, request)
        except Raised as error:
            return error.kind, refusal
