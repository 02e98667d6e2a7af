"""The self-checks that a student runs. They print, and raise only under nbgrader's Validate."""

import ast
import contextlib
import functools
import importlib.util
import linecache
import os
import re
import sys
import textwrap
from collections.abc import Collection, Iterable, Iterator, Sequence
from types import FrameType
from typing import Any, NamedTuple

from qcourse.runtime.cells import Watcher
from qcourse.runtime.definitions import definitions_behind, names_reached
from qcourse.runtime.diagnosis import (
    FAILED_ASSERTION,
    NO_MEMORY,
    NOT_WRITTEN,
    TOO_SLOW,
    Diagnosis,
    Examples,
    of_a_crash,
    of_a_failure,
    raised,
)
from qcourse.runtime.explain import Answer, explain
from qcourse.runtime.probes import CappedText, Namespace, call, error_reading, observe
from qcourse.runtime.readings import Reading
from qcourse.runtime.repair.runner import run_all
from qcourse.runtime.timeout import OutOfTime, loop_watchdog

RUN_ALL = "Choose Run all. A restart forgets everything, so every cell must run again."
WAITS = "waits for "
NOT_RUN = f"{WAITS}the cells above"
COLOURS = {"✓": "\x1b[32m", "✗": "\x1b[31m"}  # which every notebook theme has legible shades of
WIDTH = 56  # of a message, which then fits a narrow window
# JupyterLab would break a line that is still too long in the middle of a word.
BREAK_BETWEEN_WORDS = "<style>.jp-OutputArea-output pre {word-break: break-word !important}</style>"
SEARCH_SECONDS = 1.3  # on a slow machine, or with slow libraries, this ends it before its count
MOST_PRINTED, MOST_LINES_PRINTED = 5000, 20  # of the student's own output in a self-check
WHOLE_WORDS: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}
NO_EXAMPLES = Examples(call, [], [], [], [], "", "", False)
FEWEST_ASSERTIONS = 2  # with fewer, too many edits would pass


class Check(NamedTuple):
    """What a release holds of one exercise."""

    section: str = ""  # such as "TODO 1"
    is_variable: bool = False
    libraries: tuple[str, ...] = ()  # without which it is not checked
    examples: tuple[Examples, ...] = ()
    made_from: str = ""  # a digest of what they were made from
    blank: str = ""  # the definition as it was handed out, if no example would tell it


class CheckFailed(AssertionError):
    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback."""
        return str(self).split("\n")


def missing_library(libraries: Iterable[str]) -> str | None:
    return next((name for name in libraries if not importlib.util.find_spec(name)), None)


def assertions_in(block: list[ast.stmt]) -> list[str]:
    """Each statement that asserts, as code with the steps before it."""
    steps, found = list[str](), []
    for node in block:
        asserts = any(isinstance(part, ast.Assert) for part in ast.walk(node))
        found += ["\n".join([*steps, ast.unparse(node), "None"])] * asserts
        steps += [ast.unparse(node)] * (not isinstance(node, ast.Assert))
    return found


def _block_at(frame: FrameType) -> list[ast.stmt]:
    with contextlib.suppress(SyntaxError):
        for node in ast.walk(ast.parse("".join(linecache.getlines(frame.f_code.co_filename)))):
            if isinstance(node, ast.With) and node.lineno == frame.f_lineno:
                return node.body
    return []


def _sign(diagnosis: Diagnosis | None) -> str:
    if diagnosis is None:
        return "✓"
    return "○" if diagnosis is NOT_WRITTEN or diagnosis.mistake.startswith(WAITS) else "✗"


def _not_run(name: str) -> Diagnosis:
    return Diagnosis(NOT_RUN, why=f"The cell that defines `{name}` has not run. {RUN_ALL}")


def _filled(text: str, indent: str = "  ") -> str:
    return textwrap.fill(text, WIDTH, initial_indent=indent, subsequent_indent="  ", **WHOLE_WORDS)


def message(name: str, diagnosis: Diagnosis) -> str:
    """The useful sentence first, then the student's line, the example, and what happened in it."""
    why, example = diagnosis.why, diagnosis.example and f"{diagnosis.example}."
    blocks = [
        _filled(f"{_sign(diagnosis)} {name}: {why or example}", ""),
        _block("Your line:", diagnosis.marked or diagnosis.line),
        _filled(example[:1].upper() + example[1:]) if why else "",
        _block("What your code did:", diagnosis.trace),
    ]
    return "\n".join(filter(None, blocks))


def _block(heading: str, code: str) -> str:
    return code and f"  {heading}\n{textwrap.indent(code, '    ')}"


def explain_here(
    seen: Diagnosis,
    name: str,
    namespace: Namespace,
    exercises: Collection[str],
    examples: Examples,
    assertions: Sequence[str] = (),
    seconds: float = 0,
) -> Diagnosis:
    """Explains an answer that lives in this process. The search for a repair takes `seconds`."""
    run = functools.partial(run_all, namespace, name, examples.probe)
    answer = Answer(name, definitions_behind(name, namespace, exercises), run)
    further = [(assertion, Reading()) for assertion in assertions]
    return explain(seen, answer, examples, further, seconds)


class Checks:
    """`given` are the names that the given cells define."""

    def __init__(self, checks: dict[str, Check], given: Collection[str] = ()) -> None:
        self.checks, self.given = checks, given
        self.last: dict[str, tuple[list[Any], Diagnosis | None]] = {}  # what was checked, and how
        shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
        self.watcher = Watcher(checks, shell) if shell else None

    @contextlib.contextmanager
    def self_check(self, name: str) -> Iterator[None]:
        """Runs the assertions in the `with` block, then more examples, and names any mistake."""
        frame = sys._getframe(2)
        namespace, seen = frame.f_globals, None
        self.last.pop(name, None)
        printed = CappedText(MOST_PRINTED)
        try:
            with (
                contextlib.redirect_stdout(printed),
                contextlib.redirect_stderr(printed),
                loop_watchdog(namespace),
            ):
                yield
        except OutOfTime:
            seen = TOO_SLOW
        except (Exception, SystemExit) as error:
            seen = _of_an_assertion(error, frame)
        finally:
            print(printed.first_lines(MOST_LINES_PRINTED), end="")
        if library := self._lacks(name):
            print(f"○ {name}: not checked, because {library} is not installed.")
            return
        diagnosis, block = self._examine(name, namespace, seen), _block_at(frame)
        is_unchecked = [*map(type, block)] == [ast.Pass] and not self.checks[name].examples
        if diagnosis is None and is_unchecked:
            print(f"○ {name}: it is written. All of its tests are hidden.")
        elif diagnosis is None:
            self._say(f"✓ {name}: all checks pass.")
            for examples in self.checks[name].examples:
                print("".join(f"{_filled(s)}\n" for s in examples.praise.splitlines()), end="")
        else:
            diagnosis = self._explained(name, namespace, diagnosis, assertions_in(block))
            if os.environ.get("NBGRADER_VALIDATING"):
                raise CheckFailed(message(name, diagnosis)) from None
            self._say(message(name, diagnosis))
            if self.watcher and _sign(diagnosis) == "✗":
                sys.modules["IPython.display"].display({"text/html": BREAK_BETWEEN_WORDS}, raw=True)
        if self.watcher and name in self.watcher.notes:
            print(_filled(self.watcher.notes[name]))

    def ready(self, *names: str) -> bool:
        """Whether these answers pass their checks. If not, says what the cell waits for."""
        namespace = sys._getframe(1).f_globals
        waiting: dict[str, list[str]] = {}
        for name in names:
            if library := self._lacks(name):
                print(f"This cell needs {library}, which is not installed.")
                return False
            diagnosis = self._examine(name, namespace)
            if diagnosis and diagnosis.mistake == NOT_RUN:
                print(textwrap.fill(diagnosis.why, WIDTH))
                return False
            if diagnosis:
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
            else:
                diagnosis = self._examine(name, namespace)
                diagnosis = diagnosis and self._explained(name, namespace, diagnosis)
                sign, state = _sign(diagnosis), diagnosis.mistake if diagnosis else "passes"
            self._say(f"{sign} {check.section:<{left}} {name:<{middle}} {state}", r".*")

    def _say(self, text: str, coloured: str = r". \w+:( all checks pass\.)?") -> None:
        if self.watcher and text[0] in COLOURS:
            text = re.sub(coloured, f"{COLOURS[text[0]]}\\g<0>\x1b[0m", text, count=1)
        print(text)

    def _lacks(self, name: str) -> str | None:
        return missing_library(self.checks.setdefault(name, Check()).libraries)

    def _examine(
        self, name: str, namespace: Namespace, seen: Diagnosis | None = None, callers: Any = ()
    ) -> Diagnosis | None:
        """`seen` is how the visible assertions failed."""
        if self.watcher and name in self.watcher.stale:
            return self.watcher.stale[name]
        if name not in namespace:
            return NOT_WRITTEN if self.checks[name].is_variable else _not_run(name)
        blank = self.checks[name].blank and ast.unparse(ast.parse(self.checks[name].blank))
        if self.watcher and blank == self.watcher.remover.latest.get(name):
            return NOT_WRITTEN
        used = names_reached(name, namespace)
        state = [namespace.get(own) for own in used]
        before, diagnosis = self.last.get(name, ([], None))
        if [*map(id, before)] != [*map(id, state)]:
            diagnosis = seen if seen is TOO_SLOW else self._try(name, namespace) or seen
            self.last[name] = state, diagnosis
        if diagnosis is None:
            return None
        unknown = re.search(r"NameError: name '(\w+)'", diagnosis.example)
        if unknown and unknown[1] in set(self.given) - set(namespace):
            return _not_run(unknown[1])
        for helper in (own for own in used[1:] if own in self.checks and own not in callers):
            if found := self._examine(helper, namespace, None, (name, *callers)):
                state_of = "is not written yet" if found is NOT_WRITTEN else "does not pass yet"
                why = f"It uses `{helper}`, which {state_of}. Finish that, then check this again."
                return found if found.mistake == NOT_RUN else Diagnosis(WAITS + helper, why=why)
        return diagnosis

    def _try(self, name: str, namespace: Namespace) -> Diagnosis | None:
        """How the answer fails its first failing example."""
        try:
            with loop_watchdog(namespace):
                for own in self.checks[name].examples:
                    readings = observe(own.probe, namespace[name], own.cases, namespace)
                    for found in filter(None, map(of_a_failure, own.cases, readings, own.expected)):
                        return found
        except OutOfTime:
            return TOO_SLOW
        except MemoryError:
            return NO_MEMORY
        return None

    def _explained(
        self, name: str, namespace: Namespace, seen: Diagnosis, assertions: list[str] | None = None
    ) -> Diagnosis:
        """Only a self-check passes its `assertions`, and only then is a repair searched for."""
        if _sign(seen) != "✗" or (self.watcher and name in self.watcher.stale):
            return seen
        every = self.checks[name].examples
        may_search = assertions is not None and (every or len(assertions) >= FEWEST_ASSERTIONS)
        seconds = SEARCH_SECONDS if may_search else 0
        found = (
            explain_here(seen, name, namespace, self.checks, examples, assertions or (), seconds)
            for examples in every or [NO_EXAMPLES]
        )
        return next((diagnosis for diagnosis in found if diagnosis is not seen), seen)


def _of_an_assertion(error: BaseException, frame: FrameType) -> Diagnosis:
    reading = error_reading(error, frame.f_globals)
    if isinstance(error, AssertionError):
        return Diagnosis(FAILED_ASSERTION, f"this does not hold: `{reading['line']}`", str(error))
    return of_a_crash(reading, raised(reading))
