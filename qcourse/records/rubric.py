"""Read the model answer and the rubric of a question, as its author writes them in its cell."""

import re

from qcourse.course import Course
from qcourse.grading.model import Question
from qcourse.lexing import squeezed
from qcourse.source import VALUE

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


def model_and_items(course: Course, question: Question) -> tuple[str, dict[str, float]]:
    """From the cell's solutions and mark schemes, or else from all of an answer's cell."""
    # A worker that writes pages imports this module, and must not wait for nbgrader.
    from nbgrader.preprocessors import ClearMarkScheme, ClearSolutions

    solution, scheme = ClearSolutions(config=course.config), ClearMarkScheme(config=course.config)
    pairs = [
        (solution.begin_solution_delimeter, solution.end_solution_delimeter),
        (scheme.begin_mark_scheme_delimeter, scheme.end_mark_scheme_delimeter),
    ]
    patterns = (rf"{re.escape(a)}.*\n((?s:.*?))^.*{re.escape(b)}" for a, b in pairs)
    text = "\n".join(line for line in question.source.split("\n") if not VALUE.search(line))
    hidden = (part for pattern in patterns for part in re.findall(pattern, text, re.M))
    return read_rubric("\n".join(hidden) or ("" if question.is_task else text))
