"""Each student's feedback page."""

import hashlib
import json
import secrets
from dataclasses import replace

from qcourse.course import write_whole
from qcourse.grading.document import read_cell
from qcourse.grading.model import Master, code_digest
from qcourse.lexing import defined_in
from qcourse.records.attempts import SECRET, TIMESTAMP
from qcourse.records.facts import BookEntry
from qcourse.records.scorecard import Scorecard
from qcourse.records.store import Store, copy_stamps
from qcourse.reports.pages import template
from qcourse.reports.tiers import tier_of
from qcourse.reports.typeset import typeset
from qcourse.reports.written import answer, attached_to, figures_in, prompt


def stamp_of(master: Master, card: Scorecard) -> bytes:
    """The start of the page, which changes whenever anything that it shows does."""
    shown = replace(card, entry=BookEntry(comments=card.entry.comments, ticks=card.entry.ticks))
    inputs = repr((master.digest, code_digest("reports"), shown))
    return f"<!doctype html><!-- {hashlib.sha256(inputs.encode()).hexdigest()} -->".encode()


def is_current(master: Master, card: Scorecard, store: Store) -> bool:
    return store.start_of_feedback().startswith(stamp_of(master, card))


def render_feedback(master: Master, card: Scorecard, notebooks: list[bytes]) -> bytes:
    """`notebooks` are the graded ones, if the card has a score."""
    figures = figures_in([cell for one in notebooks for cell in json.loads(one)["cells"]])
    given, result = master.notebook["cells"], card.result
    answers = {q.id: typeset(answer(master, q, result), figures) for q in master.questions}
    unplaced = [typeset(text, figures) for text in result.unplaced]
    in_place = "".join([*answers.values(), *unplaced])
    text = template("feedback.html").render(
        master=master,
        card=card,
        tier=tier_of(master, card),
        figures=[source for source in figures.values() if source not in in_place],
        prompts={q.id: typeset(prompt(master, q), attached_to(given, q)) for q in master.questions},
        answers=answers,
        unplaced=unplaced,
        comments=_comments(master, card),
        typeset=typeset,
    )
    return stamp_of(master, card) + text.encode()


def write_feedback(master: Master, card: Scorecard, store: Store) -> None:
    """Only if what it shows has changed."""
    folder = store.feedback.parent
    copy_stamps(store.attempts.folder, folder)
    for name in TIMESTAMP, SECRET:  # release_feedback crashes without them
        if not (folder / name).exists():
            write_whole(folder / name, secrets.token_hex().encode() if name == SECRET else b"")
    if not is_current(master, card, store):
        paths = store.notebooks(master) if card.score is not None else []
        write_whole(store.feedback, render_feedback(master, card, [p.read_bytes() for p in paths]))
    for title in {notebook.title for notebook in master.notebooks} - {master.name}:
        # nbgrader's exchange hands a page only to a student who has a notebook of its name.
        write_whole(folder / f"{title}.html", store.feedback.read_bytes())


def _comments(master: Master, card: Scorecard) -> dict[str, str]:
    """The marker's comments, by the question or the functions that their cell holds."""
    comments = dict(card.entry.comments)
    for cell in map(read_cell, master.notebook["cells"] if comments else []):
        functions = [name for name in defined_in(cell.source) if name in master.functions]
        if cell.kind == "code" and cell.labels[0] in comments and functions:
            comments[", ".join(functions)] = comments.pop(cell.labels[0])
    return comments
