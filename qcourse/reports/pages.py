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
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from qcourse.course import Course, write_whole
from qcourse.grading.document import read_cell
from qcourse.grading.model import Master
from qcourse.kit.diagnosis import NOT_WRITTEN
from qcourse.records.store import SECRET, TIMESTAMP, Store, copy_stamps
from qcourse.reports.overview import commonest_mistakes, histogram, needing_a_person
from qcourse.reports.standing import Standing, number

UNPLACED = "unplaced.txt"
LEXER, FORMATTER = PythonLexer(), HtmlFormatter(nowrap=True)


@functools.lru_cache(maxsize=1024)
def _coloured(code: str) -> Markup:
    return Markup(highlight(code, LEXER, FORMATTER))


@functools.cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("qcourse.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "coloured": _coloured}
    environment.globals["NOT_WRITTEN"] = NOT_WRITTEN
    return environment.get_template(name)


def write_reports(
    course: Course, master: Master, standings: list[Standing], stores: list[Store]
) -> None:
    for standing, store in zip(standings, stores, strict=True):
        _write_feedback(master, standing, store)
    folder = course.reports(master.name)
    write_whole(folder / "grades.csv", _grades(master, standings).encode())
    graded = [s for s in standings if s.score is not None]
    lines = ([*s.functions.values(), *s.questions] for s in graded)
    unplaced = folder / UNPLACED
    page = _template("report.html").render(
        master=master,
        standings=standings,
        graded=graded,
        exercises=list(zip(*lines, strict=True)),
        median=statistics.median(s.score or 0 for s in graded) if graded else None,
        tiers=Counter(s.tier for s in sorted(graded, key=lambda s: s.tiers_reached) if s.tier),
        histogram=histogram(standings),
        mistakes=commonest_mistakes(standings),
        groups=needing_a_person(standings),
        unplaced=unplaced.read_text("utf-8").splitlines() if unplaced.exists() else [],
        links={s.student: quote(os.path.relpath(s.feedback, folder)) for s in stores},
    )
    write_whole(folder / "report.html", page.encode())


def _write_feedback(master: Master, standing: Standing, store: Store) -> None:
    folder = store.feedback.parent
    copy_stamps(store.autograded, folder)
    for name in TIMESTAMP, SECRET:  # release_feedback crashes without them
        if not (folder / name).exists():
            write_whole(folder / name, secrets.token_hex().encode() if name == SECRET else b"")
    inputs = repr((master.digest, replace(standing.record, resubmitted=False)))
    stamp = f"<!doctype html><!-- {hashlib.sha256(inputs.encode()).hexdigest()} -->".encode()
    if store.feedback.exists():
        with store.feedback.open("rb") as page:
            if page.read(len(stamp)) == stamp:
                return

    cells = json.loads(store.notebook.read_bytes())["cells"] if store.notebook.exists() else []
    figures = [
        next(iter(output["data"].items()))
        for cell in cells
        for output in cell.get("outputs", [])
        if output["output_type"] == "display_data"
    ]
    text = _template("feedback.html").render(
        master=master,
        standing=standing,
        record=standing.record,
        figures=list(dict.fromkeys(figures)),
        prompts=_prompts(master),
        comments=_comments(master, standing),
    )
    write_whole(store.feedback, stamp + text.encode())


def _prompts(master: Master) -> dict[str, str]:
    """Each question's wording, from the cell above its answer, without markdown's marks."""
    cells = master.notebook["cells"]
    texts = {q.id: cells[q.index - (not q.is_task)]["source"] for q in master.questions}
    return {name: re.sub(r"(?m)^#+ .*|[*`]", "", text).strip() for name, text in texts.items()}


def _comments(master: Master, standing: Standing) -> dict[str, str]:
    """The marker's comments by question or by function. Any others are under their cell's id."""
    comments = dict(standing.record.comments)
    for cell in map(read_cell, master.notebook["cells"] if comments else []):
        if cell.kind == "code" and cell.labels[0] in comments:
            for name in [f for f in master.functions if f"def {f}(" in cell.source][:1]:
                comments[name] = comments.pop(cell.labels[0])
    return comments


def as_text(value: str) -> str:
    """A spreadsheet would take these first characters for the start of a formula."""
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value


def _grades(master: Master, standings: list[Standing]) -> str:
    out = io.StringIO()
    sheet = csv.writer(out)
    cells = [*master.functions, *(question.id for question in master.questions)]
    rest = ["late_penalty", "late", "tier", "waiting_for_hand_marks", "name", "notes"]
    sheet.writerow(["student", "status", "score", "max_score", *cells, *rest])
    for s in standings:
        marks = [line.earned for line in [*s.functions.values(), *s.questions]]
        numbers = map(number, [s.score, s.max_score, *marks, s.record.penalty or None])
        late = "late" if s.record.late else ""
        texts = [late, s.tier, " ".join(s.waiting), s.record.name, " ".join(s.notes)]
        sheet.writerow([as_text(s.record.student), s.status, *numbers, *map(as_text, texts)])
    return out.getvalue()
