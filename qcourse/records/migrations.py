"""Read the tables that qcourse 0.2.0 added to the gradebook.

`gradebook` calls this until it has stored a document of its own. The tables stay as they are.
"""

import json
from typing import Any

from msgspec import convert, structs
from nbgrader.api import Grade, SubmittedAssignment, SubmittedNotebook
from sqlalchemy import MetaData, select

from qcourse.course import Course
from qcourse.records.hand_marks import (
    FORMGRADER,
    Basis,
    ClassHistory,
    History,
    Value,
    Version,
    short_digest,
)
from qcourse.records.mark_scheme import MarkScheme
from qcourse.records.matching import add_rows
from qcourse.records.people import (
    CANVAS,
    EMAIL,
    EXCUSED,
    LOGIN,
    NBGRADER,
    NUMBER,
    Extension,
    Person,
    SheetRow,
    listed,
)
from qcourse.records.roster import Decisions, Roster, StrayFile


def _rows(session: Any, table: str) -> list[Any]:
    (schema := MetaData()).reflect(session.connection(), only=lambda name, _: name == table)
    return [row for found in schema.tables.values() for row in session.execute(select(found))]


def _person(assignment: str, system: str, old: dict[str, Any]) -> Person:
    """A sheet's row had its ids in the order of these kinds."""
    kinds = {"Canvas": [CANVAS], "Moodle": [f"Moodle {assignment}"]}.get(system, [])
    ids = [*zip([*kinds, LOGIN, NUMBER], old["ids"], strict=False), (EMAIL, old["email"])]
    facts = (old[name] for name in ("has_work", "handed_in", "due", "teams"))
    return listed(
        system, old["name"], ids, {assignment: SheetRow(EXCUSED * old["is_excused"], *facts)}
    )


def old_roster(course: Course, session: Any) -> Roster:
    """Each assignment had its own sheets, and its stray files were listed in reports/."""
    roster = Roster()
    for name, old in _rows(session, "qcourse_term"):
        add_rows(roster.people, [listed(NBGRADER, "", [(NBGRADER, i)]) for i in old["enrolled"]])
        for sheet in old["sheets"]:
            rows = [_person(name, sheet["system"], row) for row in sheet["people"]]
            roster.add_sheet(name, rows, sheet["read_at"])
        extensions = {who: Extension(hours=s / 3600) for who, s in old["extensions"].items()}
        roster.decisions[name] = Decisions(extensions, old["accepted"], old["missing_zero"])
    for path in course.root.glob("reports/*/unplaced.txt"):
        strays = {line: StrayFile() for line in path.read_text("utf-8").splitlines()}
        roster.decisions_for(path.parent.name).stray_files = strays
    return roster


def add_old_marks(
    session: Any, cells: dict[str, str], scheme: MarkScheme, history: ClassHistory
) -> None:
    """`cells` has the name of each graded cell, by its id in the gradebook.

    One table had what each grade's hand mark was given for. The other had what came from the pages:
    a row for such a grade, and one for each item of a rubric.
    """
    from_pages = {row.id: row for row in _rows(session, "qcourse_marking")}
    query = select(Grade.id, Grade.cell_id, SubmittedAssignment.student_id)
    grades = {
        g.id: g
        for g in session.execute(query.join(Grade.notebook).join(SubmittedNotebook.assignment))
    }
    for row in _rows(session, "qcourse_history"):
        if (
            row.id not in grades
            or (cell := cells.get(grades[row.id].cell_id)) not in scheme.rubrics
        ):
            continue
        score, credit, given_for = row.hand_mark or (None, None, None)
        rubric = scheme.rubrics[cell].digest if cell in scheme.rests_on else ""
        shown, given_for = (
            old and Basis(*old[1:], rubric=rubric, submission=old[0])  # type: ignore[misc]
            for old in (row.shown, given_for)
        )
        own = History(shown=shown, was_waiting=bool(row.questioned))
        versions = [Version(row.id, FORMGRADER, Value(extra=score, extra_credit=credit), given_for)]
        if (taken := from_pages.get(row.id)) and taken.lineage:
            current, *rivals = (
                Version(id, marker, convert(value or {}, Value), given_for or shown)
                for id, _, marker, value in [taken.lineage["current"], *taken.lineage["disputed"]]
            )
            # A comment on a function was kept at its answer's cell, where it is read anew.
            comment = current.value.comment * (cell in scheme.rests_on)
            current.value = structs.replace(current.value, extra_credit=credit, comment=comment)
            versions = [current if taken.score == score else versions[0], *rivals]
            own.known = set(taken.lineage["past"])
        own.versions = [version for version in versions if version.value != Value()]
        own.known |= {version.id for version in own.versions}
        own.boxes = Value(extra=score, extra_credit=credit, comment=versions[0].value.comment)
        histories = history.students.setdefault(grades[row.id].student_id, {})
        if not histories:  # comments on code were written about the work that was shown last
            work = shown and Basis("", None, 0, submission=shown.submission)
            histories |= {answer: History(shown=work) for answer in scheme.tests_of}
        histories[cell] = own
    for cell_id, cell in cells.items():
        for item, points in (
            scheme.rubrics[cell].in_source.items() if cell in scheme.rubrics else ()
        ):
            row = from_pages.get(short_digest(json.dumps([cell_id, item])))
            if row and row.value == {"in_source": points} and row.score != points:
                id, _, marker, _ = row.lineage["current"]
                version = Version(id, marker, Value(extra=row.score), Basis("", None, points))
                scheme.rubrics[cell].repriced[item] = History([version], {id, *row.lineage["past"]})
