"""Run a notebook's cells in IPython, a statement at a time, and remember what was left out.

A demonstration, or a statement that proved slow, is skipped until the judge says that a failing
function needs it. For that, each global name carries the gaps that it may depend on.
"""

import __future__

import ast
import builtins
import contextlib
import functools
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from qcourse import names
from qcourse.lexing import blocks, defined_in, squeezed
from qcourse.runtime.probes import error_reading
from qcourse.runtime.readings import Reading
from qcourse.runtime.stubs import StubRemover, is_blank
from qcourse.sandbox.lessons import importer
from qcourse.sandbox.policy import SET_UP, TEST_MARKER, Handout, Plan
from qcourse.sandbox.reach import Reach
from qcourse.sandbox.shell import Shell, close_figures
from qcourse.sandbox.wants import want_of

SELF_CHECK = re.compile(r"""self_check\(\s*["'](\w+)""")
WRAPPERS = "time", "capture", "prun"  # magics that run their code just as a cell would
UNPARSABLE = SyntaxError, ValueError, RecursionError
IMMUTABLE = int, float, str, tuple
MAX_GAPS = 50  # that one statement hands on

Gap = tuple[str, str]  # ("skipped", a statement), ("wants", a thing) or ("syntax", some code)


class Statement(NamedTuple):
    text: str
    node: ast.stmt
    sets: set[str]
    uses: set[str]


class Given(NamedTuple):
    code: CodeType | None  # None for a demonstration
    tests: str


@functools.lru_cache(maxsize=256)
def statements(shell: Shell, cell: str) -> list[Statement]:
    code = shell.transform_cell(cell)
    lines, found = code.encode().split(b"\n"), []
    for node in ast.parse(code).body:
        first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
        own = lines[first - 1 : node.end_lineno]
        if own[-1][node.end_col_offset :].lstrip().startswith(b";"):
            own[-1] = own[-1][: node.end_col_offset]
        text = b"\n".join(own)[node.col_offset :].decode()
        found.append(Statement(text, node, *names.sets_and_uses(node)))
    return found


def read_handout(shell: Shell, handout: Handout) -> dict[str, Given]:
    """Each given statement. One that calls anything is a demonstration, unless it defines."""
    given = {}
    for cell, tests in (*handout.earlier, *handout.cells):
        with contextlib.suppress(*UNPARSABLE):
            for text, node, _, _ in statements(shell, cell):
                kinds = {type(part) for part in names.running_now(node)}
                imports = ast.alias in kinds and not SELF_CHECK.search(text)
                defines = isinstance(node, names.DEFINITIONS) or imports
                code = None
                if defines or not (tests or {ast.Call, ast.Await} & kinds):
                    code = compile(text, shell.compile.cache(text), "exec")
                given[squeezed(text)] = Given(code, "" if defines else tests)
    return given


class Notebook:
    """`starting(text)` is called before any code runs that may not end."""

    def __init__(self, shell: Shell, handout: Handout) -> None:
        self.shell, self.namespace, self.exercises = shell, shell.user_ns, handout.exercises
        self.helpers = handout.helpers
        self.given = read_handout(shell, handout)
        self.given_cells = dict([*handout.earlier, *handout.cells])
        self.gaps: dict[Any, set[Gap]] = {}
        self.sources: dict[str, Statement] = {}  # what last set each name
        self.errors: dict[str, Reading] = {}  # why a name was not set
        self.blanks: dict[str, Any] = {}  # functions with nothing but a stub in them
        self.pinned: dict[str, Any] = {}  # names that no statement may rebind
        self.mentioned = set(handout.exercises)
        self.too_early: list[Statement] = []
        self.stubs = StubRemover(handout.exercises, self.namespace)
        shell.ast_transformers.append(self.stubs)

    def run(self, plan: Plan, starting: Callable[[str], object]) -> Iterator[list[str]]:
        """Pauses after each self-check, with the functions that it checks, and at each marker."""
        self.plan, self.starting = plan, starting
        self.namespace[SET_UP] = self._set_up
        if plan.forgiving:
            self.shell.compile.flags |= __future__.annotations.compiler_flag
        self.replace_with(plan.right_code)
        for cell in plan.cells:
            yield from self.cell(cell)
        self.retry_early_statements()

    def cell(self, cell: str) -> Iterator[list[str]]:
        marker, _, visible = (
            cell.partition("\n") if cell.startswith(TEST_MARKER) else ("", "", cell)
        )
        yield from self._cell(visible)
        yield from [[marker]] if marker else []
        close_figures()

    def replace_with(self, right_code: dict[str, str]) -> None:
        """From now on, each of these names means what its code defines, in globals of its own."""
        for name, code in right_code.items():
            scope = {"__name__": "__main__", "__builtins__": importer(self.helpers).builtins}
            with contextlib.suppress(Exception):  # the student's own then stays
                exec(code, scope)
                self.namespace[name] = self.pinned[name] = scope[name]

    def retry_early_statements(self) -> None:
        """A cell may stand above one that it needs."""
        for _ in range(3 if self.plan.forgiving else 0):
            again, self.too_early = self.too_early, []
            for statement in again:
                if not self.errors.keys().isdisjoint(statement.sets):
                    self._statement(statement, is_last=False)

    def gaps_of(self, used: Iterable[str | None]) -> set[Gap]:
        return {gap for name in used for gap in self.gaps.get(name, ())}

    def gaps_behind(self, error: BaseException) -> set[Gap]:
        if isinstance(error, NameError):  # a star import that did not run may have had any name
            return self.gaps_of([error.name]) or self.gaps_of("*")
        return {("wants", want)} if (want := want_of(error)) else set()

    def is_written(self, name: str) -> bool:
        return name in self.namespace and self.namespace[name] is not self.blanks.get(name, self)

    def code_of(self, name: str, reached: Collection[str]) -> str:
        """The student's own statements behind a function, without the other exercises."""
        own = [n for n in self.sources if n in reached and (n == name or n not in self.exercises)]
        texts = [self.sources[n].text for n in own if SET_UP not in self.sources[n].uses]
        return "\n\n".join(dict.fromkeys(t for t in texts if squeezed(t) not in self.given))

    def _set_up(self) -> Any:
        exec(self.plan.set_up[0], self.namespace)
        return eval(self.plan.set_up[1], self.namespace)

    def _cell(self, cell: str) -> Iterator[list[str]]:
        if (whole := f"# the cell\n{cell}") in self.plan.slow - self.plan.needed:
            self._note(set(defined_in(cell)), {("skipped", whole)})
            return
        if cell not in self.given_cells:
            self.starting(whole)
        try:
            found = statements(self.shell, cell)
        except UNPARSABLE as error:
            yield from self._broken(cell, error)
            return
        for statement in found:
            magic = names.magic_in(getattr(statement.node, "value", statement.node))
            if isinstance(statement.node, ast.Expr) and magic and magic[0] in WRAPPERS:
                yield from self._cell(magic[-1])
                continue
            went_on = self._statement(statement, statement is found[-1])
            given = self.given.get(squeezed(statement.text))
            if checked := SELF_CHECK.findall(statement.text) or (given and given.tests.split()):
                yield checked
            if not (went_on or self.plan.forgiving):
                return

    def _broken(self, cell: str, error: BaseException) -> Iterator[list[str]]:
        """A kernel runs nothing of such a cell. Forgiving, we run the statements that are whole."""
        if not self.plan.forgiving:
            return
        if cell.startswith(tuple(f"%%{magic}" for magic in WRAPPERS)):
            cell = cell.partition("\n")[2]
        pieces = blocks(cell.strip("\n"))
        if len(pieces) == 1:  # an unclosed string may have swallowed a definition
            pieces = re.split(r"\n(?=def )", pieces[0])
        if len(pieces) > 1:
            for piece in pieces:
                yield from self._cell(piece)
            return
        line = (getattr(error, "text", "") or "").strip()[:200]
        detail = getattr(error, "msg", "too deeply nested")
        for name in defined_in(cell)[: 1 if "def " in cell else None]:
            self._note({name}, {("syntax", cell)})
            self.errors[name] = {"error": "SyntaxError", "detail": detail, "line": line, "in": cell}

    def _statement(self, statement: Statement, is_last: bool) -> bool:
        """Runs or skips it. False if it raised."""
        text, node, sets, uses = statement
        given, gaps = self.given.get(squeezed(text)), self.gaps_of(uses)
        if SET_UP in uses or (given and not given.code) or text in self.plan.slow:
            is_run = self.plan.runs_everything and text not in self.plan.slow
            if not (is_run or text in self.plan.needed):
                changed = sets if given or SET_UP in uses else sets | self._may_change(uses)
                self._note(changed, gaps | {("skipped", text)})
                return True
            given = None
        before = {name: self.namespace.get(name) for name in sets}
        kept = self._tools(sets) if self.plan.forgiving else {}
        error = self._execute(statement, given, is_last)
        self.namespace |= {n: v for n, v in kept.items() if not _is_tool(self.namespace.get(n))}
        self.namespace |= self.pinned
        if error:
            if gaps := gaps | self.gaps_behind(error):
                self._note(sets | self._may_change(uses), gaps)
            self.errors |= dict.fromkeys(sets, error_reading(error) | {"in": text})
            self.too_early += [statement] * isinstance(error, NameError)
            return False
        if isinstance(node, ast.Try):  # which may have hidden an import that failed
            gaps |= {
                ("wants", f"the library {m}") for m in names.imports(node) if m not in sys.modules
            }
        for name in sets:
            if self.namespace.get(name) is not before[name]:
                self.sources[name], self.gaps[name] = statement, set()
                self.errors.pop(name, None)
                if isinstance(node, ast.FunctionDef) and is_blank(node) and name not in self.pinned:
                    self.blanks[name] = self.namespace[name]
        self._note(sets, gaps)
        if self.plan.forgiving and isinstance(node, names.DEFINITIONS):
            self.mentioned.update(re.findall(r"\w+", text))
        return True

    def _execute(
        self, statement: Statement, given: Given | None, is_last: bool
    ) -> BaseException | None:
        replaces_work = any(n in self.exercises and n in self.namespace for n in statement.sets)
        if given and given.code and not replaces_work:  # which is the StubRemover's to prevent
            return self._directly(given.code)
        self.starting(statement.text)
        if isinstance(statement.node, ast.FunctionDef):
            return self._directly(statement.text)
        result = self.shell.run_cell(statement.text, store_history=is_last, silent=not is_last)
        if isinstance(result.error_in_exec, MemoryError):
            raise MemoryError
        return result.error_before_exec or result.error_in_exec

    def _directly(self, code: CodeType | str) -> BaseException | None:
        """IPython adds nothing to a definition, and takes longer over it than all else does."""
        try:
            if isinstance(code, str):
                tree = self.stubs.visit(ast.parse(code))
                code = self.shell.compile(tree, self.shell.compile.cache(code), "exec")
            exec(code, self.namespace)
        except MemoryError:
            raise
        except (Exception, SystemExit) as error:
            return error
        return None

    def _note(self, changed: set[str], gaps: set[Gap]) -> None:
        for name in changed if gaps else ():
            self.gaps.setdefault(name, set()).update(list(gaps)[:MAX_GAPS])

    def _may_change(self, used: set[str]) -> set[str]:
        """What a statement that did not run could have changed through the things that it uses."""
        reached = Reach(used, self.namespace, but=self.exercises).names
        values = {name: self.namespace[name] for name in reached if name in self.namespace}
        mutable = {n for n, v in values.items() if not (_is_tool(v) or isinstance(v, IMMUTABLE))}
        return mutable | {name for name, is_assigned in reached.items() if is_assigned}

    def _tools(self, about_to_change: set[str]) -> dict[str, Any]:
        """A function, a module or a built-in that is in use survives a variable of its name."""
        at_risk = about_to_change & self.mentioned
        values = {name: self.namespace.get(name, vars(builtins).get(name)) for name in at_risk}
        return {name: value for name, value in values.items() if _is_tool(value)}


def _is_tool(value: Any) -> bool:
    return callable(value) or isinstance(value, ModuleType)
