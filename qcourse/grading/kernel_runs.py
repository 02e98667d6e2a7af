"""Run a notebook with the instructor's test cells in place, in order, as stock nbgrader would.

The child is thrown away afterwards. Since the student's code meets the hidden tests in it, nothing
is kept of its replies but the verdicts.
"""

import contextlib
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from qcourse.errors import Stopped
from qcourse.grading import plans
from qcourse.grading.document import Cell
from qcourse.grading.lender import right_code
from qcourse.grading.model import Master, Verdict
from qcourse.grading.notebook_process import NotebookProcess, Raised, error_kind
from qcourse.grading.placing import marker
from qcourse.lexing import defined_in
from qcourse.runtime.diagnosis import Diagnosis
from qcourse.sandbox.policy import SET_UP, TEST_MARKER, Plan
from qcourse.source import Test

MAX_CUTS = 3  # cells that may break a limit before the rest of the notebook is given up
# In place of the set-up cell. A self-check costs no marks here, and a demonstration is left out.
QUIET_SET_UP = """\
{imports}
self_check = lambda name: __import__("contextlib").suppress(Exception)
ready, show_progress = lambda *names: {is_ready}, lambda: None"""


def _as_it_is_run(cell: str) -> str:
    """Of a test cell only the marker is left, and of the set-up cell what follows the helpers."""
    if cell.startswith(TEST_MARKER):
        return cell.partition("\n")[0]
    return re.sub(rf"(?m)^.* = {SET_UP}\(\)$", "", cell)


class KernelRuns:
    """`cells` have their markers. `verdicts` holds those of each test, run by run."""

    def __init__(self, master: Master, cells: list[Cell], files: dict[str, bytes]) -> None:
        self.master, self.cells = master, cells
        self.plan = replace(plans.as_a_kernel_would(cells, files), runs_everything=True)
        self.tests = {marker(test): test for test in master.tests if test.needs_kernel}
        self.verdicts: dict[str, list[Verdict]] = {test.id: [] for test in self.tests.values()}
        self.stopped: dict[str, Diagnosis] = {}  # by cell or marker, the limit that it broke
        self.errors: dict[str, str] = {}  # by cell, tests apart; only the solution's text is kept
        self.opened: list[tuple[str, dict[str, bool]]] = []  # by the solution: cells, and files

    def run(self, wanted: Collection[Test]) -> None:
        """As a kernel would."""
        self._run(self.plan, wanted, (), self.master.trial.is_ready)

    def forgive(self, wanted: Collection[Test], wrong: Collection[str], is_ready: bool) -> None:
        """Forgiving untidiness, and with the solution for each `wrong` answer once it is tested."""
        self._run(plans.forgiving(self.master, self.cells, self.plan), wanted, wrong, is_ready)

    def _run(
        self, plan: Plan, wanted: Collection[Test], wrong: Collection[str], is_ready: bool
    ) -> None:
        """Whenever the child dies, a new one runs the cells again, without what killed it."""
        cells = list(map(_as_it_is_run, plan.cells))
        if self.master.set_up:
            cells.insert(
                0, QUIET_SET_UP.format(imports=self.master.set_up_imports, is_ready=is_ready)
            )
        while (wanted or plan.is_trusted) and len(
            self.stopped.keys() - self.tests.keys()
        ) <= MAX_CUTS:
            with contextlib.closing(
                NotebookProcess(self.master, replace(plan, cells=[]))
            ) as process:
                list(process.pauses(set()))
                master = self.master
                process.ask("open_test_cells", master.lessons, master.exercises, master.seed)
                if self._follow(process, cells, set(map(marker, wanted)), wrong):
                    return

    def _follow(
        self, process: NotebookProcess, cells: list[str], wanted: set[str], wrong: Collection[str]
    ) -> bool:
        """False if a cell broke a limit."""
        cells, last_place, unlent = list(cells), len(cells), set(wrong)
        for place, cell in enumerate(cells):
            if wanted.isdisjoint(below := cells[place:]) and not (
                self.plan.is_trusted and self.master.files
            ):
                break
            if cell in self.stopped:
                continue
            try:
                still_tested = {self.tests[own].function for own in below if own in self.tests}
                if right := right_code(self.master, sorted(unlent), still_tested):
                    self._ask(process, cell, "lend", right)
                    unlent -= right.keys()
                if cell not in self.tests:
                    if error := self._ask(process, cell, "run_cell", cell):
                        self.errors[cell] = error if self.plan.is_trusted else ""
                elif (verdict := self._test(process, self.tests[cell])) and cell in wanted:
                    self.verdicts[self.tests[cell].id].append(verdict)
                    cells += [cell] * (
                        place < last_place and self._may_pass_later(cell, verdict, below)
                    )
                if self.plan.is_trusted:
                    self.opened.append((cell, self._ask(process, cell, "files_opened")))
            except Stopped as stop:
                self.stopped[cell] = stop.diagnosis
                return False
        return True

    def _may_pass_later(self, cell: str, verdict: Verdict, below: list[str]) -> bool:
        """A function counts as it is at its test or at the end, whichever is better."""
        name = self.tests[cell].function
        definition = self.master.exercises[name]
        is_defined_later = any(name in defined_in(text) for text in below)
        is_one_function = definition.is_code and not definition.is_redefined
        return is_one_function and (is_defined_later or verdict.error == "NameError")

    def _ask(self, process: NotebookProcess, cell: str, *request: Any) -> Any:
        """A cell that uses a function which has broken a limit gets the time of one call."""
        policy = self.master.policy
        runaways = (test.function for own, test in self.tests.items() if own in self.stopped)
        text = self.tests[cell].source if cell in self.tests else cell
        is_doomed = any(f"{function}(" in text for function in runaways)
        process.begin_test()
        return process.ask(
            "in_test_cells",
            policy.call_seconds if is_doomed else 2 * policy.total_seconds,
            *request,
        )

    def _test(self, process: NotebookProcess, test: Test) -> Verdict:
        solution = self.master.solution_cells if test.uses_marks else ()
        try:
            reply = self._ask(process, marker(test), "run_test", test, solution)
        except Raised as error:  # from adding up its Marks
            reply = {"error": error.kind, "detail": error.error["detail"]}
        return Verdict(**reply) if self.plan.is_trusted else self._only_verdict(test, reply)

    def _only_verdict(self, test: Test, reply: Any) -> Verdict:
        """No text or value of the student's making gets through, whatever the child sent."""

        def field(name: str, is_valid: Callable[[Any], bool], default: Any) -> Any:
            return reply[name] if name in reply and is_valid(reply[name]) else default

        def is_line(number: Any) -> bool:
            return type(number) is int and 0 <= number <= test.source.count("\n") + 1

        def is_own_line(text: Any) -> bool:
            return any(text in map(str.strip, cell.split("\n")) for cell in self.plan.cells)

        try:
            solution = self.master.trial.verdicts[test.id]
            parts = zip(solution.parts, field("parts", bool, []), strict=False)
            value = field("value", lambda value: type(value) in (bool, float), None)
            return Verdict(
                error_kind(reply["error"]) if "error" in reply else "",
                field("line", is_line, 0),
                field("own_line", is_own_line, ""),
                reply.get("lacked") is True,
                reply["complained"] is not False if "error" not in reply else False,
                value if type(value) is not float or value == solution.value else round(value, 2),
                tuple(
                    (*right[:2], own[2] is True, own[3] if is_line(own[3]) else 0)
                    for right, own in parts
                ),
            )
        except (TypeError, LookupError, AttributeError, ValueError):
            return Verdict("Exception")
