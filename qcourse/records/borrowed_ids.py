"""Work on a variant that is drawn from a classmate's id waits for a person."""

from dataclasses import replace

from qcourse.grading.model import WAITS, AutoMark
from qcourse.grading.variants import plain_id
from qcourse.records.gradebook import Book
from qcourse.records.matching import grouped
from qcourse.records.scorecard import Scorecard
from qcourse.runtime.diagnosis import Diagnosis


def _ids_of(card: Scorecard) -> set[str]:
    """All that its people might type as their id."""
    ids = [text for person in (*card.people, card.label) for _, text in person.ids]
    texts = card.student, card.name, *ids, *(text.partition("@")[0] for text in ids)
    return {plain_id(text) for text in texts if text}


def hold_borrowed_ids(book: Book) -> None:
    """An id that nobody is known by will do, if nobody else has typed it."""
    owners = grouped((own, card) for card in book.cards for own in _ids_of(card))
    typed = grouped((plain_id(c.result.student_id), c) for c in book.cards if c.result.student_id)
    for student_id, cards in typed.items():
        entitled = owners.get(student_id) or cards
        for card in cards:
            others = [other for other in entitled if other.team != card.team]
            is_own = student_id in owners and len(others) < len(entitled)
            is_accepted = book.decisions.accepted.get(card.student) == card.result.submission
            if others and not (is_own or is_accepted):
                remedy = (
                    f"`qcourse attempts {book.master.name} {card.student} --accept` lets it count."
                )
                why = f"{others[0].who} has the id {card.result.student_id!r} too. {remedy}"
                mark = AutoMark(
                    None, Diagnosis(WAITS, "its `student_id` is also a classmate's", why)
                )
                waiting = {test.id: mark for test in book.master.tests if test.has_variants}
                card.result = replace(card.result, auto_marks=card.result.auto_marks | waiting)
