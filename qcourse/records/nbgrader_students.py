"""Put the students whom somebody added to nbgrader's gradebook on the list of people."""

from typing import Any

from nbgrader import api
from sqlalchemy import select

from qcourse.records.decisions import AllDecisions
from qcourse.records.matching import add_rows, match
from qcourse.records.people import EMAIL, FILE, LMS_ID, NBGRADER, Person, listed


def _as_row(student: Any) -> Person:
    name = f"{student.first_name or ''} {student.last_name or ''}"
    row = listed(
        NBGRADER, name, [(EMAIL, student.email or ""), (LMS_ID, student.lms_user_id or "")]
    )
    row.ids.add((NBGRADER, student.id))
    return row


def _form(student: Any) -> set[str]:
    """What the students of one imported file have in common."""
    filled = {field for field in ("last_name", "email", "lms_user_id") if getattr(student, field)}
    return filled | {"a number" if student.id.isdigit() else "a word"}


def take_nbgraders_students(decided: AllDecisions) -> None:
    """Grading adds students to the gradebook too, and those are no part of a class list.

    A student who has an email, or no work, was added by a person. An import leaves no trace on
    one whom grading had added, so when new students appear, those of the same form are taken too,
    unless they are one of the others under another id.
    """
    students = {row.id: row for row in decided.session.execute(select(api.Student.__table__))}
    with_work = set(decided.session.scalars(select(api.SubmittedAssignment.student_id).distinct()))
    for person in decided.people:  # `nbgrader db student remove` takes one off the list
        person.ids = {(kind, i) for kind, i in person.ids if kind != NBGRADER or i in students}
    known = {i: person for person in decided.people for kind, i in person.ids if kind == NBGRADER}
    for text, person in known.items():  # which may have got a name or an email since
        person.absorb(_as_row(students[text]))
    added = {
        i: s for i, s in students.items() if i not in known and (s.email or i not in with_work)
    }
    if rows := list(map(_as_row, added.values())):
        form = set.intersection(*map(_form, added.values()))
        alike = {
            _as_row(s): s
            for i, s in students.items()
            if i not in added and i not in known and form <= _form(s)
        }
        labels = {
            row: Person({(FILE, text) for _, text in row.ids}, row.name, [student.id])
            for row, student in alike.items()
        }
        found = match([*rows, *known.values()], labels.values())
        twins = {row for row, label in labels.items() if found[label].candidates}
        # If an LMS's number is one of the others, the import did not use the LMS's numbers.
        uses_numbers = not any(alike[row].lms_user_id for row in twins)
        rows += [r for r in alike if r not in twins and (uses_numbers or not alike[r].lms_user_id)]
        add_rows(decided.people, rows)
