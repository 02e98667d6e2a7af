"""Make and run the edited versions of an answer. Nothing here knows what is expected of them."""

import ast
import builtins
import contextlib
import difflib
import itertools
import linecache
import re
from collections import Counter
from collections.abc import Collection, Iterator
from types import FunctionType, SimpleNamespace
from typing import Any

from qcourse.runtime.patience import OutOfPatience, patience
from qcourse.runtime.probes import Case, Function, Namespace, names_in, read, silence
from qcourse.runtime.readings import Reading
from qcourse.runtime.repair.additions import added_steps
from qcourse.runtime.repair.edit import Edit, Subject
from qcourse.runtime.repair.expressions import expression_edits
from qcourse.runtime.repair.meter import FILE, Meter, Runaway
from qcourse.runtime.repair.statements import statement_edits
from qcourse.runtime.repair.text import Text
from qcourse.runtime.stubs import StubRemover

OWN_LINES = 20_000  # that one call of the answer itself may run
MOST_LINES = 600  # for an edited version, or else four times what the answer needs
MOST_CHARACTERS = 6000
TRY_COST = 200  # of making and compiling one version, in lines run
OVERTIME_COST = 300_000
HEAVY = 1500  # work past which a case is mostly a library's
ENDLESS = {"error": "no end"}
FOR = re.compile(r"\bfor\b")
COSMETIC = re.compile(r"\b(print|title|legend|subplots|grid|show|colorbar|[xy]scale)\(|figsize")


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
        self.seen, self.lines = {code}, code.split("\n")
        self.known = {n: v for n, v in (vars(builtins) | namespace).items() if n[:1] != "_"}
        self.work, self.most_lines = 0, MOST_LINES
        self.meters: dict[int, Meter] = {}  # of the answer itself, by case

    def edits_of(self, number: int, failing: Collection[int] = ()) -> list[list[int]]:
        """Makes every version that is one edit further, and returns the fields of their Offers.

        Each kind of slip is about as likely as another of its cost, however many edits it has.
        """
        steps, edits = self.versions[number], dict[str, Edit]()
        with contextlib.suppress(SyntaxError, RecursionError):
            text = Text(steps[-1].code if len(steps[-1].code) <= MOST_CHARACTERS else "")
            members = (n for top in text.tree.body for n in [top, *getattr(top, "body", [])])
            for node in (node for node in members if isinstance(node, ast.FunctionDef)):
                if not isinstance(text.parents[node], ast.FunctionDef):
                    subject = Subject(text, node, self.known, self.fields)
                    for rules in expression_edits, statement_edits, added_steps:
                        for edit in sorted(rules(subject), key=lambda edit: edit.cost):
                            if edit.code not in self.seen:
                                edits.setdefault(edit.code, edit)
        self.seen.update(edits)
        lines, offers = steps[-1].code.split("\n"), []
        odds = {n: self._odds_of_line(n, line, failing) for n, line in enumerate(lines, 1)}
        kinds = Counter((edit.slip, edit.cost) for edit in edits.values())
        for edit in sorted(edits.values(), key=lambda edit: -edit.line):
            against = int(
                (kinds[edit.slip, edit.cost] + 2) ** 0.85 * 3**edit.cost * odds[edit.line]
            )
            against = against // 4 + 1 if edit.slip == steps[-1].slip else against  # a habit
            offers.append([against, len(self.versions), edit.cost, edit.size])
            self.versions.append((*steps, edit))
        return offers

    def _odds_of_line(self, number: int, line: str, failing: Collection[int]) -> int:
        """Low for one that crashes, or that only failing cases run. High if none of them does."""
        if line in self.lines and self.lines[number - 1 : number] != [line]:  # an edit moved it
            number = self.lines.index(line) + 1
        runs = {case: number in meter.work_until for case, meter in self.meters.items()}
        wrong = [runs.pop(case) for case in failing if case in runs]
        crashes = {self.meters[case].crash_line for case in failing if case in self.meters}
        if number in crashes or (wrong and all(wrong) and not all(runs.values())):
            return 1
        is_idle = wrong and not any(wrong) and crashes == {0}
        return 16 if is_idle or COSMETIC.search(line) else 2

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
        """Its only statement, or a loop that does not end."""
        with contextlib.suppress(SyntaxError, ValueError, KeyError):
            (function,) = (text := Text(self.versions[0][0].code)).tree.body
            body = [node for node in vars(function)["body"] if text.is_editable(node)]
            if len(body) == 1 and body[0].lineno == body[0].end_lineno:
                return text.of(body[0])
            if failing and self.run([0], failing[:1], 1)[0] == [[ENDLESS]]:
                last = self.meters[failing[0]].last_line
                loops = (n for n in ast.walk(function) if isinstance(n, ast.While))
                *_, loop = (n for n in loops if n.lineno <= last <= (n.end_lineno or 0))
                return text.lines[loop.lineno - 1].strip()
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
        try:
            compiled = self._compiled(number)
            with patience(0.5 + len(cases) / 4):
                exec(compiled, scope)
                readings.extend(self._read(number, case, scope) for case in cases)
        except OutOfPatience:
            self.work += OVERTIME_COST
        except (Exception, Runaway):  # which would cost as much on every case
            pass
        return readings + [ENDLESS] * (len(cases) - len(readings))

    def _read(self, number: int, case: int, scope: Namespace) -> Reading:
        """Counting is slow. A version that cannot run away is charged what the answer took."""
        meter, own, code = Meter(), self.meters.get(case), self.versions[number][-1].code
        request = self.probe, scope[self.name], self.cases[case], scope, meter.on_error
        if number and own and not own.crash_line:
            may_loop = "while" in code or (own.work < HEAVY and FOR.search(code))
            if not (may_loop or code.count(f"{self.name}(") > 1):
                reading = read(*request)
                self.work += own.work_until.get(meter.crash_line or -1, own.work) // 2
                return reading
        try:
            with meter.counting(self.most_lines if number else OWN_LINES):
                reading = read(*request)
        finally:
            self.work += meter.work
            if not number:
                self.meters[case] = meter
        if not number:
            self.most_lines = max(self.most_lines, 4 * meter.lines)
        return reading

    def describe(self, number: int) -> tuple[str, list[tuple[str, str, str]]]:
        """The edited text. For each edit: the student's own line, the slip, and a hint."""
        steps, found = self.versions[number], []
        original = [line.strip() for line in self.lines]
        for before, edit in itertools.pairwise(steps):
            line = before.code.split("\n")[edit.line - 1].strip()
            is_own = line in original
            if not is_own:  # an earlier edit made it, and it must not be given away
                line = difflib.get_close_matches(line, original, 1, 0)[0]
            found.append((line, edit.slip, edit.hint if is_own else "more is wrong here"))
        return steps[-1].code, found


def _fields_of(value: Any) -> Iterator[str]:
    if isinstance(value, SimpleNamespace):
        yield from vars(value)
    elif isinstance(value, list | tuple | dict):
        for item in itertools.islice(value.values() if isinstance(value, dict) else value, 10):
            yield from _fields_of(item)
