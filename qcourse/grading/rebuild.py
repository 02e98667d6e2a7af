"""The graded notebook: the master, with the student's work copied in as inert text and pictures."""

import html
import json
from typing import Any

from qcourse.grading.document import Figure
from qcourse.grading.layout import Layout
from qcourse.grading.model import Autograded, AutoMark, Master
from qcourse.grading.prose import printed_by

JSON = dict[str, Any]
AS_TYPED = '<pre style="white-space:pre-wrap;word-break:normal;font-family:inherit;margin:0">'


def _inert(text: str) -> str:
    """Markdown that shows the text as typed. Formgrader would run any HTML in it."""
    shown = html.escape(text, quote=False).translate({ord(c): f"&#{ord(c)};" for c in "[`"})
    return f"{AS_TYPED}{shown}</pre>"


def _markdown(source: str) -> JSON:
    return {"cell_type": "markdown", "metadata": {}, "source": source}


def _code(source: str, outputs: list[JSON]) -> JSON:
    cell = {"cell_type": "code", "metadata": {}, "source": source}
    return cell | {"outputs": outputs, "execution_count": None}


def _figures(label: str, figures: list[Figure]) -> JSON:
    shown = [{"output_type": "display_data", "metadata": {}, "data": dict([f])} for f in figures]
    return _code(f"# {label}, as submitted", shown)


def _outputs(auto: AutoMark) -> list[JSON]:
    lines = [
        f"{'✓' if part['passed'] else '✗'} {part['label']} ({part['points']:g})"
        for part in auto.parts
    ]
    if auto.diagnosis:
        lines += ["", f"{auto.diagnosis.example}.", auto.diagnosis.why]
    text = {"output_type": "stream", "name": "stdout", "text": "\n".join(lines).strip() + "\n"}
    points: JSON = {"output_type": "execute_result", "metadata": {}, "execution_count": None}
    points["data"] = {"text/plain": str(auto.points)}
    return [text] if auto.points is None else [text, points]


def _elsewhere(master: Master, result: Autograded, index: int) -> str:
    """What a marker must also see at a question: if it has no answer, all the others too."""
    asked = [question.id for question in master.questions if question.index == index]
    if not asked or asked[0] not in result.written:
        return ""
    others = [f"Under {name}:\n{text}" for name, text in result.written.items() if text]
    return "\n\n".join([*([] if result.written[asked[0]] else others), *result.unplaced])


def not_graded(master: Master, result: Autograded) -> bytes:
    """Formgrader needs a notebook to show, since it may hold hand marks for an earlier attempt."""
    cause = _markdown(f"**This work could not be graded.**\n\n{_inert(' '.join(result.notes))}")
    cells = [cause | {"id": "not-graded"}, *master.notebook["cells"]]
    return json.dumps(master.notebook | {"cells": cells, "nbformat_minor": 5}).encode()


def rebuild(
    master: Master, layout: Layout, result: Autograded, pictures: dict[str, list[Figure]]
) -> bytes:
    cells = []
    for index, original in enumerate(master.notebook["cells"]):
        cell, below = dict(original), []
        if answer := "\n\n".join(layout.answers.get(index, [])):
            cell["source"] = answer if cell["cell_type"] == "code" else _inert(answer)
        if elsewhere := _elsewhere(master, result, index):
            title = "**The student's other text, which may hold this answer:**"
            below = [_markdown(f"{title}\n\n{_inert(elsewhere)}")]
        if auto := result.auto_marks.get(cell["metadata"].get("nbgrader", {}).get("grade_id")):
            cell["outputs"] = _outputs(auto)
        cells += [cell, *below]
        for extra in layout.extras.get(index, []):
            cells.append(
                _code(f"# Added or changed by the student\n{extra.source}", [])
                if extra.kind == "code"
                else _markdown(f"**Added by the student:**\n\n{_inert(extra.source)}")
            )
        if printed := printed_by(layout.with_output.get(index, [])):
            stream = {"output_type": "stream", "name": "stdout", "text": printed}
            cells.append(_code("# What it printed, as submitted", [stream]))
        if figures := layout.figures.get(index):
            cells.append(_figures("The student's own output", figures))
    cells += [
        _figures(json.dumps(name, ensure_ascii=False), found) for name, found in pictures.items()
    ]
    cells = [{"id": f"added-{number}"} | cell for number, cell in enumerate(cells)]
    return json.dumps(master.notebook | {"cells": cells, "nbformat_minor": 5}).encode()
