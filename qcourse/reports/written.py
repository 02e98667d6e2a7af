"""A question, and a student's answer with its pictures, as markers and students see them."""

import re
from typing import Any

from qcourse.grading.document import PICTURES, address
from qcourse.grading.model import Autograded, Master, Question

LABEL_WORDS = 6  # an answer's cell that gives more holds some of the question


def as_markdown(text: str, cell_type: str) -> str:
    return f"~~~~~~python\n{text}\n~~~~~~" if text.strip() and cell_type == "code" else text


def prompt(master: Master, question: Question) -> str:
    """As it was handed out: in the cell above the answer, in the answer's own, or both."""
    above, own = (master.notebook["cells"][question.index - n] for n in (1, 0))
    given = re.sub(r"(?m)^.*(YOUR \w+ HERE|raise NotImplementedError).*", "", own["source"])
    is_asked_above = (
        above["cell_type"] == "markdown"
        and not question.is_task
        and question.index not in (0, *(other.index + 1 for other in master.questions))
    )
    texts = [above["source"]] if is_asked_above else []
    if not texts or len(given.split()) > LABEL_WORDS:
        texts.append(as_markdown(given.strip(), own["cell_type"]))
    return "\n\n".join(texts)


def answer(master: Master, question: Question, result: Autograded) -> str:
    cell = master.notebook["cells"][question.index]
    return as_markdown(result.written.get(question.id, ""), cell["cell_type"])


def figures_in(cells: list[dict[str, Any]]) -> dict[str, str]:
    """The pictures in these cells of a graded notebook, as data URLs by their addresses."""
    outputs = (output for cell in cells for output in cell.get("outputs", []))
    shown = (output["data"] for output in outputs if output["output_type"] == "display_data")
    return {
        address(encoded): f"data:{kind};base64,{encoded}"
        for data in shown
        for kind, encoded in data.items()
        if kind in PICTURES.values()
    }


def attached_to(cells: list[dict[str, Any]], question: Question) -> dict[str, str]:
    """The instructor's own pictures at a question, likewise."""
    return {
        f"attachment:{name}": f"data:{kind};base64,{''.join(encoded)}"
        for cell in (cells[question.index], cells[question.index - 1])
        for name, data in cell.get("attachments", {}).items()
        for kind, encoded in data.items()
    }
