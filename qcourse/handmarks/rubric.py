"""What the source notebook tells a marker: the question, the model answer and the rubric."""

import ast
import itertools
import re
from dataclasses import dataclass, field

from nbgrader.preprocessors import ClearMarkScheme, ClearSolutions

from qcourse.build.sources import read_filled_in
from qcourse.course import Course
from qcourse.grading.model import Master
from qcourse.lexing import defined_in, squeezed
from qcourse.reports.written import as_markdown, attached_to, prompt
from qcourse.source import JSON, Test, code_cells, is_test, name_of, role, statements

POINTS, UNIT = r"(?P<points>[-+−]?\d*[.,]?\d+)", r"(?: *(?:points?|pts?|marks?)\b)?"
TITLE = re.compile(r"(?im)^[#*_ ]*rubric(?: \(.*?\))?[*_ ]*(?::[*_ ]*|$)")
BULLET = re.compile(r"(?m)^[# ]*(?:[-*+]|\d+[.)]) +")
LIST_END = re.compile(r"\n\s*\n(?![#\s]*(?:[-*+]|\d+[.)]) )")
NEXT_ITEM = re.compile(rf"(?:[;,.] +(?:and )?|[;,.]?\n)(?=[-+−]?\d*[.,]?\d+{UNIT} for )")
NEXT_SENTENCE = re.compile(r"(?<=\.)(?<!\.\w\.|vs\.|cf\.) +(?=[A-Z])")
FORMS = [
    re.compile(rf"[*_]*{POINTS}{UNIT}[*_]*(?: for |[*_]*:[*_]* | [-–—] )(?P<text>.+)"),
    re.compile(rf"[*_]*[(\[]{POINTS}{UNIT}[)\]][*_:]* (?P<text>.+)"),
    re.compile(rf"(?P<text>.+?)(?: [(\[]|: | [-–—] ){POINTS}{UNIT}[)\]]?"),
]


@dataclass
class Guide:
    """For one graded cell. The texts are markdown."""

    title: str
    prompt: str
    model: str
    items: dict[str, float]  # by wording
    commented: str  # the cell that holds its comments in the gradebook
    label: str = ""  # what its comment begins with there, if that cell is shared
    pictures: dict[str, str] = field(default_factory=dict)


def _item(text: str) -> tuple[str, float] | None:
    for form in FORMS:
        if found := form.fullmatch(squeezed(text).rstrip(".;,")):
            return found["text"], float(found["points"].replace("−", "-").replace(",", "."))
    return None


def read_rubric(model: str) -> tuple[str, dict[str, float]]:
    """The model answer without its rubric, and the items. If one is unreadable, none is read."""
    if not (title := TITLE.search(model)):
        return model, {}
    rest = model[title.end() :].lstrip("\n ")
    body, *after = LIST_END.split(rest, maxsplit=1)
    if BULLET.match(body):
        texts = BULLET.split(body)[1:]
    else:
        *texts, last = NEXT_ITEM.split(body)
        last, *remark = NEXT_SENTENCE.split(last, maxsplit=1)
        texts, after = [*texts, last], [*remark, *after]
    items = dict(filter(None, map(_item, texts)))
    if len(items) < len(texts):
        return model, {}
    return "\n\n".join([model[: title.start()].strip(), *after]).strip(), items


def _hidden(course: Course, source: str) -> list[str]:
    """The solutions and mark schemes in a cell."""
    solution, scheme = ClearSolutions(config=course.config), ClearMarkScheme(config=course.config)
    pairs = [
        (solution.begin_solution_delimeter, solution.end_solution_delimeter),
        (scheme.begin_mark_scheme_delimeter, scheme.end_mark_scheme_delimeter),
    ]
    patterns = (rf"{re.escape(a)}.*\n((?s:.*?))^.*{re.escape(b)}" for a, b in pairs)
    return [part for pattern in patterns for part in re.findall(pattern, source, re.M)]


def _of_function(master: Master, notebook: JSON, test: Test) -> Guide:
    cells, name = code_cells(notebook), test.function.rpartition("/")[2]
    above = itertools.takewhile(lambda cell: not is_test(cell) or name_of(cell) != test.id, cells)
    homes = [cell for cell in above if role(cell).get("solution")][::-1] or cells
    home = next((cell for cell in homes if name in defined_in(cell["source"])), homes[0])
    shared = {*defined_in(home["source"])} & {*master.functions}
    nodes = [node for node in statements(home) if getattr(node, "name", "") == name]
    said = nodes and ast.get_docstring(nodes[-1])  # type: ignore[arg-type]
    code = ast.get_source_segment(home["source"], nodes[-1]) if nodes else None
    model = re.sub(r"(?m)^ *#+ *(BEGIN|END) SOLUTION.*\n?", "", code or home["source"])
    asked = f"Write `{name}`. {(said or '').partition(chr(10))[0]}"
    label = f"`{name}`: " * (len(shared) > 1)
    return Guide(name, asked, as_markdown(model, "code"), {}, name_of(home), label)


def guides(course: Course, master: Master) -> dict[str, Guide]:
    """By graded cell, the questions first."""
    sources = [read_filled_in(course, master.name, one.title) for one in master.notebooks]
    notebook, found = master.joined(sources), {}
    for question in master.questions:
        cell = notebook["cells"][question.index]
        whole = "" if question.is_task else cell["source"]
        model, items = read_rubric("\n".join(_hidden(course, cell["source"])) or whole)
        asked, model = prompt(master, question), as_markdown(model, cell["cell_type"])
        pictures = attached_to(notebook["cells"], question)
        found[question.id] = Guide(question.id, asked, model, items, question.id, "", pictures)
    return found | {test.id: _of_function(master, notebook, test) for test in master.tests}
