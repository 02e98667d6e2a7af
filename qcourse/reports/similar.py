"""similar.csv, and the page that shows each pair side by side. Only the instructor sees them."""

import contextlib
import csv
import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

from markupsafe import Markup

from qcourse import source
from qcourse.course import Course, write_whole
from qcourse.errors import CourseError
from qcourse.grading.document import Cell, Unreadable, read_cell
from qcourse.grading.layout import lay_out
from qcourse.grading.model import GRADED, WAITS, Master, code_digest
from qcourse.grading.own_work import CODE, PROSE, TRACES, own_work
from qcourse.grading.submission import choose
from qcourse.records.gradebook import Book
from qcourse.records.matching import grouped
from qcourse.records.scorecard import Scorecard
from qcourse.records.spreadsheets import as_csv
from qcourse.reports.pages import as_text, template
from qcourse.runtime.diagnosis import NOT_WRITTEN
from qcourse.similarity.fingerprints import Span, comments_in
from qcourse.similarity.pairs import COMMENTS, MISTAKES, Evidence, Work, similar_pairs

SOLUTION = "(solution)"
MOST_SHOWN = 200  # pairs on the page; the table has all
SHARED = {
    CODE: "code that is {likeness:.0%} alike, apart from names and layout",
    PROSE: "text that is {likeness:.0%} the same",
    COMMENTS: "comments with the same words",
    MISTAKES: "the same wrong result",
    TRACES: "traces of one and the same file, such as a cell's id or when it was run",
}


def _work(sections: dict[str, str]) -> Work:
    work = {(key.split()[0], key.split(" ", 1)[1]): text for key, text in sections.items()}
    return work | {
        (COMMENTS, name): comments_in(text) for (kind, name), text in work.items() if kind == CODE
    }


def _of_card(master: Master, card: Scorecard) -> Work:
    work = _work(card.result.own_work)
    for notebook in master.notebooks:
        for test in notebook.tests:
            found = card.cells[master.qualified(notebook.title, test.id)].diagnosis
            if found and found != NOT_WRITTEN and found.mistake != WAITS:
                work[MISTAKES, f"{notebook.title}/{test.function}"] = " ".join(
                    found.example.split()
                )
    return work


def work_in(master: Master, notebooks: dict[str, list[Cell]]) -> Work:
    """For work that is not graded here. `notebooks` are by title."""
    pairs = ((one, notebooks[one.title]) for one in master.notebooks if one.title in notebooks)
    sections = (own_work(one, cells, lay_out(one, cells, {})) for one, cells in pairs)
    return _work({key: text for own in sections for key, text in own.items()})


def _earlier_files(course: Course) -> Iterator[tuple[str, Path]]:
    for folder in course.settings.earlier_terms:
        if not (place := course.root / Path(folder).expanduser()).is_dir():
            raise CourseError(f"c.QCourse.earlier_terms names {folder}, which is not a folder.")
        for path in sorted(place.rglob("*.ipynb")):
            if not any(part.startswith(".") for part in path.relative_to(place).parts):
                yield Path(folder, path.relative_to(place)).as_posix(), path


def references_of(
    master: Master, files: dict[str, Path], sources: list[source.JSON]
) -> dict[str, Work]:
    """Earlier terms' work on this assignment and, last, the solution."""
    references = {}
    for name, path in files.items():
        with contextlib.suppress(Unreadable, OSError):  # such as another assignment's notebook
            chosen = choose(master, {path.name: path.read_bytes()})
            references[name] = work_in(master, {t: s.cells for t, s in chosen.items()})
    solved = {
        notebook.title: [read_cell(c) for c in own["cells"] if source.role(c).get("solution")]
        for notebook, own in zip(master.notebooks, sources, strict=True)
    }
    for cell in (cell for cells in solved.values() for cell in cells):
        cell.source = re.sub(r"(?m)^.*(BEGIN|END) SOLUTION.*\n?", "", cell.source)
    return references | {SOLUTION: work_in(master, solved)}


def _in_words(master: Master, evidence: Evidence, people: int) -> tuple[str, str]:
    """Where the pair is alike, and how."""
    name = evidence.section.name.removeprefix(f"{master.title}/" * (not master.members))
    shared = SHARED[evidence.section.kind].format(likeness=evidence.likeness)
    rarity = (
        f"{evidence.others} of {people - 2} others come" if evidence.others else "nobody else comes"
    )
    return name, f"{shared}; {rarity} as close"


def _summary(words: list[tuple[str, str]]) -> str:
    places = grouped((how, where) for where, how in words)
    return " ".join(f"In {', '.join(where)}: {how}." for how, where in places.items())


def _marked(text: str, spans: list[Span]) -> Markup:
    """The spans are in order, and may overlap."""
    marked, done = Markup(), 0
    for start, end in spans:
        start, end = max(start, done), max(end, done)
        marked, done = (
            marked + Markup("%s<mark>%s</mark>") % (text[done:start], text[start:end]),
            end,
        )
    return marked + text[done:]


def write_similar(book: Book, sources: list[source.JSON]) -> None:
    """Searches again only if the work has changed. `sources` are the assignment's own notebooks."""
    master, folder = book.master, book.course.reports(book.master.name)
    cards = list(
        {card.team: card for card in book.handed_in[::-1] if card.status == GRADED}.values()
    )[::-1]
    files = dict(_earlier_files(book.course))
    inputs = [(card.who, card.result.submission, card.result.grader) for card in cards], files
    changed = [path.stat().st_mtime for path in files.values()]
    digest = hashlib.sha256(
        repr((inputs, changed, master.digest, code_digest("similarity"))).encode()
    )
    stamp = f"<!doctype html><!-- {digest.hexdigest()} -->".encode()
    page, table = folder / "similar.html", folder / "similar.csv"
    if table.exists() and page.exists() and page.read_bytes().startswith(stamp):
        return

    references = references_of(master, files, sources)
    earlier = (text for texts in master.earlier.values() for text in texts)
    handout = [*(cell["source"] for cell in master.notebook["cells"]), *earlier]
    pairs = similar_pairs([_of_card(master, c) for c in cards], [*references.values()], handout)
    ids = [*(card.row_id for card in cards), *references]
    words = [[_in_words(master, one, len(ids)) for one in pair.evidence] for pair in pairs]
    rows = (
        [ids[p.first], ids[p.second], _summary(said)] for p, said in zip(pairs, words, strict=True)
    )
    write_whole(
        table, as_csv([["student", "other", "evidence"], *([*map(as_text, r)] for r in rows)])
    )
    names = [*(card.who for card in cards), *references]
    shown = template("similar.html").render(
        master=master,
        pairs=pairs[:MOST_SHOWN],
        count=len(pairs),
        names=names,
        words=words,
        marked=_marked,
    )
    write_whole(page, stamp + shown.encode())


def listed_pairs(book: Book) -> list[dict[str, str]]:
    """As the last grading found them."""
    path = book.course.reports(book.master.name) / "similar.csv"
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines())) if path.exists() else []
