"""What a source notebook says: its exercises, its tests and its set-up cell.

This needs neither nbgrader nor a sandbox, so a test cell can also use it in an ordinary kernel.
"""

import ast
import functools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from qcourse.errors import CourseError
from qcourse.names import DEFINITIONS, Step, inputs_of, needed_for, steps_of
from qcourse.runtime.checks import assertions_in

JSON = dict[str, Any]

SET_UP_ID = "setup"
FUNCTION, CLASS, VARIABLE = "function", "class", "variable"
CELL = "cell"  # an answer that sets no name, but draws, prints or writes a file
POINTS = re.compile(r"\{\{ *points: *([^{}]*?) *\}\}")
STUDENT_ID = "student_id"  # the variable from which a student's own variant is drawn
CLAIM = re.compile(r" ?\{\{ *check: *(.*?) *\}\}")
VALUE = re.compile(r"\{\{ *value: *(.*?) *\}\}")
USES_MARKS = re.compile(r"(?m)\bMarks\(|^\s*(?:from|import) (?:qcourse|lessons)\b")


@dataclass(frozen=True)
class Definition:
    """Of one exercise, in the solution."""

    kind: str
    parameters: str = ""  # as its `def` line has them
    needs: tuple[int, ...] = ()  # the places of those that it reads
    section: str = ""  # the heading that it stands under, up to any colon
    is_redefined: bool = False  # whether the solution defines it more than once

    @property
    def is_code(self) -> bool:
        return self.kind in (FUNCTION, CLASS)


@dataclass(frozen=True)
class Test:
    id: str
    function: str  # the exercise that it is for, which may also be a class, a variable or a cell
    points: float
    source: str
    needs_kernel: bool = False  # False if it only has `Marks` compare the answer with the solution
    has_variants: bool = False  # whether it depends on the student's id

    @property
    def uses_marks(self) -> bool:
        """Whether it was written for qcourse, and so expects to be run by the judge."""
        return bool(USES_MARKS.search(self.source))


def role(cell: JSON) -> JSON:
    return cell["metadata"].get("nbgrader", {})


def is_set_up(cell: JSON) -> bool:
    return cell["cell_type"] == "code" and SET_UP_ID in (role(cell).get("grade_id"), cell["id"])


def is_test(cell: JSON) -> bool:
    is_graded = role(cell).get("grade") and not role(cell).get("solution")
    return cell["cell_type"] == "code" and bool(is_graded)


def name_of(cell: JSON) -> str:
    return role(cell).get("grade_id") or cell["id"]


def describe(notebook: JSON, cell: JSON) -> str:
    """Says which cell this is, so that its author can find it."""
    start = cell["source"].strip().split("\n")[0][:60]
    return f"the cell {name_of(cell)} (number {notebook['cells'].index(cell) + 1}, `{start}`)"


def code_cells(notebook: JSON) -> list[JSON]:
    return [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]


def with_ids(notebook: Any) -> Any:
    """Colab saves no ids, or keeps them in the metadata. Made-up ones are the same every time."""
    taken = {cell.get("id") for cell in notebook["cells"]}
    for index, cell in enumerate(notebook["cells"]):
        if "id" not in cell:
            wishes = cell["metadata"].get("id"), role(cell).get("grade_id"), f"cell-{index}"
            usable = (
                w for w in wishes if w and w not in taken and re.fullmatch(r"[\w-]+", w, re.A)
            )
            taken.add(cell.setdefault("id", next(usable, f"cell-{index}-{len(taken)}")[:64]))
    notebook["nbformat_minor"] = max(notebook.get("nbformat_minor", 0), 5)
    return notebook


def notebook_in(data: bytes) -> JSON:
    notebook = json.loads(data)
    for cell in notebook["cells"]:
        cell["source"] = "".join(cell["source"]).replace("\r\n", "\n")
        cell.setdefault("metadata", {})
    notebook.setdefault("metadata", {})
    return with_ids(notebook)


def read_source(path: Path) -> JSON:
    try:
        return notebook_in(path.read_bytes())
    except (ValueError, KeyError, TypeError) as error:
        raise CourseError(f"{path} is not a readable notebook: {error}") from None


def points_of(cell: JSON) -> float:
    return float(role(cell).get("points") or 0)


def statements(cell: JSON) -> list[ast.stmt]:
    return [node for node, _, _ in steps_of(cell["source"])]


def _sections(notebook: JSON) -> Iterator[tuple[str, JSON]]:
    section = ""
    for cell in notebook["cells"]:
        if cell["cell_type"] == "markdown":
            section = [section, *re.findall(r"(?m)^## +([^:\n]*[^:\s])", cell["source"])][-1]
        yield section, cell


def _hidden_lines(source: str) -> set[int]:
    hidden, inside = set(), "BEGIN SOL" not in source
    for number, line in enumerate(source.split("\n"), 1):
        inside = (inside or "BEGIN SOL" in line) and "END SOL" not in line
        hidden.update([number] * inside)
    return hidden


def _mentions(notebook: JSON) -> dict[str, tuple[set[str], set[str]]]:
    """By test: the names that it reads or quotes, and those that it reaches through given code."""
    found, given = {}, list[Step]()
    for cell in (cell for cell in code_cells(notebook) if not role(cell).get("solution")):
        steps = steps_of(cell["source"])
        if is_test(cell):
            direct = inputs_of(steps) | set(re.findall(r"""["'](\w+)["']""", cell["source"]))
            found[name_of(cell)] = direct, needed_for(direct, given)[1]
        given += steps
    return found


def _answer_statements(cell: JSON) -> Iterator[tuple[ast.stmt, set[str], bool]]:
    """Each statement that students write some of, its names, and whether they get its `def`."""
    hidden = _hidden_lines(cell["source"])
    for node, sets, _ in steps_of(cell["source"]) if role(cell).get("solution") else ():
        is_written = not hidden.isdisjoint(range(node.lineno, (node.end_lineno or 0) + 1))
        if is_written and not isinstance(node, ast.Import | ast.ImportFrom):
            changed = re.findall(r"\A(\w+)\.\w+\(", ast.unparse(node))  # as in `row.append(2)`
            yield (
                node,
                {*sets, *changed},
                isinstance(node, DEFINITIONS) and node.lineno not in hidden,
            )


def _definition(node: ast.stmt, section: str, is_redefined: bool) -> Definition:
    value: Any = node if isinstance(node, DEFINITIONS) else getattr(node, "value", None)
    if not isinstance(value, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
        kind = CLASS if isinstance(node, ast.ClassDef) else VARIABLE
        return Definition(kind, "", (), section, is_redefined)
    read = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
    needs = tuple(place for place, parameter in enumerate(value.args.args) if parameter.arg in read)
    return Definition(FUNCTION, ast.unparse(value.args), needs, section, is_redefined)


def definitions(notebook: JSON) -> dict[str, Definition]:
    """What students write: whatever has a solution, unless it is the solution's own helper."""
    tested = {name for _, reached in _mentions(notebook).values() for name in reached}
    for cell in code_cells(notebook):
        imports = (step for step in steps_of(cell["source"]) if hasattr(step[0], "names"))
        tested.difference_update(*(sets for _, sets, _ in imports))
    found: dict[str, Definition] = {}
    for section, cell in _sections(notebook):
        for node, names, is_shown in (
            _answer_statements(cell) if cell["cell_type"] == "code" else ()
        ):
            for name in sorted(names if is_shown else names & tested):
                definition = _definition(node, section, is_redefined=name in found)
                if definition.is_code or name not in found:
                    found[name] = definition
    return found


def _only_compares(test: str, exercises: dict[str, Definition]) -> bool:
    """Whether a test leaves all use of the answer to `Marks`, which needs no kernel."""
    hidden = [step for step in steps_of(test) if not is_self_check(step[0])]
    code = "\n".join(ast.unparse(node) for node, _, _ in hidden)
    code = re.sub(r"(Marks\('(\w+)'), \2\b", r"\1", code)  # it may be handed the answer
    asserts_itself = re.search(r"(?m)^ *assert (?!\w+\.agrees\()", code)
    uses_answers = not inputs_of(steps_of(code)).isdisjoint(exercises)
    return bool(USES_MARKS.search(code)) and not (asserts_itself or uses_answers)


def _subject(test: JSON, mentioned: list[str], recent: list[str], last_answer: str) -> str:
    """The exercise that a test is for, or else the name of the answer cell above it.

    `recent` are the exercises that were asked for since the tests before, the likeliest last.
    """
    declared = re.findall(r"""(?:Marks|self_check)\(\s*["'](\w+)""", test["source"])
    words = f"_{name_of(test)}_".replace("-", "_")
    in_its_id = sorted((name for name in mentioned if f"_{name}_" in words), key=len)
    likeliest_last = [
        last_answer or name_of(test),
        *([*recent, *mentioned] if recent else []),
        *(name for name in recent if name in mentioned),
        *in_its_id,
        *(name for name in reversed(declared) if name in mentioned),
    ]
    return likeliest_last[-1]


def _drawn_from_the_id(notebook: JSON) -> set[str]:
    """The names whose values differ from student to student."""
    cells = (cell for cell in code_cells(notebook) if not is_test(cell))
    steps = [step for cell in cells for step in steps_of(cell["source"])]
    drawn = {STUDENT_ID} & {name for _, sets, _ in steps for name in sets}
    for _, sets, reads in steps * 2:  # a function may stand above what it reads
        drawn |= sets if reads & drawn else set()
    return drawn


def _names_in(test: str) -> set[str]:
    """What a test reads, itself or in its inputs that are strings of code."""
    nodes = (part for node, _, _ in steps_of(test) for part in ast.walk(node))
    texts = (node.value for node in nodes if isinstance(node, ast.Constant))
    codes = [test, *(text for text in texts if isinstance(text, str) and "(" in text)]
    return {name for code in codes for name in inputs_of(steps_of(code))}


def tests(notebook: JSON) -> list[Test]:
    exercises, mentions, found = definitions(notebook), _mentions(notebook), []
    recent, last_answer, is_tested, drawn = list[str](), "", False, _drawn_from_the_id(notebook)
    for cell in code_cells(notebook):
        if is_test(cell):
            direct, reached = (
                [n for n in exercises if n in own] for own in mentions[name_of(cell)]
            )
            function = _subject(cell, direct or reached, recent, last_answer)
            needs_kernel = not (function in exercises and _only_compares(cell["source"], exercises))
            varies = bool(drawn and drawn & {function, *_names_in(cell["source"])})
            fields = function, points_of(cell), cell["source"], needs_kernel, varies
            found.append(Test(name_of(cell), *fields))
            is_tested = True
        elif role(cell).get("solution"):
            names = [
                n for _, own, _ in _answer_statements(cell) for n in sorted(own) if n in exercises
            ]
            names.sort(key=lambda name: exercises[name].is_code)
            if names or not role(cell).get("grade"):  # one that is marked by hand may be unrelated
                recent, is_tested = names if is_tested else [*recent, *names], False
                last_answer = name_of(cell)
    needed = set[str]()
    for index, test in reversed(list(enumerate(found))):  # a test may use an earlier one's names
        steps = [step for step in steps_of(test.source) if not is_self_check(step[0])]
        if test.needs_kernel or any(sets & needed for _, sets, _ in steps):
            found[index] = replace(test, needs_kernel=True)
            needed |= inputs_of(steps)
    return found


def is_self_check(node: ast.stmt) -> bool:
    return isinstance(node, ast.With) and ast.unparse(node.items[0]).startswith("self_check(")


@functools.lru_cache(maxsize=256)
def visible_assertions(test: str) -> list[str]:
    blocks: Any = (node for node, _, _ in steps_of(test) if is_self_check(node))
    return [code for block in blocks for code in assertions_in(block.body)]


def fill_in(notebook: Any, term: str) -> None:
    """Writes in the points and the term, and gives a self-check to each test that shows nothing."""
    tested = {test.id: test.function for test in tests(notebook)}
    graded = [
        ({section, name_of(cell), tested.get(name_of(cell))}, points_of(cell))
        for section, cell in _sections(notebook)
        if role(cell).get("grade") or role(cell).get("task")
    ]

    def points(found: re.Match[str]) -> str:
        wanted = {name.strip() for name in found[1].split(",")}
        if unknown := wanted.difference(["all"], *(names for names, _ in graded)):
            raise CourseError(f"In {found[0]}, no exercise, cell or heading is {min(unknown)!r}.")
        return f"{sum(worth for names, worth in graded if wanted & {'all', *names}):g}"

    checked = definitions(notebook) if any(map(is_set_up, notebook["cells"])) else {}
    for cell in notebook["cells"]:
        cell["source"] = cell["source"].replace("{{term}}", term)
        if cell["cell_type"] == "markdown":
            cell["source"] = POINTS.sub(points, CLAIM.sub("", cell["source"]))
        elif tested.get(name_of(cell)) in checked and re.match(
            r"\s*#+ *BEGIN HIDDEN", cell["source"]
        ):
            check = f'with self_check("{tested[name_of(cell)]}"):\n    pass\n'
            cell["source"] = check + cell["source"].lstrip()
