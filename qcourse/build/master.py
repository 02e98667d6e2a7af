"""Read an assignment's source notebook into the grader's Master."""

import ast
import json
import re
from pathlib import Path
from typing import Any

import nbformat
from nbgrader import preprocessors, utils

from qcourse.catalogue import CATALOGUE
from qcourse.course import Course
from qcourse.errors import CourseError
from qcourse.grading.document import read_cell
from qcourse.grading.lexing import blocks
from qcourse.grading.model import Master, Question, Test

HIDING = ("ClearSolutions", "ClearOutput", "ClearHiddenTests", "ClearMarkScheme")


def read_source(path: Path) -> Any:
    """A source notebook. Cells that lack an id get one that is the same every time."""
    try:
        notebook = nbformat.from_dict(json.loads(path.read_bytes()))
        for index, cell in enumerate(notebook.cells):
            cell.source = read_cell(cell).source
            cell.setdefault("id", f"cell-{index}")
    except (ValueError, AttributeError) as error:
        raise CourseError(f"{path} is not a readable notebook: {error}") from None
    return notebook


def is_ours(course: Course, name: str) -> bool:
    """False for an ordinary nbgrader assignment that shares the course."""
    paths = sorted(course.folder("source", ".", name).glob("*.ipynb"))
    ours = [path for path in paths if "qcourse" in read_source(path).get("metadata", {})]
    if ours and course.notebook("source", name) not in ours:
        raise CourseError(
            f"source/{name}/{ours[0].name} must have its folder's name. Rename it {name}.ipynb."
        )
    return bool(ours)


def _exercises(notebook: Any) -> list[str]:
    """The functions that students write: those with a solution region, in a solution cell."""
    return [
        name
        for cell in notebook.cells
        if cell.cell_type == "code" and utils.is_solution(cell)
        for block in blocks(cell.source)
        if "BEGIN SOL" in block or "BEGIN SOL" not in cell.source
        for name in re.findall(r"(?m)^(?:def|class) +(\w+)", block)[:1]
    ]


def _tests(notebook: Any) -> list[Test]:
    exercises, tests = _exercises(notebook), []
    for cell in notebook.cells:
        if cell.cell_type == "code" and utils.is_grade(cell) and not utils.is_solution(cell):
            name, points = cell.metadata.nbgrader.grade_id, float(cell.metadata.nbgrader.points)
            try:
                used = [n.id for n in ast.walk(ast.parse(cell.source)) if isinstance(n, ast.Name)]
            except SyntaxError as error:
                raise CourseError(f"The test cell {name} is not plain Python: {error}.") from None
            tested = [function for function in used if function in exercises]
            if not tested:
                raise CourseError(f"The test cell {name} uses no function from a solution cell.")
            function = max(tested, key=lambda f: len(f) * (f in name))  # the one in its id, if any
            tests.append(Test(name, function, points, cell.source))
    return tests


def load_master(course: Course, name: str) -> Master:
    if name not in (known := course.assignments()):
        raise CourseError(f"There is no assignment {name!r}. This course has: {', '.join(known)}.")
    if not (is_ours(course, name) or course.notebook("source", name).exists()):
        raise CourseError(f"{name} is an ordinary nbgrader assignment. Use nbgrader's commands.")
    notebook = read_source(course.notebook("source", name))
    tests, exercises = _tests(notebook), _exercises(notebook)
    solution = [c.source for c in notebook.cells if c.cell_type == "code" and not utils.is_grade(c)]
    questions = [
        Question(
            c.metadata.nbgrader.grade_id, float(c.metadata.nbgrader.points), i, utils.is_task(c)
        )
        for i, c in enumerate(notebook.cells)
        if utils.is_task(c) or (utils.is_grade(c) and utils.is_solution(c))
    ]
    try:
        for step in HIDING:
            notebook, _ = getattr(preprocessors, step)(config=course.config).preprocess(
                notebook, {}
            )
    except RuntimeError as error:
        raise CourseError(f"In source/{name}: {error}") from None
    others = {
        other: _exercises(read_source(course.notebook("source", other)))
        for other in known
        if other != name and course.notebook("source", other).exists()
    }
    others = {other: [f for f in found if f not in exercises] for other, found in others.items()}
    blank = json.loads(json.dumps(notebook))
    policy, seed = course.policy, course.settings.seed
    libraries = {f: CATALOGUE[f].libraries for f in exercises if f in CATALOGUE}
    return Master(
        name, blank, solution, tests, questions, exercises, others, libraries, policy, seed
    )
