"""Each person's scorecards for the whole term."""

from dataclasses import dataclass, field, replace

from qcourse.records.matching import match
from qcourse.records.people import FILE, KINDS, Person
from qcourse.records.placing import UNPLACED
from qcourse.records.scorecard import Scorecard


@dataclass(eq=False)
class Student:
    person: Person
    cards: dict[str, Scorecard] = field(default_factory=dict)  # by assignment
    has_namesake: bool = False  # and no id that tells which of them did which work

    @property
    def id(self) -> str:
        """Their id on a class list. Otherwise that of their work, if it holds for the term."""
        filed = {card.row_id for card in self.cards.values()}
        lasting = sorted(k for k, text in self.person.ids if text in filed and k in KINDS)
        return self.person.id_of(*lasting * (not self.person.is_enrolled))

    @property
    def name(self) -> str:
        return self.person.name or next((card.name for card in self.cards.values()), "")

    @property
    def is_unplaced(self) -> bool:
        return any(UNPLACED in c.remarks and not c.people for c in self.cards.values())

    @property
    def doubt(self) -> str:
        """Why these cards may not be all of one person's term."""
        if self.is_unplaced:
            return "this work is not placed on the roster"
        return (
            "has a namesake, so these marks could not be joined with their others"
            * self.has_namesake
        )

    @property
    def described(self) -> str:
        """Their name and every id, as `qcourse roster` shows them."""
        of_work = (
            one for card in self.cards.values() if not card.people[1:] for one in card.label.ids
        )
        ids = sorted({*self.person.ids, *self.person.placed, *of_work})
        texts = {text for kind, text in ids if kind != FILE}
        shown = (f"{kind} {text}" for kind, text in ids if kind != FILE or text not in texts)
        return f"{self.name or self.id}{' (not placed)' * self.is_unplaced}: {', '.join(shown)}"


def students_in(term: dict[str, list[Scorecard]], people: list[Person]) -> list[Student]:
    """`people` is the course's list. Work that is nobody's there makes a list of its own.

    A team's card goes to each of its members.
    """
    students = {person.key: Student(person) for person in people if person.is_enrolled}
    labels: list[Person] = []
    for assignment, cards in term.items():
        # No two submissions of one assignment are taken for one person's.
        unplaced = {replace(c.label, source=assignment): c for c in cards if not c.people}
        owners = [(person, card) for card in cards for person in card.people]
        for label, (owner, candidates, _) in match(labels, unplaced).items():
            (owner or label).absorb(label)
            owners.append((owner or label, unplaced[label]))
            labels += [] if owner else [label]
            for one in [label, *candidates] if candidates and not owner else ():
                students.setdefault(one.key, Student(one)).has_namesake = True
        for person, card in owners:
            students.setdefault(person.key, Student(person)).cards[assignment] = card
    return sorted(students.values(), key=lambda student: student.id)
