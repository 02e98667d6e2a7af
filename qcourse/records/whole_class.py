"""The scorecards of an assignment's whole class."""

from datetime import UTC, datetime
from typing import Any

from qcourse.course import Course
from qcourse.grading.model import Master
from qcourse.records.decisions import AllDecisions
from qcourse.records.gradebook import Book
from qcourse.records.lateness import find_due, find_lateness, penalty_of
from qcourse.records.people import EXCUSED, SheetRow
from qcourse.records.placing import place_class
from qcourse.records.scorecard import Scorecard, add_up, of_an_absentee, unscored
from qcourse.records.store import store_of


def unscored_class(course: Course, book: Book, decided: AllDecisions) -> list[Scorecard]:
    """Everyone's card, with all that it needs to be added up."""
    master, decisions = book.master, decided[book.master.name]
    found = (store_of(course, master.name, student) for student in course.students())
    stores = [s for s in found if s.attempts.folder.is_dir() or s.autograded.is_dir()]
    cards = [unscored(master, store, book.entry(store)) for store in stores]
    cards += place_class(course, book, decided, cards)
    for card in cards:
        rows = [person.rows.get(master.name, SheetRow()) for person in card.people] or [SheetRow()]
        card.is_excused = all(row.exemption == EXCUSED for row in rows)
        card.accepted = decisions.accepted.get(card.student, "")
        find_due(course, master.name, card, rows)
        if not card.is_absent:
            find_lateness(course, card, store_of(course, master.name, card.student).attempts, rows)
    return cards


def scorecards(
    course: Course,
    master: Master,
    gradebook: Any,
    decided: AllDecisions | None = None,
) -> tuple[Book, list[Scorecard]]:
    """The state of every mark, with one card for each person or team. This changes nothing."""
    book, penalty = Book(gradebook, master), penalty_of(course)
    decided = AllDecisions(course, gradebook) if decided is None else decided
    cards = [card for card in unscored_class(course, book, decided) if not card.is_set_aside]
    for card in cards:
        if card.is_absent:
            of_an_absentee(master, card, decided[master.name].missing_zero, datetime.now(UTC))
        else:
            add_up(master, card, penalty)
    return book, cards
