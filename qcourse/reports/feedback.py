"""Each student's feedback page."""

import hashlib
import json
import re
import secrets
from dataclasses import replace

from qcourse.course import write_whole
from qcourse.grading.document import read_cell
from qcourse.grading.model import Master, code_digest
from qcourse.lexing import defined_in
from qcourse.records.attempts import SECRET, TIMESTAMP
from qcourse.records.facts import Entry
from qcourse.records.scorecard import Scorecard
from qcourse.records.store import Store, copy_stamps
from qcourse.reports.pages import template
from qcourse.reports.tiers import tier_of


def write_feedback(master: Master, card: Scorecard, store: Store) -> None:
    """Only if what it shows has changed."""
    folder = store.feedback.parent
    copy_stamps(store.attempts.folder, folder)
    for name in TIMESTAMP, SECRET:  # release_feedback crashes without them
        if not (folder / name).exists():
            write_whole(folder / name, secrets.token_hex().encode() if name == SECRET else b"")
    shown = replace(card, entry=Entry(comments=card.entry.comments))
    inputs = repr((master.digest, code_digest("reports"), shown))
    stamp = f"<!doctype html><!-- {hashlib.sha256(inputs.encode()).hexdigest()} -->".encode()
    if store.feedback.exists():
        with store.feedback.open("rb") as page:
            if page.read(len(stamp)) == stamp:
                return

    cells = json.loads(store.notebook.read_bytes())["cells"] if card.score is not None else []
    figures = [
        next(iter(output["data"].items()))
        for cell in cells
        for output in cell.get("outputs", [])
        if output["output_type"] == "display_data"
    ]
    text = template("feedback.html").render(
        master=master,
        card=card,
        tier=tier_of(master, card),
        figures=list(dict.fromkeys(figures)),
        prompts=_prompts(master),
        comments=_comments(master, card),
    )
    write_whole(store.feedback, stamp + text.encode())


def _prompts(master: Master) -> dict[str, str]:
    """Each question's wording, from the cell above its answer, without markdown's marks."""
    cells = master.notebook["cells"]
    texts = {q.id: cells[q.index - (not q.is_task)]["source"] for q in master.questions}
    return {name: re.sub(r"(?m)^#+ .*|[*`]", "", text).strip() for name, text in texts.items()}


def _comments(master: Master, card: Scorecard) -> dict[str, str]:
    """The marker's comments, by the question or the functions that their cell holds."""
    comments = dict(card.entry.comments)
    for cell in map(read_cell, master.notebook["cells"] if comments else []):
        functions = [name for name in defined_in(cell.source) if name in master.functions]
        if cell.kind == "code" and cell.labels[0] in comments and functions:
            comments[", ".join(functions)] = comments.pop(cell.labels[0])
    return comments
