"""The self-checks that a student runs. They print, and raise only under nbgrader's Validate."""

import contextlib
import importlib.util
import os
import signal
import sys
import textwrap
import threading
from collections.abc import Iterator
from typing import Any

from qcourse.kit.diagnosis import NOT_WRITTEN, Finding, diagnose, raised
from qcourse.kit.probes import error_reading, observe
from qcourse.kit.stubs import StubRemover

TOO_SLOW = Finding("does not finish", "it did not finish", "Look for a loop that never ends.")
NO_MEMORY = Finding(
    "runs out of memory", "it ran out of memory", "Look for a list that only grows."
)


class OutOfPatience(BaseException):
    """Not an Exception, so that `except Exception` in a student's loop lets it through."""


@contextlib.contextmanager
def patience(seconds: float = 15) -> Iterator[None]:
    """Interrupts a loop that never ends, where the system has timers."""
    if not hasattr(signal, "setitimer") or threading.current_thread() != threading.main_thread():
        yield
        return

    def interrupt(*_: Any) -> None:
        raise OutOfPatience

    previous = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds, 0.1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def missing_library(libraries: list[str]) -> str | None:
    return next((name for name in libraries if not importlib.util.find_spec(name)), None)


def names_in(function: Any) -> set[str]:
    """The global names and attributes that a function's code mentions."""
    code = getattr(function, "__code__", function)
    inner = (names_in(part) for part in getattr(code, "co_consts", ()))
    return set(getattr(code, "co_names", ())).union(*inner)


class Checks:
    """Holds each exercise's stored examples: inputs and outputs, never a solution."""

    def __init__(self, exercises: dict[str, dict[str, Any]]) -> None:
        self.exercises = exercises
        self.passed: dict[str, Any] = {}
        self.failed: dict[str, tuple[Any, Finding]] = {}
        shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
        if shell:
            shell.ast_transformers.append(StubRemover(exercises, shell.user_ns))

    @contextlib.contextmanager
    def self_check(self, name: str) -> Iterator[None]:
        """Runs the assertions in the `with` block, then more examples, and names any mistake."""
        namespace = sys._getframe(2).f_globals
        self.exercises.setdefault(name, {"todo": ""})
        self.passed.pop(name, None)
        self.failed.pop(name, None)
        seen = None
        try:
            with patience(), contextlib.redirect_stderr(sys.stdout):
                yield
        except OutOfPatience:
            seen = TOO_SLOW
        except NotImplementedError:
            seen = NOT_WRITTEN
        except (Exception, SystemExit) as error:
            seen = Finding("fails an example", raised(error_reading(error)))
        if library := self._lacks(name):
            print(f"○ {name}: not checked, because {library} is not installed.")
            return
        function = namespace.get(name)
        finding = seen if seen is TOO_SLOW else self._examine(name, function) or seen
        if finding is None:
            print(f"✓ {name}: all checks pass.")
            _explain(self.exercises[name].get("praise", ""))
            return
        self.passed.pop(name, None)
        self.failed[name] = function, finding
        message = f"{'○' if finding is NOT_WRITTEN else '✗'} {name}: {finding.example}."
        print(textwrap.fill(message, 80, subsequent_indent="  "))
        _explain(finding.why)
        if os.environ.get("NBGRADER_VALIDATING"):
            raise AssertionError(f"{message} {finding.why}") from None

    def ready(self, *names: str) -> bool:
        """Whether these functions pass their checks. If not, says what the cell waits for."""
        namespace = sys._getframe(1).f_globals
        waiting: dict[str, list[str]] = {}
        for name in names:
            if library := self._lacks(name):
                print(f"This cell needs {library}, which is not installed.")
                return False
            if self._examine(name, namespace.get(name)):
                waiting.setdefault(self.exercises[name]["todo"], []).append(name)
        if waiting:
            todos = (f"{todo} ({', '.join(found)})" for todo, found in waiting.items())
            print(f"This cell waits for {' and '.join(todos)}.")
        return not waiting

    def show_progress(self) -> None:
        """Prints the state of every TODO."""
        namespace = sys._getframe(1).f_globals
        for name, stored in self.exercises.items():
            if library := self._lacks(name):
                mark, state = "○", f"not checked: {library} is not installed"
            elif finding := self._examine(name, namespace.get(name)):
                mark, state = "○" if finding is NOT_WRITTEN else "✗", finding.mistake
            else:
                mark, state = "✓", "passes"
            print(f"{mark} {stored['todo']:<12}{name:<22}{state}")

    def _lacks(self, name: str) -> str | None:
        return missing_library(self.exercises[name].get("libraries", []))

    def _examine(self, name: str, function: Any) -> Finding | None:
        stored = self.exercises[name]
        if not callable(function):
            return Finding("not defined", "no function has this name", "Run the cell that has it.")
        if self.passed.get(name) is function:
            return None
        tried, finding = self.failed.get(name, (None, None))
        # A mended helper can cure an unchanged function, so examine it again where that is cheap.
        if tried is function and (finding is TOO_SLOW or "cases" not in stored):
            return finding
        if "cases" not in stored:
            return None
        try:
            with patience():
                readings = observe(stored["probe"], function, stored["cases"])
            finding = diagnose(stored, readings, names_in(function))
        except OutOfPatience:
            finding = TOO_SLOW
        except MemoryError:
            finding = NO_MEMORY
        if finding:
            self.failed[name] = function, finding
        else:
            self.passed[name] = function
        return finding


def _explain(text: str) -> None:
    for line in text.splitlines():
        print(textwrap.fill(line, 80, initial_indent="  ", subsequent_indent="  "))
