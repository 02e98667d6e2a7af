"""In a child that is thrown away afterwards: run cells and test cells as a kernel would.

The student's code meets the hidden tests here. `grading.kernel_runs` therefore keeps nothing of a
student's replies but the verdicts.
"""

import builtins
import contextlib
import io
import linecache
import numbers
import os
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from qcourse.marking.bench import CURRENT
from qcourse.marking.in_kernel import KernelBench
from qcourse.marking.marks import cell_value
from qcourse.sandbox.lessons import PACKAGE, Lessons, importer
from qcourse.sandbox.notebook import Notebook
from qcourse.sandbox.shell import close_figures
from qcourse.sandbox.wants import want_of
from qcourse.source import Definition, Test

Place = tuple[FrameType, int]  # a frame, and the number of its line


def builtin_kind(error: BaseException) -> str:
    """The name of the closest built-in exception."""
    return next(k.__name__ for k in type(error).__mro__ if getattr(builtins, k.__name__, None) is k)


def score_of(value: Any) -> float | bool | None:
    """What a test cell's last value can mean: points, or whether a comparison holds."""
    if isinstance(value, bool | np.bool_ | np.ndarray) and np.asarray(value).dtype == bool:
        return bool(np.all(value))
    return float(value) if isinstance(value, numbers.Real) else None


class TestCells(io.TextIOBase):
    """It is also the tests' standard error, since nbgrader fails a test that writes there."""

    def __init__(
        self, notebook: Notebook, lessons: Lessons, definitions: dict[str, Definition], seed: int
    ) -> None:
        self.notebook, self.shell, self.definitions = notebook, notebook.shell, definitions
        self.seed, self.complained = seed, False
        self.test_files: set[str] = set()  # the names that IPython gave to the test cells
        self.opened: dict[str, bool] = {}  # by file, whether it was emptied before it was read
        importer(Lessons(PACKAGE, lessons.modules))
        if not notebook.plan.forgiving:
            self.shell.ast_transformers.clear()
        if notebook.plan.is_trusted:
            self.home = Path.cwd()
            sys.addaudithook(self._note_opening)

    def run_cell(self, cell: str) -> str:
        """Returns the error that it raised, if any."""
        if self.notebook.plan.forgiving:
            list(self.notebook.cell(cell))
            return ""
        error = self._run(cell)[1]
        return "" if error is None else f"{type(error).__name__}: {str(error)[:200]}"

    def lend(self, right_code: dict[str, str]) -> None:
        self.notebook.replace_with(right_code)

    def files_opened(self) -> dict[str, bool]:
        """Since the last time that this was asked."""
        opened, self.opened = self.opened, {}
        return opened

    def run_test(self, test: Test, solution: tuple[str, ...]) -> dict[str, Any]:
        """The fields of a Verdict. `solution` is needed only by a test that uses `Marks`."""
        self.notebook.retry_early_statements()
        bench = KernelBench(self.shell.user_ns, self.definitions, test, solution, self.seed)
        self.complained, _ = False, CURRENT.set(bench)
        with contextlib.redirect_stderr(self):
            value, error = self._run(test.source)
        verdict: dict[str, Any] = {"complained": self.complained}
        if error is None:
            verdict["value"] = score_of(cell_value(bench, test.function, value))
        else:
            in_test, in_answer = self._split(traceback.walk_tb(error.__traceback__))
            own_lines = [linecache.getline(frame.f_code.co_filename, n) for frame, n in in_answer]
            is_missing_output = isinstance(error, FileNotFoundError) and not in_answer
            verdict |= {
                "error": builtin_kind(error),
                "detail": str(error)[:300],
                "line": in_test[-1][1] if in_test else 0,
                "own_line": "".join(own_lines[-1:]).strip(),
                "lacked": bool(want_of(error)) and not is_missing_output,
            }
        parts = [part for marks in bench.made for part in marks.parts]
        return verdict | {"parts": [(p.label, p.weight, p.passed, p.line) for p in parts]}

    def write(self, text: str) -> int:
        """Only the test's own complaints count. A warning, or the student's output, is harmless."""
        stack = list(traceback.walk_stack(sys._getframe()))[::-1]
        modules = {str(frame.f_globals.get("__name__")) for frame, _ in stack}
        if not (self._split(stack)[1] or modules & {"warnings", "_py_warnings"}):
            self.complained = self.complained or bool(text.strip())
        return len(text)

    def _run(self, cell: str) -> tuple[Any, BaseException | None]:
        result = self.shell.run_cell(cell, store_history=True)
        close_figures()
        if isinstance(result.error_in_exec, MemoryError):
            raise MemoryError
        return result.result, result.error_before_exec or result.error_in_exec

    def _split(self, stack: Iterable[Place]) -> tuple[list[Place], list[Place]]:
        """The places in the running test cell, and those in the notebook's other code."""
        places = [place for place in stack if place[0].f_globals is self.shell.user_ns]
        files = [frame.f_code.co_filename for frame, _ in places]
        self.test_files.update(files[:1])
        return (
            [place for place, file in zip(places, files, strict=True) if file == files[0]],
            [
                place
                for place, file in zip(places, files, strict=True)
                if file not in self.test_files
            ],
        )

    def _note_opening(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            file = os.path.relpath(os.fsdecode(arguments[0]), self.home)
            self.opened.setdefault(file, bool(arguments[2] & os.O_TRUNC))
