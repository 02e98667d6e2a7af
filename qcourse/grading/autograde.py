"""The automatic marks of one notebook.

A test that only has `Marks` compare the answer with the solution is run by the judge (`tries`). Any
other runs beside the answer (`kernel_runs`), where it means what it means in a kernel, but where
its verdict could be forged. So the judge repeats it if it can, and work that passes only beside the
answer waits for a person.
"""

import functools

from qcourse.grading.document import Cell
from qcourse.grading.explaining import explain_losses
from qcourse.grading.kernel_runs import KernelRuns
from qcourse.grading.lender import right_code
from qcourse.grading.model import WAITS, AutoMark, Master
from qcourse.grading.needs_review import BY_HAND
from qcourse.grading.placing import answer_to, marker, with_markers
from qcourse.grading.tries import Tries
from qcourse.grading.verdicts import mark_of
from qcourse.runtime.diagnosis import NOT_WRITTEN, TOO_SLOW, Diagnosis
from qcourse.source import CLASS, Test

UNCONFIRMED = Diagnosis(
    WAITS,
    "it passes the test in a kernel, but not when only its plain results are checked",
    "It may return an unusual object, rely on the test's variables, or tamper with the test. "
    "Read it, and mark it by hand.",
)
CUT_OFF = Diagnosis(
    WAITS,
    "it may need a cell that was cut off",
    f"Raise c.QCourse.total_seconds and grade again, {BY_HAND}",
)


def _points(mark: AutoMark) -> float:
    return mark.points or 0.0


class NotebookMarks:
    """`marks` are by test, and `code` is by exercise. `files` are the student's own."""

    def __init__(
        self,
        master: Master,
        cells: list[Cell],
        files: dict[str, bytes],
        only: list[Test] | None = None,
        explains: bool = False,
    ) -> None:
        tests = master.tests if only is None else only
        self.in_kernel = [t for t in tests if t.id in master.trial.verdicts]
        self.master, self.files = master, files
        self.cells = with_markers(master, cells) if self.in_kernel else cells
        judged = [t for t in tests if t not in self.in_kernel or t.id in master.trial.guarded]
        self.tries = Tries(master, self.cells, files, judged).run()
        if explains:
            explain_losses(self.tries)
        self.judged, self.code = dict(self.tries.auto_marks), dict(self.tries.code)
        self.marks = self.judged | self._kernel_marks()
        for test in tests:
            self.marks[test.id] = (
                self._confirmed(test) if test in self.in_kernel else self._with_right_helpers(test)
            )
        self.marks = {test.id: self.marks[test.id] for test in tests}

    def short(self) -> list[Test]:
        """The tests that have not given full marks."""
        asked = (test for test in self.master.tests if test.id in self.marks)
        return [
            t
            for t in asked
            if self.marks[t.id].points != t.points and not self.marks[t.id].is_left_out
        ]

    @functools.cached_property
    def _runs(self) -> KernelRuns:
        files = self.files | self.master.some_files(self.master.trial.for_tests)
        return KernelRuns(self.master, self.cells, files)

    def _kernel_marks(self) -> dict[str, AutoMark]:
        if not self.in_kernel:
            return {}
        answers = {test: answer_to(self.master, test, self.cells) for test in self.in_kernel}
        for test, answer in answers.items():
            judged = self.judged.get(test.id)
            if judged and judged.diagnosis and judged.diagnosis.mistake == TOO_SLOW.mistake:
                self._runs.stopped[marker(test)] = judged.diagnosis  # it is waited for only once
            if answer and not (judged and self.master.exercises[test.function].is_code):
                self.code[test.function] = answer
        self._runs.run(self.in_kernel)

        self.marks = self.judged | {test.id: self._best(test) for test in self.in_kernel}
        may_gain = [
            test
            for test in self.short()
            if answers.get(test)
            and (
                test.id not in self.judged
                or _points(self.judged[test.id]) > _points(self.marks[test.id])
                or self._may_need_right_code(test)
            )
        ]
        is_ready = self.master.trial.is_ready or any(
            "ready(" in text for text in self.tries.plan.needed
        )
        wrong = {test.function for test in self.short()}
        for test in may_gain:  # what never ended may have been a wrong helper
            if any(name in answers[test] for name in wrong - {test.function}):
                self._runs.stopped.pop(marker(test), None)
        self._runs.forgive(may_gain, wrong, is_ready)
        return {test.id: self._explained(test, answers[test]) for test in self.in_kernel}

    def _best(self, test: Test) -> AutoMark:
        """Of its runs. Of equal ones, the last has had the most forgiven."""
        marks = [mark_of(self.master, test, verdict) for verdict in self._runs.verdicts[test.id]]
        if not marks:
            return AutoMark(0.0, self._runs.stopped.get(marker(test), CUT_OFF))
        return max(reversed(marks), key=_points)

    def _explained(self, test: Test, answer: str) -> AutoMark:
        """The kernel's mark, with the most that can be said of it."""
        mark, judged = self._best(test), self.judged.get(test.id)
        if mark.points == test.points and not mark.diagnosis:
            return mark
        if not (answer or mark.points or self.tries.has_modules):
            return AutoMark(0.0, NOT_WRITTEN)
        if not judged and (self._runs.errors or mark.points is None):
            judged = self._described.get(test.id)
        if judged and judged.diagnosis and (judged.points is None or mark.points is not None):
            if judged.points in (None, mark.points):
                return judged
            mark.diagnosis = judged.diagnosis
        was_cut = self._runs.stopped.keys() - self._runs.tests.keys()
        is_own_fault = marker(test) in self._runs.stopped or mark.diagnosis == NOT_WRITTEN
        return AutoMark(None, CUT_OFF) if was_cut and not is_own_fault else mark

    @functools.cached_property
    def _described(self) -> dict[str, AutoMark]:
        """A child that never held a test says which answers are not defined, and why."""
        unguarded = [test for test in self.short() if test.id not in self.judged]
        return (
            Tries(self.master, self.cells, self.files, unguarded, runs_everything=True)
            .run()
            .auto_marks
        )

    def _confirmed(self, test: Test) -> AutoMark:
        mark, judged = self.marks[test.id], self.judged.get(test.id)
        if not judged or _points(mark) <= _points(judged):
            return mark
        if _points(mark) <= _points(self._judged_again(test, runs_everything=True)):
            return mark
        return judged if judged.points is None else AutoMark(None, UNCONFIRMED)

    def _may_need_right_code(self, test: Test) -> bool:
        """Classes, and functions of objects, cannot be lent from another process."""
        kinds = (self.master.exercises[other.function].kind for other in self.short())
        return CLASS in kinds or bool(self.tries.borrowed[test.function])

    def _with_right_helpers(self, test: Test) -> AutoMark:
        mark = self.marks[test.id]
        is_wrong = test in self.short() and mark.diagnosis != NOT_WRITTEN
        if not (is_wrong and self._may_need_right_code(test)):
            return mark
        again = self._judged_again(test, runs_everything=False)
        if _points(again) <= _points(mark):
            return mark
        parts = [part | {"note": ""} for part in again.parts]
        return AutoMark(again.points, mark.diagnosis if again.diagnosis else None, parts)

    def _judged_again(self, test: Test, runs_everything: bool) -> AutoMark:
        """This child holds some of the solution, so none of its words may be shown."""
        right = right_code(self.master, [other.function for other in self.short()], {test.function})
        if not (right or runs_everything):
            return self.marks[test.id]
        tries = Tries(
            self.master,
            self.cells,
            self.files,
            [test],
            runs_everything=runs_everything,
            right_code=right,
        )
        return tries.run().auto_marks[test.id]
