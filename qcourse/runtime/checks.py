"""The self-checks that a student runs. They print, and raise only under nbgrader's Validate."""

import contextlib
import importlib.util
import os
import sys
import textwrap
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from qcourse.runtime.diagnosis import (
    NO_MEMORY,
    NOT_WRITTEN,
    TOO_SLOW,
    Diagnosis,
    Examples,
    diagnose,
    raised,
)
from qcourse.runtime.patience import OutOfPatience, patience
from qcourse.runtime.probes import Namespace, error_reading, observe
from qcourse.runtime.stubs import StubRemover

NOT_DEFINED = Diagnosis("not defined", "nothing has this name", "Run the cell that has it.")


class Check(NamedTuple):
    """What a release holds of one exercise."""

    section: str = ""  # such as "TODO 1"
    is_variable: bool = False
    libraries: tuple[str, ...] = ()  # without which it is not checked
    examples: tuple[Examples, ...] = ()
    made_from: str = ""  # a digest of what they were made from


def missing_library(libraries: Iterable[str]) -> str | None:
    return next((name for name in libraries if not importlib.util.find_spec(name)), None)


def names_in(function: Any) -> set[str]:
    """The global names and attributes that a function's code mentions."""
    code = getattr(function, "__code__", function)
    inner = (names_in(part) for part in getattr(code, "co_consts", ()))
    return set(getattr(code, "co_names", ())).union(*inner)


class Checks:
    def __init__(self, checks: dict[str, Check]) -> None:
        self.checks = checks
        self.last: dict[str, tuple[Any, Diagnosis | None]] = {}  # each answer, and how it did
        shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
        if shell:
            shell.ast_transformers.append(StubRemover(checks, shell.user_ns))

    @contextlib.contextmanager
    def self_check(self, name: str) -> Iterator[None]:
        """Runs the assertions in the `with` block, then more examples, and names any mistake."""
        namespace = sys._getframe(2).f_globals
        self.last.pop(name, None)
        seen = None
        try:
            with patience(), contextlib.redirect_stderr(sys.stdout):
                yield
        except OutOfPatience:
            seen = TOO_SLOW
        except NotImplementedError:
            seen = NOT_WRITTEN
        except (Exception, SystemExit) as error:
            seen = Diagnosis("fails an example", raised(error_reading(error, namespace)))
        if library := self._lacks(name):
            print(f"○ {name}: not checked, because {library} is not installed.")
            return
        diagnosis = seen if seen is TOO_SLOW else self._examine(name, namespace) or seen
        self.last[name] = namespace.get(name), diagnosis
        if diagnosis is None:
            print(f"✓ {name}: all checks pass.")
            _explain("\n".join(examples.praise for examples in self.checks[name].examples))
            return
        message = f"{'○' if diagnosis is NOT_WRITTEN else '✗'} {name}: {diagnosis.example}."
        print(textwrap.fill(message, 80, subsequent_indent="  "))
        _explain(diagnosis.why)
        if os.environ.get("NBGRADER_VALIDATING"):
            raise AssertionError(f"{message} {diagnosis.why}") from None

    def ready(self, *names: str) -> bool:
        """Whether these answers pass their checks. If not, says what the cell waits for."""
        namespace = sys._getframe(1).f_globals
        waiting: dict[str, list[str]] = {}
        for name in names:
            if library := self._lacks(name):
                print(f"This cell needs {library}, which is not installed.")
                return False
            if self._examine(name, namespace):
                waiting.setdefault(self.checks[name].section, []).append(name)
        if waiting:
            lists = {section: ", ".join(found) for section, found in waiting.items()}
            parts = (f"{section} ({text})" if section else text for section, text in lists.items())
            print(f"This cell waits for {' and '.join(parts)}.")
        return not waiting

    def show_progress(self) -> None:
        """Prints the state of every exercise."""
        namespace = sys._getframe(1).f_globals
        left = max([11, *(len(check.section) for check in self.checks.values())])
        middle = max([21, *map(len, self.checks)])
        for name, check in self.checks.items():
            if library := self._lacks(name):
                sign, state = "○", f"not checked: {library} is not installed"
            elif diagnosis := self._examine(name, namespace):
                sign, state = "○" if diagnosis is NOT_WRITTEN else "✗", diagnosis.mistake
            else:
                sign, state = "✓", "passes"
            print(f"{sign} {check.section:<{left}} {name:<{middle}} {state}")

    def _lacks(self, name: str) -> str | None:
        return missing_library(self.checks.setdefault(name, Check()).libraries)

    def _examine(self, name: str, namespace: Namespace) -> Diagnosis | None:
        check, answer = self.checks[name], namespace.get(name)
        if name not in namespace:
            return NOT_WRITTEN if check.is_variable else NOT_DEFINED
        tried, diagnosis = self.last.get(name, (self, None))
        # A mended helper can cure an unchanged function, so examine it again where that is cheap.
        if tried is answer and (diagnosis in (None, TOO_SLOW) or not check.examples):
            return diagnosis
        try:
            with patience():
                found = (
                    diagnose(
                        own, observe(own.probe, answer, own.cases, namespace), names_in(answer)
                    )
                    for own in check.examples
                )
                diagnosis = next(filter(None, found), None)
        except OutOfPatience:
            diagnosis = TOO_SLOW
        except MemoryError:
            diagnosis = NO_MEMORY
        self.last[name] = answer, diagnosis
        return diagnosis


def _explain(text: str) -> None:
    for line in filter(None, text.splitlines()):
        print(textwrap.fill(line, 80, initial_indent="  ", subsequent_indent="  "))
