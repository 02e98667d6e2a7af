"""An assignment's class: the roster, what the instructor has decided, and everyone's scorecard."""

import copy
from collections import defaultdict
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from nbgrader import api
from sqlalchemy import JSON, Column, MetaData, String, Table, select

from qcourse.course import Course
from qcourse.errors import CourseError
from qcourse.grading.model import GRADED, Autograded, Master
from qcourse.records.attempts import Attempts
from qcourse.records.gradebook import Book
from qcourse.records.lateness import find_due, find_lateness, penalty_of
from qcourse.records.matching import Matches, match
from qcourse.records.roster import NBGRADER, Person, Roster, same_id, spellings, words
from qcourse.records.scorecard import (
    EXCUSED,
    MISSING,
    Scorecard,
    add_up,
    of_an_absentee,
    unscored,
)
from qcourse.records.store import Store

TERMS = Table(
    "qcourse_term",
    MetaData(),
    Column("assignment", String(128), primary_key=True),
    Column("facts", JSON),  # a Term
)
NAMESAKES = "Namesakes, whom nothing tells apart"
NOT_ON_ROSTER = "Handed in, but not on the roster"
NOT_LOADED = "May have handed in"


@dataclass
class Term:
    sheets: list[Roster] = field(default_factory=list)  # one for each section, the newest last
    enrolled: list[str] = field(default_factory=list)  # whom a person put into the gradebook
    extensions: dict[str, float] = field(default_factory=dict)  # seconds, until there is work
    accepted: dict[str, str] = field(default_factory=dict)  # by student, the work's digest
    missing_zero: bool = False

    def add_sheet(self, new: Roster) -> None:
        """It replaces every sheet but those of other sections."""
        ids = {person.id for person in new.people}
        self.sheets = [
            old
            for old in self.sheets
            if (old.system, old.has_teams) == (new.system, new.has_teams)
            and len(old.people[0].ids) == len(new.people[0].ids)
            and ids.isdisjoint(person.id for person in old.people)
        ] + [new]


class Terms(dict[str, Term]):
    """By assignment. They are kept in the gradebook, so that one transaction covers both."""

    def __init__(self, gradebook: Any) -> None:
        self.session = gradebook.db
        TERMS.create(self.session.connection(), checkfirst=True)
        self.stored = dict(self.session.execute(select(TERMS)).all())
        for name, facts in self.stored.items():
            sheets = [
                Roster(**sheet | {"people": [Person(**person) for person in sheet["people"]]})
                for sheet in facts["sheets"]
            ]
            own: dict[str, Any] = {key: copy.copy(value) for key, value in facts.items()}
            self[name] = replace(Term(**own), sheets=sheets)

    def __missing__(self, name: str) -> Term:
        return self.setdefault(name, Term())

    def is_new(self, name: str, fact: str) -> bool:
        """Whether it was decided in this run, and can still be refused."""
        now, before = getattr(self[name], fact), self.stored.get(name, {}).get(fact)
        if fact == "sheets":
            return bool(now) and now[-1].read_at != (before and before[-1]["read_at"])
        return bool(now) and not before

    def write(self, name: str) -> None:
        """The caller commits."""
        if (facts := asdict(self[name])) != self.stored.get(name):
            self.session.execute(TERMS.delete().where(TERMS.c.assignment == name))
            self.session.execute(TERMS.insert().values(assignment=name, facts=facts))


def _from_sheets(terms: Terms, name: str) -> Roster | None:
    """The assignment's own, or else another's, unless its ids hold for that assignment only."""
    others = (t.sheets for t in terms.values() if t.sheets and t.sheets[0].system != "Moodle")
    sheets = terms[name].sheets or max(others, key=lambda own: own[-1].read_at, default=[])
    people = [person for sheet in sheets for person in sheet.people]
    if not terms[name].sheets:
        people = [Person(person.ids, person.name, person.email) for person in people]
    return replace(sheets[-1], people=people) if sheets else None


def _from_gradebook(
    course: Course, book: Book, terms: Terms, cards: list[Scorecard]
) -> Roster | None:
    """Grading adds students to the gradebook too, so it is a roster only once a person has."""
    with_work = set(book.session.scalars(select(api.SubmittedAssignment.student_id).distinct()))
    rows = {row["id"]: row for row in book.students.rows.values()}
    enrolled = {name for name, row in rows.items() if row["email"] or name not in with_work}
    enrolled.update(name for term in terms.values() for name in term.enrolled if name in rows)
    terms[book.master.name].enrolled = sorted(enrolled)
    if not enrolled:
        return None
    people = {
        name: Person(
            [name, row["lms_user_id"] or "", row["email"] or ""],
            " ".join(filter(None, (row["first_name"], row["last_name"]))),
            row["email"] or "",
        )
        for name, row in rows.items()
    }
    clues = {c for n in enrolled for c in (*people[n].ids, *spellings(people[n].name))} - {""}
    here, assignments = {card.student: card.has_lasting_id for card in cards}, course.assignments()

    def is_somebody_else(name: str) -> bool:
        """Rather than an LMS's number for one of the enrolled."""
        if not people[name].ids[1]:
            return True
        if clues.intersection([name, "".join(words(people[name].name))]):
            return False
        if name in here:
            return here[name]
        return all(Attempts(course, one, name).person.has_lasting_id for one in assignments)

    return Roster(NBGRADER, [p for n, p in people.items() if n in enrolled or is_somebody_else(n)])


def _place(roster: Roster, cards: list[Scorecard], is_new: bool) -> Matches:
    """Gives each card its people. Only a sheet that was just given can be refused."""
    try:
        found, cause = match(roster, cards), ""
    except CourseError as error:
        if is_new:
            raise
        found, cause = Matches([], [], 0), str(error)
    if is_new and not (found.pairs or found.namesakes):
        if not any(person.name for person in roster.people) and roster.system == "Brightspace":
            raise CourseError(
                "Only names can match Brightspace's download with its sheet. Export the grades "
                "again, with Last Name and First Name."
            )
        raise CourseError(
            f"Nobody in this {roster.system} sheet is a graded student, such as "
            f"{cards[0].who}. Do the sheet and the download come from the same place?"
        )
    for person, card in found.pairs:
        card.people, card.roster = [*card.people, person], roster.system
    rivals = defaultdict(list)
    for person, card in found.namesakes:
        rivals[card].append(person.id)
    for card in (card for card in cards if not card.people):
        if card in rivals:
            card.remarks[NAMESAKES] = f"It may be from {' or '.join(rivals[card])}."
        else:
            card.remarks[NOT_ON_ROSTER] = cause
    return found


def _absentees(
    course: Course, book: Book, roster: Roster, found: Matches, cards: list[Scorecard]
) -> list[Scorecard]:
    """Each with a remark if some work that fits nobody may be theirs."""
    strays: dict[str, str] = {}
    unplaced = course.unplaced(book.master.name)
    for line in unplaced.read_text("utf-8").splitlines() if unplaced.exists() else ():
        strays |= dict.fromkeys(words(name := line.rpartition(": ")[0]), name)
    for card in (card for card in cards if not card.people):
        is_surely_another = card.source == roster.system and card.source != "Brightspace"
        clues = [] if is_surely_another else words(f"{card.name} {card.student}")
        strays |= dict.fromkeys(clues, f"The work of {card.who}")
    strays |= {person.id: f"The work of {card.who}" for person, card in found.namesakes}
    placed, taken, absent = dict(found.pairs), {card.student for card in cards}, []
    excluded = course.directory.student_id_exclude.split(",")
    for person in roster.people:
        student = person.ids[found.kind] or person.id
        if person in placed or student in excluded or person.name == "Test Student":  # Canvas's
            continue
        student = f"{roster.system}-{student}" if student in taken else student
        entry = book.entry(Store(course, book.master.name, student))
        result = Autograded(EXCUSED if person.is_excused else MISSING)
        card = Scorecard(student, person.name, person.id, roster.system, result, entry, [])
        card.people, card.roster = [person], roster.system
        card.has_lasting_id = roster.system != "Moodle"
        clues = [*person.ids, *words(person.name), *spellings(person.name)] if strays else []
        if stray := next((strays[clue] for clue in clues if clue in strays), ""):
            card.remarks[NOT_LOADED] = f"{stray} may be theirs."
        elif person.has_work:
            card.remarks[NOT_LOADED] = f"{roster.system} has work that is not in the download."
        absent.append(card)
    return sorted(absent, key=lambda card: card.student)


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


def _extend(course: Course, book: Book, term: Term, cards: list[Scorecard]) -> None:
    """An extension that fits nobody yet gets a card, so that a mistyped id is seen."""
    for text, seconds in term.extensions.items():
        if len(meant := called(text, cards)) != 1:
            entry = book.entry(Store(course, book.master.name, text))
            cards.append(card := Scorecard(text, "", text, "", Autograded(MISSING), entry, []))
            fits = f"fits {len(meant)} students" if meant else "fits no student yet"
            card.remarks[NOT_LOADED], meant = (
                f"An extension is for this name, which {fits}.",
                [card],
            )
        meant[0].entry.extension = timedelta(seconds=seconds)


def unscored_class(course: Course, book: Book, terms: Terms) -> list[Scorecard]:
    """Everyone's card, with all that it needs to be added up."""
    master, term = book.master, terms[book.master.name]
    found = (Store(course, master.name, student) for student in course.students())
    stores = [s for s in found if s.attempts.folder.is_dir() or s.autograded.is_dir()]
    cards = [unscored(master, store, book.entry(store)) for store in stores]
    own = _from_gradebook(course, book, terms, cards)
    if roster := _from_sheets(terms, master.name) or own:
        placed = _place(roster, cards, terms.is_new(master.name, "sheets"))
        cards += _absentees(course, book, roster, placed, cards)
    elif terms.is_new(master.name, "missing_zero"):
        raise CourseError(
            "There is no roster, so nobody is known to be missing. Add --sheet FILE, or run "
            "`nbgrader db student import FILE` first."
        )
    _extend(course, book, term, cards)
    read_at = {person: sheet.read_at for sheet in term.sheets for person in sheet.people}
    for card, store in zip(cards, stores, strict=False):
        card.accepted = term.accepted.get(card.student, "")
        when = read_at.get(card.people[0], 0) if card.people else 0
        find_lateness(course, card, store.attempts, when)
    for card in cards[len(stores) :]:
        find_due(course, card)
    return cards


def scorecards(
    course: Course,
    master: Master,
    gradebook: Any,
    terms: Terms | None = None,
) -> tuple[Book, list[Scorecard]]:
    """The state of every mark. This changes nothing."""
    book, penalty = Book(gradebook, master), penalty_of(course)
    terms = Terms(gradebook) if terms is None else terms
    cards = unscored_class(course, book, terms)
    now = datetime.now(UTC).replace(tzinfo=None)
    for card in cards:
        if card.is_absent:
            of_an_absentee(master, card, terms[master.name].missing_zero, now)
        else:
            add_up(master, card, penalty)
    return book, cards


def write(book: Book, terms: Terms, cards: list[Scorecard]) -> None:
    """One transaction. An extension moves to nbgrader's own table once there is graded work."""
    extensions = terms[book.master.name].extensions
    for text in list(extensions):
        meant = called(text, cards)
        if len(meant) == 1 and ((card := meant[0]).entry.exists or card.status == GRADED):
            extension = timedelta(seconds=extensions.pop(text)) or None
            book.submissions.put(book.assignment.id, card.student, extension=extension)
    terms.write(book.master.name)
    book.write(cards)
