"""Write each student's feedback, the class report and grades.csv."""

import csv
import functools
import hashlib
import io
import json
import os
import re
import secrets
import statistics
from collections import Counter
from dataclasses import replace
from urllib.parse import quote

import jinja2
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from qcourse.course import Course, write_whole
from qcourse.grading.document import read_cell
from qcourse.grading.model import Master, code_digest
from qcourse.lexing import defined_in
from qcourse.records.attempts import SECRET, TIMESTAMP
from qcourse.records.facts import Entry
from qcourse.records.scorecard import OUT_OF_DATE, Scorecard, number
from qcourse.records.store import Store, copy_stamps
from qcourse.reports.overview import commonest_mistakes, histogram, needing_a_person, why_it_waits
from qcourse.reports.tiers import tier_of
from qcourse.runtime.diagnosis import NOT_WRITTEN

LEXER, FORMATTER = PythonLexer(), HtmlFormatter(nowrap=True)


@functools.lru_cache(maxsize=1024)
def _coloured(code: str) -> Markup:
    return Markup(highlight(code, LEXER, FORMATTER))


def _with_code(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


@functools.cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("qcourse.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "coloured": _coloured, "with_code": _with_code}
    environment.globals |= {"NOT_WRITTEN": NOT_WRITTEN, "OUT_OF_DATE": OUT_OF_DATE}
    return environment.get_template(name)


def write_class_files(course: Course, master: Master, cards: list[Scorecard]) -> None:
    folder, tiers = course.reports(master.name), {card: tier_of(master, card) for card in cards}
    write_whole(folder / "grades.csv", _grades(master, cards).encode())
    write_whole(folder / "mistakes.csv", _mistakes(cards).encode())
    graded = [card for card in cards if card.score is not None]
    marks = ([*card.functions.values(), *card.questions] for card in graded)
    unplaced = course.unplaced(master.name)
    pages = {card: Store(course, master.name, card.student).feedback for card in cards}
    page = _template("report.html").render(
        master=master,
        cards=cards,
        graded=graded,
        exercises=list(zip(*marks, strict=True)),
        median=statistics.median(card.score or 0 for card in graded) if graded else None,
        tier_of=tiers,
        tiers=Counter(t.name for t in sorted(tiers.values(), key=lambda t: t.rank) if t.name),
        histogram=histogram(cards),
        mistakes=commonest_mistakes(cards),
        groups=needing_a_person(cards),
        unplaced=unplaced.read_text("utf-8").splitlines() if unplaced.exists() else [],
        links={card: quote(os.path.relpath(page, folder)) for card, page in pages.items()},
        paths={card: os.path.relpath(page, course.root) for card, page in pages.items()},
        numbers={card: index for index, card in enumerate(cards)},
    )
    write_whole(folder / "report.html", page.encode())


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
    text = _template("feedback.html").render(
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


def as_text(value: str) -> str:
    """A spreadsheet would take these first characters for the start of a formula."""
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value


def _mistakes(cards: list[Scorecard]) -> str:
    out = io.StringIO()
    sheet = csv.writer(out)
    sheet.writerow(["student", "function", "mistake", "line", "explanation", "repair"])
    for card in cards:
        for mark in card.functions.values():
            if (found := mark.diagnosis) and mark.automatic is not None:
                example = found.example and f"{found.example[0].upper()}{found.example[1:]}."
                said = f"{found.why} {example}".strip()
                # A spreadsheet would take a decorator for a formula. A comment line harms neither.
                repair = (
                    f"#\n{found.repair}" if as_text(found.repair) != found.repair else found.repair
                )
                texts = card.student, mark.name, found.mistake, found.line, said
                sheet.writerow([*map(as_text, texts), repair])
    return out.getvalue()


def _grades(master: Master, cards: list[Scorecard]) -> str:
    out = io.StringIO()
    sheet = csv.writer(out)
    cells = [*master.functions, *(question.id for question in master.questions)]
    rest = ["late_penalty", "late", "tier", "waiting_for_hand_marks", "name", "notes"]
    sheet.writerow(["student", "status", "score", "max_score", *cells, *rest])
    for card in cards:
        marks = [*card.functions.values(), *card.questions]
        values = [
            card.score,
            card.max_score,
            *(mark.earned for mark in marks),
            card.penalty or None,
        ]
        notes = [*card.notes, *filter(None, map(why_it_waits, marks))]
        texts = ["late" * card.late, tier_of(master, card).name, " ".join(card.waiting), card.name]
        texts = [as_text(text) for text in (*texts, " ".join(notes))]
        sheet.writerow([as_text(card.student), card.status, *map(number, values), *texts])
    return out.getvalue()
