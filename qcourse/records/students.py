"""Who is who across a term. Moodle numbers its students anew in every assignment."""

from collections import defaultdict
from dataclasses import dataclass

from qcourse.records.roster import NBGRADER, Person, spellings
from qcourse.records.scorecard import Scorecard


@dataclass(eq=False)
class Student:
    id: str
    name: str
    cards: dict[str, Scorecard]  # by assignment
    clues: set[tuple[str, str]]  # what is theirs alone for the whole term, each with its kind
    has_namesake: bool = False

    def take_in(self, other: "Student") -> None:
        if _has_id(other) and not _has_id(self):
            self.id = other.id
        self.name = self.name or other.name
        self.cards |= other.cards
        self.clues |= other.clues


def _has_id(student: Student) -> bool:
    return any(kind != "email" for kind, _ in student.clues)


def _one(assignment: str, card: Scorecard, person: Person | None = None) -> Student:
    """A team's card makes a student of each member, once a worksheet has named them."""
    clues = {("id", card.student)} if card.has_lasting_id else set()
    if not person:
        return Student(card.student, card.name, {assignment: card}, clues)
    clues |= {("email", person.email.casefold())} if person.email else set()
    if card.roster == "Moodle":
        own = person.email or person.id
    else:
        own = card.student if card.has_lasting_id and card.source != "Brightspace" else person.id
        clues.add(("id" if card.roster == NBGRADER else card.roster, person.id))
    return Student(own, person.name or card.name, {assignment: card}, clues)


def _by_clues(found: list[Student]) -> list[Student]:
    owners: dict[tuple[str, str], Student] = {}
    kept: dict[Student, None] = {}
    for student in found:
        for earlier in dict.fromkeys(owners[c] for c in sorted(student.clues) if c in owners):
            if earlier.cards.keys().isdisjoint(student.cards):
                earlier.take_in(student)
                kept.pop(student, None)
                student = earlier
        kept[student] = None
        owners |= dict.fromkeys(student.clues, student)
    return list(kept)


def _by_names(found: list[Student]) -> list[Student]:
    """Joins those who have no id for the term, unless two people may have their name."""
    named, kept = defaultdict(list), []
    for student in found:
        named[min(spellings(student.name), default="")].append(student)
    for name, (first, *rest) in named.items():
        kept.append(first)
        everyone = [first, *rest]
        assignments = [assignment for student in everyone for assignment in student.cards]
        emails = {text for one in everyone for kind, text in one.clues if kind == "email"}
        is_one = len(set(assignments)) == len(assignments) and len(emails) < 2
        if name and is_one and sum(map(_has_id, everyone)) < 2:
            for other in rest:
                first.take_in(other)
        else:
            kept += rest
            for student in everyone:
                student.has_namesake = bool(name and rest and not student.clues)
    return kept


def students_in(term: dict[str, list[Scorecard]]) -> list[Student]:
    found = []
    for assignment, cards in term.items():
        for card in cards:
            found += [_one(assignment, card, p) for p in card.people] or [_one(assignment, card)]
    return sorted(_by_names(_by_clues(found)), key=lambda student: student.id)
