"""What a source notebook says: its exercises, its tests and its set-up cell.

This needs neither nbgrader nor a sandbox, so a test cell can also use it in an ordinary kernel.
"""

import ast
import contextlib
import functools
import json
import re
import symtable
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qcourse.errors import CourseError
from qcourse.names import DEFINITIONS, sets_and_uses
from qcourse.runtime.checks import assertions_in

JSON = dict[str, Any]

SET_UP_ID = "setup"
FUNCTION, CLASS, VARIABLE = "function", "class", "variable"
POINTS = re.compile(r"\{\{ *points: *([^{}]*?) *\}\}")


@dataclass(frozen=True)
class Definition:
    """Of one exercise, in the solution."""

    kind: str
    parameters: str  # as its `def` line has them
    needs: tuple[int, ...]  # the places of those that it reads
    section: str  # the heading that it stands under, up to any colon


@dataclass(frozen=True)
class Test:
    id: str
    function: str  # the exercise that it is for, which may also be a class or a variable
    points: float
    source: str


def role(cell: JSON) -> JSON:
    return cell["metadata"].get("nbgrader", {})


def is_set_up(cell: JSON) -> bool:
    return cell["cell_type"] == "code" and SET_UP_ID in (role(cell).get("grade_id"), cell["id"])


def is_test(cell: JSON) -> bool:
    is_graded = role(cell).get("grade") and not role(cell).get("solution")
    return cell["cell_type"] == "code" and bool(is_graded)


def name_of(cell: JSON) -> str:
    return role(cell).get("grade_id") or cell["id"]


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


def read_source(path: Path) -> JSON:
    try:
        notebook = json.loads(path.read_bytes())
        for cell in notebook["cells"]:
            cell["source"] = "".join(cell["source"]).replace("\r\n", "\n")
            cell.setdefault("metadata", {})
        notebook.setdefault("metadata", {})
        return with_ids(notebook)
    except (ValueError, KeyError, TypeError) as error:
        raise CourseError(f"{path} is not a readable notebook: {error}") from None


@functools.lru_cache(maxsize=512)
def parsed(code: str) -> ast.Module:
    """The instructor's code, with `pass` for each magic. Nobody may change the result."""
    with contextlib.suppress(SyntaxError):
        return ast.parse(code)
    return ast.parse(re.sub(r"(?m)^([ \t]*)[%!].*", r"\1pass", code))


def statements(cell: JSON) -> list[ast.stmt]:
    try:
        return parsed(cell["source"]).body
    except SyntaxError as error:
        raise CourseError(f"The cell {name_of(cell)} is not plain Python: {error}.") from None


def _mentioned(cell: JSON) -> list[str]:
    nodes = (node for statement in statements(cell) for node in ast.walk(statement))
    found = (getattr(node, "id", getattr(node, "value", None)) for node in nodes)
    return [name for name in found if isinstance(name, str)]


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


def definitions(notebook: JSON) -> dict[str, Definition]:
    """What students write: whatever has a solution, unless it is the solution's own helper."""
    tested = {name for cell in notebook["cells"] if is_test(cell) for name in _mentioned(cell)}
    found = {}
    for section, cell in _sections(notebook):
        if cell["cell_type"] != "code" or not role(cell).get("solution"):
            continue
        hidden = _hidden_lines(cell["source"])
        for node in statements(cell) if not role(cell).get("grade") else _if_python(cell):
            lines = range(node.lineno, (node.end_lineno or 0) + 1)
            if isinstance(node, ast.Import | ast.ImportFrom) or hidden.isdisjoint(lines):
                continue
            value: Any = node if isinstance(node, DEFINITIONS) else getattr(node, "value", None)
            kind = FUNCTION if isinstance(value, (*DEFINITIONS, ast.Lambda)) else VARIABLE
            kind = CLASS if isinstance(node, ast.ClassDef) else kind
            is_shown = isinstance(node, DEFINITIONS) and node.lineno not in hidden
            for name in sorted(sets_and_uses(node)[0]):
                if (name in tested or is_shown) and not (kind == VARIABLE and name in found):
                    parameters = ast.unparse(value.args) if kind == FUNCTION else ""
                    read = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
                    own = value.args.args if kind == FUNCTION else []
                    needs = tuple(at for at, one in enumerate(own) if one.arg in read)
                    found[name] = Definition(kind, parameters, needs, section)
    return found


def _if_python(cell: JSON) -> list[ast.stmt]:
    """A cell that is marked by hand may hold anything."""
    with contextlib.suppress(CourseError):
        return statements(cell)
    return []


def tests(notebook: JSON) -> list[Test]:
    exercises, found = definitions(notebook), []
    for cell in filter(is_test, notebook["cells"]):
        name, tested = name_of(cell), [used for used in _mentioned(cell) if used in exercises]
        if re.search(r"(?m)^\s*[%!]", cell["source"]) and not _is_plain_python(cell["source"]):
            raise CourseError(f"The test cell {name} is not plain Python: it holds a magic.")
        if not tested:
            raise CourseError(f"The test cell {name} uses nothing from a solution cell.")
        named = re.findall(r"""(?:Marks|self_check)\(\s*["'](\w+)""", cell["source"])
        function = max(tested, key=lambda f: (f in named, len(f) * (f in name)))
        found.append(Test(name, function, float(role(cell).get("points", 0)), cell["source"]))
    return found


def _is_plain_python(code: str) -> bool:
    with contextlib.suppress(SyntaxError):
        return bool(ast.parse(code))
    return False


def is_self_check(node: ast.stmt) -> bool:
    return isinstance(node, ast.With) and ast.unparse(node.items[0]).startswith("self_check(")


@functools.lru_cache(maxsize=256)
def visible_assertions(test: str) -> list[str]:
    blocks: Any = filter(is_self_check, parsed(test).body)
    return [code for block in blocks for code in assertions_in(block.body)]


def fill_in(notebook: Any) -> None:
    """Writes the points into the text, and gives a self-check to each test that shows nothing."""
    tested = {test.id: test.function for test in tests(notebook)}
    graded = [
        ({section, name_of(cell), tested.get(name_of(cell))}, float(role(cell).get("points", 0)))
        for section, cell in _sections(notebook)
        if role(cell).get("grade") or role(cell).get("task")
    ]

    def points(found: re.Match[str]) -> str:
        wanted = {name.strip() for name in found[1].split(",")}
        if unknown := wanted.difference(["all"], *(names for names, _ in graded)):
            raise CourseError(f"In {found[0]}, no exercise, cell or heading is {min(unknown)!r}.")
        return f"{sum(worth for names, worth in graded if wanted & {'all', *names}):g}"

    has_set_up = any(map(is_set_up, notebook["cells"]))
    for cell in notebook["cells"]:
        if cell["cell_type"] == "markdown":
            cell["source"] = POINTS.sub(points, cell["source"])
        elif has_set_up and is_test(cell) and re.match(r"\s*#+ *BEGIN HIDDEN", cell["source"]):
            check = f'with self_check("{tested[name_of(cell)]}"):\n    pass\n'
            cell["source"] = check + cell["source"].lstrip()


def free_names(node: ast.AST) -> set[str]:
    """The globals that some code reads, also when its functions are called."""
    tables, found = [symtable.symtable(ast.unparse(node), "cell", "exec")], set()
    for table in tables:
        tables += table.get_children()
        found |= {s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()}
    return found


Step = tuple[ast.stmt, set[str], set[str]]  # a statement, what it sets, and what it reads


@functools.lru_cache(maxsize=512)
def steps_of(code: str) -> list[Step]:
    with contextlib.suppress(SyntaxError):
        return [(node, sets_and_uses(node)[0], free_names(node)) for node in parsed(code).body]
    return []


def needed_for(names: Iterable[str], steps: list[Step]) -> tuple[list[ast.stmt], set[str]]:
    """The statements that these names depend on, in order, and all the names that they read."""
    reads, needed = {*names, "*"}, set[ast.stmt]()
    while more := [step for step in steps if step[0] not in needed and step[1] & reads]:
        needed.update(node for node, _, _ in more)
        reads.update(*(used for _, _, used in more))
    return [node for node, _, _ in steps if node in needed], reads
