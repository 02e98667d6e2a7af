"""Make and run the edited versions of an answer. Nothing here knows what is expected of them."""

import ast
import builtins
import contextlib
import difflib
import itertools
import linecache
import sys
from collections.abc import Collection, Iterator
from types import FrameType, FunctionType, SimpleNamespace
from typing import Any

from qcourse.runtime.patience import OutOfPatience, patience
from qcourse.runtime.probes import Case, Function, Namespace, names_in, read, silence
from qcourse.runtime.readings import Reading
from qcourse.runtime.repair.expressions import Edit, Editor
from qcourse.runtime.repair.statements import statement_edits
from qcourse.runtime.repair.text import Text
from qcourse.runtime.stubs import StubRemover

FILE = "<edited>"
OWN_LINES = 20_000  # that one call of the answer itself may run
MOST_LINES = 600  # for an edited version, or else four times what the answer needs
MOST_ITEMS = 5_000  # in a variable, or bits in a number
MOST_CHARACTERS = 6000
TRY_COST = 200  # of making and compiling one version, in lines run
ENDLESS = {"error": "no end"}


class Runaway(BaseException):
    pass


def definitions_behind(name: str, namespace: Namespace, exercises: Collection[str]) -> str:
    """The text of a function or a class, after that of the student's helpers which it calls."""
    names, found = [name], []
    for own in names:
        value = namespace.get(own)
        members = vars(value).values() if isinstance(value, type) else [value]
        functions = [f for f in members if type(f) is FunctionType and f.__globals__ is namespace]
        with contextlib.suppress(SyntaxError, IndexError, StopIteration):
            code = functions[0].__code__
            lines = linecache.getlines(code.co_filename)
            statements = ast.parse("".join(lines)).body
            node: Any = next(n for n in statements if (n.end_lineno or 0) >= code.co_firstlineno)
            if getattr(node, "name", None) == own:
                start = min(part.lineno for part in [node, *node.decorator_list])
                found.append("".join(lines[start - 1 : node.end_lineno]).rstrip())
                used = sorted(set().union(*map(names_in, functions)))
                names += [other for other in used if other not in [*names, *exercises]]
    return "\n\n".join(found[::-1])


class Workshop:
    """Versions are known by number, and 0 is the answer as it stands."""

    def __init__(
        self, name: str, code: str, namespace: Namespace, probe: Function, cases: list[Case]
    ) -> None:
        self.name, self.namespace, self.probe, self.cases = name, namespace, probe, cases
        self.versions: list[tuple[Edit, ...]] = [(Edit(0, 0, "", "", code),)]
        self.fields = list(dict.fromkeys(_fields_of(cases[:3])))
        self.last_line = 0
        self.seen = {code}
        self.known = dict.fromkeys(n for n in [*namespace, *vars(builtins)] if n[:1] != "_")
        self.lines, self.work, self.most_lines = 0, 0, MOST_LINES

    def edits_of(self, number: int) -> list[tuple[int, int, int]]:
        """Makes every version that is one edit further. Returns their numbers, costs and sizes."""
        steps, first = self.versions[number], len(self.versions)
        with contextlib.suppress(SyntaxError, RecursionError):
            text = Text(steps[-1].code if len(steps[-1].code) <= MOST_CHARACTERS else "")
            members = (n for top in text.tree.body for n in [top, *getattr(top, "body", [])])
            for node in members:
                if isinstance(node, ast.FunctionDef) and not isinstance(
                    text.parents[node], ast.FunctionDef
                ):
                    editor = Editor(text, node, self.known, self.fields)
                    for edit in [*editor.edits(), *statement_edits(editor)]:
                        if edit.code not in self.seen:
                            self.seen.add(edit.code)
                            self.versions.append((*steps, edit))
        new = ((n, self.versions[n][-1]) for n in range(first, len(self.versions)))
        return [(n, edit.cost, edit.size) for n, edit in new]

    def run(
        self, numbers: list[int], cases: list[int], most: int
    ) -> tuple[list[list[Reading]], int]:
        """Each version's readings of these cases, until `most` work is done; and that work."""
        self.work, found = 0, []
        with silence():
            for number in numbers:
                found.append(self._run(number, cases))
                if self.work >= most:
                    break
        return found, self.work

    def adopt(self, number: int) -> None:
        """Makes this version the notebook's own."""
        exec(self._compiled(number), self.namespace)

    def certain_line(self, failing: list[int]) -> str:
        """Its only statement, a loop that does not end, or the return of every wrong result."""
        with contextlib.suppress(SyntaxError, ValueError, KeyError):
            (function,) = (text := Text(self.versions[0][0].code)).tree.body
            body = [node for node in vars(function)["body"] if text.is_editable(node)]
            if len(body) == 1 and body[0].lineno == body[0].end_lineno:
                return text.of(body[0])
            if failing and self.run([0], failing[:1], 1)[0] == [[ENDLESS]]:
                loops = (n for n in ast.walk(function) if isinstance(n, ast.While))
                *_, loop = (n for n in loops if n.lineno <= self.last_line <= (n.end_lineno or 0))
                return text.lines[loop.lineno - 1].strip()
            returns = {n.lineno: n for n in ast.walk(function) if isinstance(n, ast.Return)}
            ends = set()
            for case in failing[:4] if len(returns) > 1 else ():
                self.run([0], [case], 1)
                ends.add(self.last_line)
            (end,) = ends
            if isinstance(returns[end].value, ast.Call | ast.Subscript | ast.BinOp):
                return text.lines[end - 1].strip()
        return ""

    def _compiled(self, number: int) -> Any:
        code: Any = self.versions[number][-1].code
        if "NotImplementedError" in code:
            code = StubRemover([self.name], {}).visit(ast.parse(code))
        return compile(code, FILE, "exec")

    def _run(self, number: int, cases: list[int]) -> list[Reading]:
        scope = dict(self.namespace)
        self.work += TRY_COST
        readings: list[Reading] = []
        most = self.most_lines if number else OWN_LINES
        try:
            compiled = self._compiled(number)
            with patience(0.5 + len(cases) / 4), self._counting(most):
                exec(compiled, scope)
                for index in cases:
                    readings.append(
                        read(self.probe, scope[self.name], self.cases[index], scope, brief)
                    )
                    if not number:
                        self.most_lines = max(self.most_lines, 4 * self.lines)
        except (Exception, Runaway, OutOfPatience):  # which would cost as much on every case
            pass
        return readings + [ENDLESS] * (len(cases) - len(readings))

    @contextlib.contextmanager
    def _counting(self, most: int) -> Iterator[None]:
        """Limits are counts, not times, so that a search repeats exactly."""

        def on_line(frame: FrameType, *_: Any) -> Any:
            self.lines, self.work, self.last_line = self.lines + 1, self.work + 1, frame.f_lineno
            is_due = self.lines > 40 and not self.lines % 8
            if is_due and (self.lines > most or any(map(_is_huge, frame.f_locals.values()))):
                self.work += self.lines
                raise Runaway
            return on_line

        def on_call(frame: FrameType, *_: Any) -> Any:
            self.work += 2
            if frame.f_code.co_filename != FILE:
                return None
            if not frame.f_back or frame.f_back.f_code.co_filename != FILE:
                self.lines = 0
            return on_line

        previous = sys.gettrace()
        sys.settrace(on_call)
        try:
            yield
        finally:
            sys.settrace(previous)

    def describe(self, number: int) -> tuple[str, list[tuple[str, str, str]]]:
        """The edited text. For each edit: the student's own line, the slip, and a hint."""
        steps, found = self.versions[number], []
        original = [line.strip() for line in steps[0].code.split("\n")]
        for before, edit in itertools.pairwise(steps):
            line = before.code.split("\n")[edit.line - 1].strip()
            if not (
                is_own := line in original
            ):  # an earlier edit made it, and it must not be given away
                line = difflib.get_close_matches(line, original, 1, 0)[0]
            found.append((line, edit.slip, edit.hint if is_own else "more is wrong here"))
        return steps[-1].code, found


def _fields_of(value: Any) -> Iterator[str]:
    if isinstance(value, SimpleNamespace):
        yield from vars(value)
    elif isinstance(value, list | tuple | dict):
        for item in itertools.islice(value.values() if isinstance(value, dict) else value, 10):
            yield from _fields_of(item)


def brief(error: BaseException) -> Reading:
    return {"error": type(error).__name__}


def _is_huge(value: Any) -> bool:
    if type(value) is int:
        return value.bit_length() > MOST_ITEMS
    return type(value) in (list, tuple, str) and len(value) > MOST_ITEMS
