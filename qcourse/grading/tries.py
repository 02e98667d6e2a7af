"""Give each function its best try before the judge.

The notebook is run as a kernel would run it, and each function is tested at its self-check and at
the end. One that falls short gets a forgiving run in a child of its own. If it may depend on a
statement that was skipped, all this is done again with that statement. No try can lower a mark.
"""

import ast
import contextlib
import functools
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from qcourse.errors import Stopped
from qcourse.grading import plans
from qcourse.grading.document import Cell
from qcourse.grading.judge import exercises_in, judge
from qcourse.grading.lender import Lender, right_code
from qcourse.grading.model import AutoMark, Master
from qcourse.grading.needs_review import doubt
from qcourse.grading.notebook_process import Description, Exchange, NotebookProcess
from qcourse.grading.placing import is_given, marker
from qcourse.grading.solution import Solution
from qcourse.marking.marks import Marks
from qcourse.runtime.diagnosis import NOT_WRITTEN, TOO_SLOW, Diagnosis
from qcourse.sandbox.policy import Plan
from qcourse.source import FUNCTION, Test, is_self_check

MAX_ROUNDS = 4
MAX_CHECKS = 3  # self-checks of one function in a run
MAX_CUTS = 30  # statements of a notebook that may be cut off
MAX_LONG_CUTS = 3  # of those, after their full time


def _state(test: Test, about: Iterable[Description]) -> tuple[str, ...]:
    return (test.id, *(described.fingerprint for described in about))


class Tries:
    """`auto_marks` are by test, and `code` is by function.

    `files` are the student's own. Any further options are those of a Plan.
    """

    def __init__(
        self,
        master: Master,
        cells: list[Cell],
        files: dict[str, bytes],
        only: list[Test] | None = None,
        **options: Any,
    ) -> None:
        self.master, self.cells = master, cells
        self.asked = master.tests if only is None else only
        plan = plans.as_a_kernel_would(cells, files | master.some_files(master.trial.for_answers))
        self.plan = replace(plan, needed=set(master.trial.needed), **options)
        self.has_modules = any(name.endswith(".py") for name in files)
        self.reference = Solution(master, "reference")
        self.made: dict[str, list[Marks]] = {}  # by test, in its best try
        self.auto_marks: dict[str, AutoMark] = {}
        self.code: dict[str, str] = {}
        self.gaps: dict[str, set[tuple[str, str]]] = defaultdict(set)  # by test
        self.too_slow: set[str] = set()  # statements that were cut off though they were needed
        self.tested: dict[tuple[str, ...], Exchange] = {}  # by test and fingerprints
        self.runaways: set[tuple[str, ...]] = set()  # an endless loop is waited for only once
        self.borrowed: dict[str, set[str]] = defaultdict(set)
        self.tests = []
        for test in self.asked:
            if library := master.left_out.get(test.function):
                lack = Diagnosis("not graded", f"{library} is not installed on the grader")
                self.auto_marks[test.id] = AutoMark(None, lack)
            else:
                self.tests.append(test)

    def run(self, forgives: bool = True) -> "Tries":
        with contextlib.closing(self.reference):
            return self._best_tries(forgives)

    def _best_tries(self, forgives: bool) -> "Tries":
        for _ in range(MAX_ROUNDS):
            self.gaps.clear()
            self.tested.clear()
            self._run(self.plan, self.short())
            for test in self.short():
                if forgives and self._may_be_written(test):
                    self._forgive(test)
            gaps = {gap for test in self.short() for gap in self.gaps[test.id]}
            needed = {text for kind, text in gaps if kind == "skipped"} - self.too_slow
            if needed <= self.plan.needed or len(self.too_slow) >= MAX_LONG_CUTS:
                break
            self.plan.needed.update(needed)
        for test in self.short():
            if diagnosis := doubt(self.gaps[test.id]):
                self.auto_marks[test.id] = AutoMark(None, diagnosis)
        self.auto_marks = {test.id: self.auto_marks[test.id] for test in self.asked}
        return self

    def fails_self_check(self, test: Test) -> bool:
        """Whether a test that lost marks also fails on the examples that the student can see."""
        auto, made = self.auto_marks.get(test.id), self.made.get(test.id)
        if not auto or auto.points is None or not auto.diagnosis:
            return False
        if made:
            return any(marks.fails_self_check or marks.answer.stopped for marks in made)
        checks = filter(is_self_check, ast.parse(test.source).body)
        visible = "\n".join(map(ast.unparse, checks))
        master = replace(
            self.master, tests=[replace(test, source=f"{visible}\npass", needs_kernel=False)]
        )
        return bool(Tries(master, self.cells, self.plan.files).run().auto_marks[test.id].diagnosis)

    def short(self) -> list[Test]:
        """The tests that have not given full marks."""
        earned = {name: auto.points for name, auto in self.auto_marks.items()}
        return [test for test in self.tests if earned.get(test.id) != test.points]

    def _may_be_written(self, test: Test) -> bool:
        """Whether a forgiving run may find more. A test that only a kernel can run has no words."""
        auto = self.auto_marks.get(test.id)
        if not auto or auto.diagnosis != NOT_WRITTEN:
            return not auto or bool(auto.diagnosis)
        clues = test.function, "import *"
        return self.has_modules or any(clue in self._own_text for clue in clues)

    @functools.cached_property
    def _own_text(self) -> str:
        own = (plans.without_helpers(c.source) for c in self.cells if not is_given(self.master, c))
        return "\n".join(own)

    @functools.cached_property
    def forgiving_plan(self) -> Plan:
        return plans.forgiving(self.master, self.cells, self.plan)

    def lendable(self, test: Test) -> tuple[str, ...]:
        wrong = dict.fromkeys(other.function for other in self.short())
        return tuple(
            helper
            for helper in right_code(self.master, wrong, {test.function})
            if self.master.exercises[helper].kind == FUNCTION
            and test.function not in self.borrowed[helper]
        )

    def _forgive(self, test: Test) -> None:
        function = test.function
        with contextlib.closing(Lender(self.master, self.lendable(test))) as lender:
            self._run(self.forgiving_plan, [test], lender)
        self.borrowed[function] |= lender.asked_for
        if lender.asked_for and test in self.short():  # it may rely on a quirk of its own helper
            with_right_helper = self.auto_marks[test.id], self.code.get(function, "")
            self._run(self.forgiving_plan, [test])
            if self.auto_marks[test.id].points == with_right_helper[0].points:
                self.auto_marks[test.id], self.code[function] = with_right_helper

    def _run(self, plan: Plan, tests: list[Test], lender: Lender | None = None) -> None:
        """Whenever the child dies, a new one runs the cells again, without what killed it."""
        done: set[tuple[str, int]] = set()
        while any((test.id, 0) not in done for test in tests if test in self.short()):
            with contextlib.closing(NotebookProcess(self.master, plan, lender=lender)) as process:
                try:
                    self._follow(process, tests, done)
                except Stopped as stop:
                    if not self._cut(process.child.running):
                        self._give_up(tests, stop.diagnosis)
                        return

    def _follow(
        self, process: NotebookProcess, tests: list[Test], done: set[tuple[str, int]]
    ) -> None:
        """`done` holds each test's moments: the number of a self-check, or 0 for the end."""

        def test_once(test: Test, moment: int) -> None:
            if process.child.is_alive and (test.id, moment) not in done and test in self.short():
                done.add((test.id, moment))
                self._test(process, test, is_last=process.plan.forgiving and not moment)

        checks: Counter[str] = Counter()
        signs = {test: marker(test) if test.needs_kernel else test.function for test in tests}
        for checked in process.pauses(set(signs.values())):
            for test in (test for test in tests if signs[test] in checked):
                checks[test.id] += 1
                test_once(test, min(checks[test.id], MAX_CHECKS))
            if not any(test in tests for test in self.short()):
                return
        for test in tests:
            test_once(test, 0)

    def _cut(self, statement: str) -> bool:
        """Leaves a statement out from now on. False if that cannot help."""
        plan = self.plan
        if statement in plan.needed:
            plan.needed.remove(statement)
            self.too_slow.add(statement)
        elif not statement or statement in plan.slow or len(plan.slow) >= MAX_CUTS:
            return False
        plan.slow.add(statement)
        return len(self.too_slow) <= MAX_LONG_CUTS

    def _give_up(self, tests: list[Test], diagnosis: Diagnosis) -> None:
        for test in tests:
            self.auto_marks.setdefault(test.id, AutoMark(0.0, diagnosis))
            self.gaps[test.id].add(("skipped", min(self.plan.slow, default="the notebook")))

    def _test(self, process: NotebookProcess, test: Test, is_last: bool) -> None:
        """A function that looks unchanged is not tested again. In the end it must also act so."""
        process.begin_test()
        try:
            about = {name: process.describe(name) for name in exercises_in(self.master, test)}
        except Stopped as stop:
            self.auto_marks.setdefault(test.id, AutoMark(0.0, stop.diagnosis))
            return
        self.gaps[test.id].update(*(described.gaps for described in about.values()))
        state = _state(test, about.values())
        if state in self.runaways:
            return
        if state in self.tested and (not is_last or process.repeats(self.tested[state])):
            return
        auto, made = judge(self.reference, test, process, about)
        self.tested[state] = process.last
        if not process.child.is_alive:
            is_endless = auto.diagnosis and auto.diagnosis.mistake == TOO_SLOW.mistake
            self.runaways.update([state] if is_endless or process.plan.forgiving else [])
        elif auto.points != test.points:
            with contextlib.suppress(Stopped):
                self.gaps[test.id] |= process.gaps_met()
                # What our own calls did to it is no reason to try again.
                self.tested[_state(test, map(process.describe, about))] = self.tested[state]
        best = self.auto_marks.get(test.id)
        if not best or (auto.points or 0) >= (best.points or 0):
            self.auto_marks[test.id], self.code[test.function] = auto, about[test.function].code
            self.made[test.id] = made
