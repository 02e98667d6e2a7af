"""The scorecards of an assignment's whole class, be it qcourse's or an ordinary one."""

from datetime import UTC, datetime
from typing import Any

from qcourse.course import Course
from qcourse.grading.model import GRADED, Autograded, Master
from qcourse.records.borrowed_ids import hold_borrowed_ids
from qcourse.records.gradebook import Book
from qcourse.records.lateness import find_due, find_lateness, penalty_of
from qcourse.records.people import EXCUSED, SheetRow, labelled
from qcourse.records.placing import place_class
from qcourse.records.scorecard import (
    FINAL,
    WAITING,
    Scorecard,
    add_up,
    of_an_absentee,
    unscored,
)
from qcourse.records.store import store_of


def score_class(book: Book) -> list[Scorecard]:
    """Gives the book one card for each person or team, and returns them. Nothing is stored."""
    course, master, penalty = book.course, book.master, penalty_of(book.course)
    stores = [
        s
        for s in map(book.store, course.students())
        if s.attempts.folder.is_dir() or s.autograded.is_dir()
    ]
    cards = [unscored(master, store, book.entry(store.student)) for store in stores]
    book.cards = place_class(book, cards)
    for card in book.handed_in:
        card.team = book.store(card.student).attempts.person.team or card.student
    if book.master.has_variants:
        hold_borrowed_ids(book)
    for card in book.cards:
        rows = [person.rows.get(master.name, SheetRow()) for person in card.people] or [SheetRow()]
        card.is_excused = all(row.exemption == EXCUSED for row in rows)
        find_due(course, master.name, card, rows)
        if card.is_absent:
            of_an_absentee(master, card, book.decisions.missing_zero, datetime.now(UTC))
        else:
            find_lateness(course, card, book.store(card.student).attempts, rows)
            add_up(book.scheme, card, penalty, book.decisions)
    return book.cards


def has_stock_marks(course: Course, master: Master) -> bool:
    """Whether an adopted assignment still has the marks that stock nbgrader gave."""
    graded = course.students(master.name, "autograded") if master.is_adopted else []
    return bool(graded) and not any(store_of(course, master.name, s).result() for s in graded)


def ordinary_cards(assignment: Any) -> list[Scorecard]:
    """Totals only, as the gradebook has them. nbgrader would give 0 to work without marks."""
    return [
        Scorecard(
            work.student.id,
            work.student.id,
            " ".join(filter(None, (work.student.first_name, work.student.last_name))),
            Autograded(GRADED),
            state=WAITING if work.needs_manual_grade else FINAL,
            penalty=min(work.late_submission_penalty, work.score),
            score=work.score - min(work.late_submission_penalty, work.score),
            max_score=assignment.max_score,
            label=labelled(work.student.id),
        )
        for work in assignment.submissions
        if any(
            (grade.auto_score, grade.manual_score) != (None, None)
            for notebook in work.notebooks
            for grade in notebook.grades
        )
    ]
