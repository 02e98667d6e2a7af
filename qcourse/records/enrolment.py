"""Find an assignment's roster, and who on it has handed in nothing."""

from collections import defaultdict
from dataclasses import replace

from nbgrader import api
from sqlalchemy import select

from qcourse.course import Course
from qcourse.errors import CourseError
from qcourse.grading.model import Autograded
from qcourse.records.attempts import Attempts
from qcourse.records.decisions import AllDecisions
from qcourse.records.gradebook import Book
from qcourse.records.matching import OWN_NUMBERS, Matches, match
from qcourse.records.roster import NBGRADER, Person, Roster, spellings, words
from qcourse.records.scorecard import (
    EXCUSED,
    MISSING,
    Scorecard,
)
from qcourse.records.store import store_of

NAMESAKES = "Namesakes, whom nothing tells apart"
NOT_ON_ROSTER = "Handed in, but not on the roster"
NOT_LOADED = "May have handed in"
TEST_STUDENT = "Canvas", "Test Student"  # who is in every export


def _from_sheets(decided: AllDecisions, name: str) -> Roster | None:
    """The assignment's own, or else another's, unless its ids hold for that assignment only."""
    others = (t.sheets for t in decided.values() if t.sheets and t.sheets[0].system != "Moodle")
    sheets = decided[name].sheets or max(others, key=lambda own: own[-1].read_at, default=[])
    people = [person for sheet in sheets for person in sheet.people]
    if not decided[name].sheets:
        people = [Person(person.ids, person.name, person.email) for person in people]
    return replace(sheets[-1], people=people) if sheets else None


def _from_gradebook(
    course: Course, book: Book, decided: AllDecisions, cards: list[Scorecard]
) -> Roster | None:
    """Grading adds students to the gradebook too, so it is a roster only once a person has."""
    with_work = set(book.session.scalars(select(api.SubmittedAssignment.student_id).distinct()))
    rows = {row["id"]: row for row in book.students.rows.values()}
    enrolled = {name for name, row in rows.items() if row["email"] or name not in with_work}
    enrolled.update(
        name for decisions in decided.values() for name in decisions.enrolled if name in rows
    )
    decided[book.master.name].enrolled = sorted(enrolled)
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
    is_numbered = any(card.source in OWN_NUMBERS for card in cards)
    for person in roster.people:
        student = person.ids[found.kind] or person.id
        if person in placed or student in excluded or (roster.system, person.name) == TEST_STUDENT:
            continue
        student = f"{roster.system}-{student}" if student in taken else student
        entry = book.entry(store_of(course, book.master.name, student))
        result = Autograded(EXCUSED if person.is_excused else MISSING)
        card = Scorecard(student, person.name, person.id, roster.system, result, entry, [])
        card.people, card.roster = [person], roster.system
        card.has_lasting_id = roster.system != "Moodle"
        clues = [*person.ids, *words(person.name), *spellings(person.name)] if strays else []
        if stray := next((strays[clue] for clue in clues if clue in strays), ""):
            card.remarks[NOT_LOADED] = f"{stray} may be theirs."
        elif cards and not found.pairs:
            card.remarks[NOT_LOADED] = "None of the work fits the roster."
        elif is_numbered and not (person.name or person.id.isdigit() or any(person.ids[1:2])):
            card.remarks[NOT_LOADED] = "The roster has neither their name nor the LMS's id."
        elif person.has_work:
            card.remarks[NOT_LOADED] = f"{roster.system} has work that is not in the download."
        absent.append(card)
    return sorted(absent, key=lambda card: card.student)


def enrol(
    course: Course, book: Book, decided: AllDecisions, cards: list[Scorecard]
) -> list[Scorecard]:
    """Gives each card its people, and returns cards for those who handed in nothing."""
    name, own = book.master.name, _from_gradebook(course, book, decided, cards)
    if roster := _from_sheets(decided, name) or own:
        found = _place(roster, cards, decided.is_new(name, "sheets"))
        return _absentees(course, book, roster, found, cards)
    if decided.is_new(name, "missing_zero"):
        raise CourseError(
            "There is no roster, so nobody is known to be missing. Add --sheet FILE, or run "
            "`nbgrader db student import FILE` first."
        )
    return []
