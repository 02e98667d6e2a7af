"""The scorecards of an assignment's whole class."""

from datetime import UTC, datetime, timedelta
from typing import Any

from qcourse.course import Course
from qcourse.grading.model import GRADED, Autograded, Master
from qcourse.records.decisions import AllDecisions, Decisions
from qcourse.records.enrolment import NOT_LOADED, enrol
from qcourse.records.gradebook import Book
from qcourse.records.lateness import find_due, find_lateness, penalty_of
from qcourse.records.roster import same_id, spellings, words
from qcourse.records.scorecard import (
    MISSING,
    Scorecard,
    add_up,
    of_an_absentee,
    unscored,
)
from qcourse.records.store import store_of


def called(text: str, cards: list[Scorecard]) -> list[Scorecard]:
    """Those whom an instructor may mean by an id, a login, an email or a name."""
    if exact := [card for card in cards if card.student == text]:
        return exact
    wanted, letters = same_id(text), "".join(words(text))
    return [
        card
        for card in cards
        if any(wanted in map(same_id, [*p.ids, p.email]) for p in card.people)
        or any(letters in spellings(name) for name in [card.name, *(p.name for p in card.people)])
    ]


def _extend(course: Course, book: Book, decisions: Decisions, cards: list[Scorecard]) -> None:
    """An extension that fits nobody yet gets a card, so that a mistyped id is seen."""
    for text, seconds in decisions.extensions.items():
        if len(meant := called(text, cards)) != 1:
            entry = book.entry(store_of(course, book.master.name, text))
            cards.append(card := Scorecard(text, "", text, "", Autograded(MISSING), entry, []))
            fits = f"fits {len(meant)} students" if meant else "fits no student yet"
            card.remarks[NOT_LOADED] = f"An extension is for this name, which {fits}."
            meant = [card]
        meant[0].entry.extension = timedelta(seconds=seconds)


def unscored_class(course: Course, book: Book, decided: AllDecisions) -> list[Scorecard]:
    """Everyone's card, with all that it needs to be added up."""
    master, decisions = book.master, decided[book.master.name]
    found = (store_of(course, master.name, student) for student in course.students())
    stores = [s for s in found if s.attempts.folder.is_dir() or s.autograded.is_dir()]
    cards = [unscored(master, store, book.entry(store)) for store in stores]
    cards += enrol(course, book, decided, cards)
    _extend(course, book, decisions, cards)
    read_at = {person: sheet.read_at for sheet in decisions.sheets for person in sheet.people}
    for card, store in zip(cards, stores, strict=False):
        card.accepted = decisions.accepted.get(card.student, "")
        when = read_at.get(card.people[0], 0) if card.people else 0
        find_lateness(course, card, store.attempts, when)
    for card in cards[len(stores) :]:
        find_due(course, card)
    return cards


def scorecards(
    course: Course,
    master: Master,
    gradebook: Any,
    decided: AllDecisions | None = None,
) -> tuple[Book, list[Scorecard]]:
    """The state of every mark. This changes nothing."""
    book, penalty = Book(gradebook, master), penalty_of(course)
    decided = AllDecisions(gradebook) if decided is None else decided
    cards = unscored_class(course, book, decided)
    now = datetime.now(UTC).replace(tzinfo=None)
    for card in cards:
        if card.is_absent:
            of_an_absentee(master, card, decided[master.name].missing_zero, now)
        else:
            add_up(master, card, penalty)
    return book, cards


def write_class(book: Book, decided: AllDecisions, cards: list[Scorecard]) -> None:
    """One transaction. An extension moves to nbgrader's own table once there is graded work."""
    extensions = decided[book.master.name].extensions
    for text in list(extensions):
        meant = called(text, cards)
        if len(meant) == 1 and ((card := meant[0]).entry.exists or card.status == GRADED):
            extension = timedelta(seconds=extensions.pop(text)) or None
            book.submissions.put(book.assignment.id, card.student, extension=extension)
    decided.write(book.master.name)
    book.write(cards)
