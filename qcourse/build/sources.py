"""Find the notebooks in `source/` that are qcourse's, and read them as nbgrader would."""

import contextlib
import copy
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import nbformat
from jsonschema import ValidationError
from nbgrader import preprocessors
from nbgrader.nbgraderformat import MetadataValidator, SchemaTooNewError

from qcourse import source
from qcourse.build.autotests import write_out_autotests
from qcourse.course import Course
from qcourse.errors import CourseError, naming, raise_all
from qcourse.grading.model import ADOPTED_AS
from qcourse.source import JSON, read_source

HIDING = ("ClearSolutions", "ClearOutput", "ClearHiddenTests", "ClearMarkScheme")
FORMAT_1 = re.compile(r"(?m)^\s*(?:from|import) qcourse\.(?:kit|catalogue|marking\b.*\bcases)\b")


def notebooks_of(course: Course, name: str) -> dict[str, JSON]:
    """An assignment's notebooks by title, or none if it is left to stock nbgrader.

    A copy has our metadata too, so a notebook counts only under the name that this gives it.
    """
    marked = {}
    for path in sorted(course.folder("source", ".", name).glob("[!.]*.ipynb")):
        if b'"qcourse"' in path.read_bytes() or path.stem == name:
            marked[path.stem] = read_source(path)
    marked = {title: one for title, one in marked.items() if "qcourse" in one["metadata"]}
    titles = {
        title: one["metadata"]["qcourse"].get(ADOPTED_AS, name) for title, one in marked.items()
    }
    if marked and not any(title == wanted for title, wanted in titles.items()):
        title, wanted = min(titles.items())
        raise CourseError(
            f"source/{name}/{title}.ipynb is not under the name that qcourse knows. Rename it "
            f"{wanted}.ipynb, or run `qcourse adopt {name}`."
        )
    return {title: notebook for title, notebook in marked.items() if title == titles[title]}


def is_ours(course: Course, name: str) -> bool:
    """False for an ordinary nbgrader assignment that shares the course."""
    return bool(notebooks_of(course, name))


def sources(course: Course) -> dict[tuple[str, str], JSON]:
    """All of the course's own notebooks that can be read, by assignment and title."""
    found: dict[tuple[str, str], JSON] = {}
    for name in course.assignments():
        with contextlib.suppress(CourseError):  # which is that assignment's trouble
            found |= {(name, title): one for title, one in notebooks_of(course, name).items()}
    return found


def is_format_1(notebook: JSON) -> bool:
    return any(FORMAT_1.search(cell["source"]) for cell in source.code_cells(notebook))


def refuse_old(notebooks: dict[tuple[str, str], JSON]) -> None:
    if old := [name for (name, _), notebook in notebooks.items() if is_format_1(notebook)]:
        raise CourseError(
            f"source/{old[0]} was made for an earlier qcourse. Run `qcourse upgrade`, which saves "
            "a copy and keeps all edits and marks."
        )


def read_filled_in(course: Course, name: str, title: str) -> JSON:
    """With any header and footer, today's cell metadata, its AUTOTESTs and its points."""
    notebook = read_source(course.notebook("source", name, title))
    frame = preprocessors.IncludeHeaderFooter(config=course.config)
    for part, file in ("footer", frame.footer), ("header", frame.header):
        cells = read_source(Path(course.root, file))["cells"] if file else []
        cells = [cell | {"id": f"{part}-{number}"} for number, cell in enumerate(cells)]
        notebook["cells"] = (
            cells + notebook["cells"] if part == "header" else notebook["cells"] + cells
        )
    notebook = MetadataValidator().upgrade_notebook_metadata(nbformat.from_dict(notebook))
    with naming(name, title):
        write_out_autotests(course, name, title, notebook)
        source.fill_in(notebook, course.settings.term)
    return notebook


def metadata_problems(notebook: JSON) -> Iterator[str]:
    """What nbgrader would refuse in the cells' types, ids and points."""
    remedy = "Mend it in JupyterLab's Create Assignment panel."
    validator, uses = MetadataValidator(), Counter[str]()
    for cell in notebook["cells"]:
        uses[source.name_of(cell)] += any(
            map(source.role(cell).get, ["grade", "solution", "locked"])
        )
        try:
            validator.validate_cell(nbformat.from_dict(cell))
        except (ValidationError, SchemaTooNewError) as error:
            cause = str(error).split("\n")[0][:100]
            yield f"nbgrader refuses {source.describe(notebook, cell)}: {cause}. {remedy}"
    yield from (
        f"{count} cells have the id {name}. {remedy}" for name, count in uses.items() if count > 1
    )


def handout_of(course: Course, notebook: JSON) -> JSON:
    """The notebook without solutions, hidden tests, mark schemes, outputs and unused pictures."""
    blank: Any = nbformat.from_dict(copy.deepcopy(notebook))
    steps, problems = [getattr(preprocessors, step)(config=course.config) for step in HIDING], []
    for index, cell in enumerate(blank.cells):
        try:
            for step in steps:
                step.preprocess_cell(cell, {"language": "python"}, index)
        except RuntimeError as error:
            where = source.describe(notebook, notebook["cells"][index])
            problems.append(f"In {where}: {error}. Mend its BEGIN and END lines, or its type.")
        drop_unused_attachments(cell)
    raise_all(problems and [*problems, *metadata_problems(notebook)])
    return json.loads(json.dumps(blank))


def drop_unused_attachments(cell: JSON) -> None:
    """A picture that was pasted into a solution stays attached when the solution is taken out."""
    used = re.findall(r"""attachment:([^)"'>\n]+)""", unquote(cell["source"]))
    for name in set(cell.get("attachments", ())) - {name.strip() for name in used}:
        del cell["attachments"][name]
