"""The self-checks that a student runs. They print, and raise only under nbgrader's Validate."""

import ast
import contextlib
import importlib.util
import linecache
import os
import re
import sys
import textwrap
from collections.abc import Collection, Iterable, Iterator
from types import FrameType
from typing import Any, NamedTuple

from qcourse.runtime.cells import Watcher
from qcourse.runtime.diagnosis import (
    NO_MEMORY,
    NOT_WRITTEN,
    TOO_SLOW,
    Diagnosis,
    Examples,
    diagnose,
    of_a_crash,
    raised,
    traits_of,
    with_repair,
)
from qcourse.runtime.patience import OutOfPatience, patience
from qcourse.runtime.probes import Namespace, call, error_reading, names_in, observe
from qcourse.runtime.repair.search import WORK, Search
from qcourse.runtime.repair.workshop import Workshop, definitions_behind

RUN_ALL = "Choose Run all. A restart forgets everything, so every cell must run again."
NOT_DEFINED = Diagnosis("its cell has not run", why=f"Its cell has not run yet. {RUN_ALL}")
WAITS = "waits for "
COLOURS = {"✓": "\x1b[32m", "✗": "\x1b[31m"}  # which every notebook theme has legible shades of
# An edited version of such code could overwrite the wrong file.
TOUCHES_FILES = re.compile(r"\b(os|shutil|subprocess)\.|\.(write|save|dump|to_csv|unlink|rename)")
SEARCH_SECONDS = 1.3  # on a slow machine, or with slow libraries, this ends it before its count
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


def message(name: str, diagnosis: Diagnosis) -> str:
    """The useful sentence first, then the student's line, then the example."""

    def filled(text: str, indent: str = "  ") -> str:
        return textwrap.fill(text, 88, initial_indent=indent, subsequent_indent="  ")

    why, example = diagnosis.why, diagnosis.example and f"{diagnosis.example}."
    lines = [filled(f"{_sign(diagnosis)} {name}: {why or example}", "")]
    lines += [f"  Your line:  {line}" for line in diagnosis.line.split("\n") if line]
    return "\n".join(lines + [filled(example[:1].upper() + example[1:])] * bool(why and example))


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
        try:
            with patience(), contextlib.redirect_stderr(sys.stdout):
                yield
        except OutOfPatience:
            seen = TOO_SLOW
        except (Exception, SystemExit) as error:
            seen = _of_an_assertion(error, frame)
        if library := self._lacks(name):
            print(f"○ {name}: not checked, because {library} is not installed.")
            return
        diagnosis = self._examine(name, namespace, seen)
        is_unchecked = [*map(type, _block_at(frame))] == [ast.Pass] and not self.checks[
            name
        ].examples
        if diagnosis is None and is_unchecked:
            print(f"○ {name}: it is written. All of its tests are hidden.")
        elif diagnosis is None:
            self._say(f"✓ {name}: all checks pass.")
            for examples in self.checks[name].examples:
                print(*(f"  {line}\n" for line in examples.praise.splitlines()), sep="", end="")
        else:
            if diagnosis.example and _sign(diagnosis) == "✗":
                diagnosis = self._with_line(name, frame, diagnosis)
            if os.environ.get("NBGRADER_VALIDATING"):
                raise CheckFailed(message(name, diagnosis)) from None
            self._say(message(name, diagnosis))
        if self.watcher and name in self.watcher.notes:
            print(f"  {self.watcher.notes[name]}")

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
            else:
                diagnosis = self._examine(name, namespace)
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
            return NOT_WRITTEN if self.checks[name].is_variable else NOT_DEFINED
        blank = self.checks[name].blank and ast.unparse(ast.parse(self.checks[name].blank))
        if self.watcher and blank == self.watcher.remover.latest.get(name):
            return NOT_WRITTEN
        used = _reached(name, namespace)
        state = [namespace.get(own) for own in used]
        before, diagnosis = self.last.get(name, ([], None))
        if [*map(id, before)] != [*map(id, state)]:
            diagnosis = seen if seen is TOO_SLOW else self._try(name, namespace) or seen
            self.last[name] = state, diagnosis
        if diagnosis is None:
            return None
        unknown = re.search(r"NameError: name '(\w+)'", diagnosis.example)
        if unknown and unknown[1] in set(self.given) - set(namespace) and not diagnosis.is_named:
            why = f"The cell that defines `{unknown[1]}` has not run. {RUN_ALL}"
            return Diagnosis(f"{WAITS}the cells above", why=why)
        for helper in (own for own in used[1:] if own in self.checks and own not in callers):
            if found := self._examine(helper, namespace, None, (name, *callers)):
                state_of = "is not written yet" if found is NOT_WRITTEN else "does not pass yet"
                why = f"It uses `{helper}`, which {state_of}. Finish that, then check this again."
                return Diagnosis(WAITS + helper, why=why)
        return diagnosis

    def _try(self, name: str, namespace: Namespace) -> Diagnosis | None:
        answer = namespace[name]
        try:
            with patience():
                for own in self.checks[name].examples:
                    readings = observe(own.probe, answer, own.cases, namespace)
                    if found := diagnose(own, readings, traits_of(answer)):
                        return found
        except OutOfPatience:
            return TOO_SLOW
        except MemoryError:
            return NO_MEMORY
        return None

    def _with_line(self, name: str, frame: FrameType, diagnosis: Diagnosis) -> Diagnosis:
        namespace, examples = frame.f_globals, self.checks[name].examples
        if self.watcher and name in self.watcher.stale:
            return diagnosis
        cases: list[Any] = assertions_in(_block_at(frame))
        probe, expected = call, [dict[str, Any]()] * len(cases)
        if examples and (diagnosis.is_named or not examples[0].is_secret):  # which shows no hint
            probe, cases, expected = (
                examples[0].probe,
                examples[0].cases + cases,
                examples[0].expected + expected,
            )
        elif examples or len(cases) < FEWEST_ASSERTIONS:
            return diagnosis
        code = definitions_behind(name, namespace, self.checks)
        if not code or TOUCHES_FILES.search(code):
            return diagnosis
        workshop = Workshop(name, code, namespace, probe, cases)
        search = Search(workshop, expected, WORK, SEARCH_SECONDS)
        for number in search.repairs():
            return with_repair(diagnosis, *workshop.describe(number))
        return diagnosis._replace(line=diagnosis.line or workshop.certain_line(search.failing))


def _of_an_assertion(error: BaseException, frame: FrameType) -> Diagnosis:
    reading = error_reading(error, frame.f_globals)
    if isinstance(error, AssertionError):
        return Diagnosis("fails an example", f"this does not hold: `{reading['line']}`", str(error))
    return of_a_crash(reading, raised(reading))


def _reached(name: str, namespace: Namespace) -> list[str]:
    """The name, then every global name that its code mentions, directly or through others."""
    names = [name]
    for own in names:
        value = namespace.get(own)
        for member in vars(value).values() if isinstance(value, type) else [value]:
            if getattr(member, "__globals__", None) is namespace:
                names += sorted(names_in(member).difference(names))
    return names
