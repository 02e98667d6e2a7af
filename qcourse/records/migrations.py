"""Read the tables that qcourse 0.2.0 added to the gradebook.

`gradebook` calls this until it has stored a document of its own. The tables stay as they are.
"""

import json
from typing import Any

from sqlalchemy import inspect, text

from qcourse.course import Course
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
    has_it = inspect(session.connection()).has_table(table)
    return session.execute(text(f"SELECT * FROM {table}")).all() if has_it else []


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
    for name, stored in _rows(session, "qcourse_term"):
        old = json.loads(stored)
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
