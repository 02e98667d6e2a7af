"""What the source notebook tells a marker of each graded cell: what was asked, and the answer."""

import ast
import re
from typing import Any

from qcourse.build.sources import read_filled_in
from qcourse.course import Course
from qcourse.grading.model import Master
from qcourse.records.mark_scheme import answer_cell
from qcourse.records.rubric import model_and_items
from qcourse.reports.typeset import typeset
from qcourse.reports.written import as_markdown, attached_to, prompt
from qcourse.source import JSON, Test, statements


def _guide(title: str, asked: str, model: str, pictures: dict[str, str]) -> dict[str, Any]:
    texts = {"prompt": asked, "model": model}
    return {"title": title} | {
        k: typeset(text, pictures, with_links=True) for k, text in texts.items()
    }


def _of_function(cells: list[JSON], test: Test) -> dict[str, Any]:
    home, name = answer_cell(cells, test), test.function.rpartition("/")[2]
    source, nodes = (home["source"], statements(home)) if home else ("", [])
    definitions = (node for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef))
    own = next((node for node in definitions if node.name == name), None)
    code = (own and ast.get_source_segment(source, own)) or source
    summary = ((own and ast.get_docstring(own)) or "").partition("\n")[0]
    model = as_markdown(re.sub(r"(?m)^ *#+ *(BEGIN|END) SOLUTION.*\n?", "", code), "code")
    return _guide(test.function, f"Write `{name}`. {summary}", model, {})


def guides(course: Course, master: Master) -> dict[str, dict[str, Any]]:
    """By cell, the questions first: its `title`, and its `prompt` and `model` answer as HTML."""
    sources = [read_filled_in(course, master.name, one.title) for one in master.notebooks]
    cells = master.joined(sources)["cells"]
    return {
        question.id: _guide(
            question.id,
            prompt(master, question),
            as_markdown(model_and_items(course, question)[0], cells[question.index]["cell_type"]),
            attached_to(cells, question),
        )
        for question in master.questions
    } | {test.id: _of_function(cells, test) for test in master.tests}
