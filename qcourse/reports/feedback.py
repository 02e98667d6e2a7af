"""Each student's feedback page."""

import contextlib
import hashlib
import json
import secrets

from qcourse.course import write_whole
from qcourse.grading.model import Master, code_digest
from qcourse.grading.workers import grade_all
from qcourse.records.attempts import SECRET, TIMESTAMP
from qcourse.records.scorecard import Scorecard
from qcourse.records.store import Store, copy_stamps
from qcourse.reports.pages import template
from qcourse.reports.tiers import tier_of
from qcourse.reports.typeset import typeset
from qcourse.reports.written import answer, attached_to, figures_in, prompt

FEWEST_PAGES_FOR_A_POOL = 120


def stamp_of(master: Master, card: Scorecard) -> bytes:
    """The start of the page, which changes whenever anything that it shows does."""
    # The rest of a result is in the card's marks, or follows from the submission and the master.
    work = card.status, card.result.submission, card.result.written, card.result.unplaced
    inputs = repr((master.digest, code_digest("reports"), card, work))
    return f"<!doctype html><!-- {hashlib.sha256(inputs.encode()).hexdigest()} -->".encode()


def _is_current(store: Store, card: Scorecard) -> bool:
    with contextlib.suppress(FileNotFoundError), store.feedback.open("rb", buffering=0) as page:
        return page.read(len(card.stamp)) == card.stamp
    return False


def write_page(master: Master, job: tuple[Store, Scorecard]) -> None:
    store, card = job
    notebooks = [path.read_bytes() for path in store.notebooks(master) if card.score is not None]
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
        comments=card.comments,
        typeset=typeset,
    )
    # nbgrader's exchange hands a page only to a student who has a notebook of its name.
    for title in {notebook.title for notebook in master.notebooks} - {master.name}:
        write_whole(store.feedback.with_name(f"{title}.html"), card.stamp + text.encode())
    write_whole(store.feedback, card.stamp + text.encode())


def write_feedback(master: Master, jobs: list[tuple[Store, Scorecard]]) -> None:
    """Writes the pages that have changed, on all cores if they are many."""
    for store, _ in jobs:
        copy_stamps(store.attempts.folder, folder := store.feedback.parent)
        for name in TIMESTAMP, SECRET:  # release_feedback crashes without them
            if not (folder / name).exists():
                write_whole(folder / name, secrets.token_hex().encode() if name == SECRET else b"")
    if len(stale := [job for job in jobs if not _is_current(*job)]) >= FEWEST_PAGES_FOR_A_POOL:
        list(grade_all(master, enumerate(stale), len(stale), None, write_page))
    for job in (job for job in stale if not _is_current(*job)):  # also any that a worker failed at
        write_page(master, job)
