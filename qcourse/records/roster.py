"""The course's one list of people, and what the instructor has decided for each assignment."""

import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from nbgrader import api
from sqlalchemy import select

from qcourse.errors import CourseError
from qcourse.records.matching import add_rows, match
from qcourse.records.people import (
    CANVAS,
    EMAIL,
    FILE,
    LMS_ID,
    NBGRADER,
    TEST_STUDENT,
    Extension,
    Person,
    labelled,
    listed,
)


@dataclass
class StrayFile:
    """A file of a download that fitted nobody."""

    checksum: int = 0  # by which it is known again under another name
    origin: str = ""  # the path of the download
    is_settled: bool = False


@dataclass
class Decisions:
    # Those that no person on the list holds yet, by the id or name that the instructor typed.
    extensions: dict[str, Extension] = field(default_factory=dict)
    accepted: dict[str, str] = field(default_factory=dict)  # by student, the work's digest
    missing_zero: bool = False
    columns: dict[str, str] = field(default_factory=dict)  # by LMS, the one that --column chose
    stray_files: dict[str, StrayFile] = field(default_factory=dict)  # by "name: reason"
    dismissed: set[str] = field(default_factory=set)  # submissions that are no student's
    chosen: list[str] = field(default_factory=list)  # of one person's submissions, the last counts
    held: set[str] = field(default_factory=set)  # the students whose marks the instructor holds
    deductions: dict[str, tuple[float, str]] = field(default_factory=dict)  # each with its reason


def _as_row(student: Any) -> Person:
    """One of nbgrader's students, as a row of a class list."""
    name = f"{student.first_name or ''} {student.last_name or ''}"
    ids = [(EMAIL, student.email or ""), (LMS_ID, student.lms_user_id or "")]
    (row := listed(NBGRADER, name, ids)).ids.add((NBGRADER, student.id))
    return row


def _form(student: Any) -> set[str]:
    """What the students of one imported file have in common."""
    filled = {field for field in ("last_name", "email", "lms_user_id") if getattr(student, field)}
    return filled | {"a number" if student.id.isdigit() else "a word"}


@dataclass
class Roster:
    people: list[Person] = field(default_factory=list)
    decisions: dict[str, Decisions] = field(default_factory=dict)  # by assignment

    def decisions_for(self, assignment: str) -> Decisions:
        return self.decisions.setdefault(assignment, Decisions())

    def person_called(self, text: str) -> Person:
        owner, candidates, _ = match(self.people, [typed := labelled(text)])[typed]
        if not owner:
            fits = " and ".join(person.who for person in candidates) or "nobody on the roster"
            raise CourseError(f"{text!r} fits {fits}. `qcourse roster` shows everyone's ids.")
        return owner

    def add_sheet(self, name: str, rows: list[Person], read_at: float = 0) -> dict[Person, Person]:
        """Records an LMS's sheet for the assignment `name`, and returns the person of each row.

        Sheets add up, since each may be one section's. But one that has most of the students of
        an earlier sheet is a later download of that, and the rest of them have left.
        """
        rows = [row for row in rows if (row.source, row.name) != (CANVAS, TEST_STUDENT)]
        read_at = read_at or time.time()
        for row in rows:
            row.rows[name] = row.rows[name]._replace(read_at=read_at)
        earlier = {person: person.rows[name] for person in self.people if name in person.rows}
        owners = add_rows(self.people, rows)
        sizes = Counter(row.read_at for row in earlier.values())
        kept = Counter(earlier[person].read_at for person in owners if person in earlier)
        for person in earlier.keys() - set(owners):
            if 2 * kept[earlier[person].read_at] > sizes[earlier[person].read_at]:
                person.rows[name] = earlier[person]._replace(has_left=True)
        return dict(zip(rows, owners, strict=True))

    def add_nbgraders_students(self, session: Any) -> None:
        """Adds those whom a person put in the gradebook, but not those whom grading did.

        A student who has an email, or no work, was added by a person. An import leaves no trace on
        one whom grading had added. So when new students appear, those of the same form are taken
        too, unless they are one of the others under another id.
        """
        students = {row.id: row for row in session.execute(select(api.Student.__table__))}
        with_work = set(session.scalars(select(api.SubmittedAssignment.student_id).distinct()))
        known = {i: person for person in self.people for kind, i in person.ids if kind == NBGRADER}
        for text, person in known.items():
            if text in students:  # who may have got a name or an email since
                person.absorb(_as_row(students.pop(text)))
            else:  # as after `nbgrader db student remove`
                person.ids.remove((NBGRADER, text))
        added = [
            students.pop(i) for i, s in list(students.items()) if s.email or i not in with_work
        ]
        if rows := list(map(_as_row, added)):
            form = set.intersection(*map(_form, added))
            alike = {
                Person({(FILE, text) for _, text in row.ids}, row.name, [student.id]): student
                for student in students.values()
                if form <= _form(student) and (row := _as_row(student))
            }
            found = match([*rows, *known.values()], alike)
            twins = [alike.pop(label) for label in found if found[label].candidates]
            # If an LMS's number is one of the others, the import did not use the LMS's numbers.
            uses_numbers = not any(twin.lms_user_id for twin in twins)
            rows += [_as_row(s) for s in alike.values() if uses_numbers or not s.lms_user_id]
            add_rows(self.people, rows)
