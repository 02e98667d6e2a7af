"""The class report, grades.csv and mistakes.csv."""

import os
import statistics
from collections import Counter
from collections.abc import Iterator
from urllib.parse import quote

from qcourse.course import write_whole
from qcourse.grading.model import Master
from qcourse.records.gradebook import Book
from qcourse.records.hand_marks import number
from qcourse.records.people import EXCUSED
from qcourse.records.scorecard import Scorecard
from qcourse.records.spreadsheets import Row, as_csv
from qcourse.reports.overview import (
    by_exercise,
    commonest_mistakes,
    histogram,
    needing_a_person,
    when_due,
    why_it_waits,
    worth_knowing,
)
from qcourse.reports.pages import as_text, template
from qcourse.reports.similar import listed_pairs
from qcourse.reports.summary import PLACE
from qcourse.reports.tiers import tier_of


def write_class_files(book: Book) -> None:
    course, master, cards = book.course, book.master, book.cards
    folder, tiers = course.reports(master.name), {card: tier_of(master, card) for card in cards}
    write_whole(folder / "grades.csv", as_csv(_grades(master, cards)))
    write_whole(folder / "mistakes.csv", as_csv(_mistakes(cards)))
    (folder / "unplaced.txt").unlink(missing_ok=True)  # which 0.2.0 kept in place of the roster
    graded = [card for card in book.handed_in if card.score is not None]
    paths = {
        card: os.path.relpath(book.store(card.student).feedback, course.root)
        for card in book.handed_in
    }
    page = template("report.html").render(
        master=master,
        cards=cards,
        handed_in=book.handed_in,
        graded=graded,
        exercises=by_exercise(master, graded),
        median=statistics.median(card.score or 0 for card in graded) if graded else None,
        tier_of=tiers,
        tiers=Counter(t.name for t in sorted(tiers.values(), key=lambda t: t.rank) if t.name),
        histogram=histogram(graded),
        mistakes=commonest_mistakes(cards),
        urgent=needing_a_person(master.name, cards),
        others=worth_knowing(cards),
        similar=listed_pairs(book),
        unplaced=book.unplaced,
        how_to_place=PLACE.replace("ASSIGNMENT", master.name),
        due=book.due,
        links={card: quote(f"../../{path}") for card, path in paths.items()},
        paths=paths,
        numbers={card: index for index, card in enumerate(cards)},
    )
    write_whole(folder / "report.html", page.encode())


def _mistakes(cards: list[Scorecard]) -> Iterator[Row]:
    yield ["student", "function", "mistake", "line", "explanation", "repair"]
    for card, mark in ((c, mark) for c in cards for mark in c.functions.values()):
        if (found := mark.diagnosis) and mark.automatic is not None:
            example = found.example and f"{found.example[0].upper()}{found.example[1:]}."
            texts = (
                card.row_id,
                mark.name,
                found.mistake,
                found.line,
                f"{found.why} {example}\n{found.trace}".strip(),
            )
            # A spreadsheet would take a decorator for a formula. A comment line harms neither.
            yield [
                *map(as_text, texts),
                "#\n" * (as_text(found.repair) != found.repair) + found.repair,
            ]


def _notes(card: Scorecard) -> list[str]:
    shows_dates = card.due and (card.late or card.is_extended) and not card.has_time
    return [
        *card.notes,
        *[f"{number(card.deduction)} deducted: {card.deduction_reason}"] * bool(card.deduction),
        *filter(None, map(why_it_waits, [*card.functions.values(), *card.questions])),
        *([f"It was {when_due(card)}."] if shows_dates else []),
        *(f"{title}. {said}".strip() for title, said in (card.holds | card.remarks).items()),
    ]


def _grades(master: Master, cards: list[Scorecard]) -> Iterator[Row]:
    first = ["student", "status", "score", "max_score"]
    rest = ["late_penalty", "late", "tier", "waiting_for_hand_marks", "name", "notes"]
    cells = [*master.functions, *(question.id for question in master.questions)]
    yield [*first, *(f"{c} (exercise)" if c in first + rest else as_text(c) for c in cells), *rest]
    for card in cards:
        yield [
            as_text(card.row_id),
            EXCUSED if card.is_excused else card.status,
            *map(number, [None if card.is_excused else card.score, card.max_score]),
            *(number(mark.earned) for mark in [*card.functions.values(), *card.questions]),
            number(card.penalty or None),
            "late" * card.late,
            *map(as_text, [tier_of(master, card).name, " ".join(card.waiting), card.name]),
            as_text(" ".join(_notes(card))),
        ]
