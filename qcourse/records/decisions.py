"""The list of people, and what the instructor has decided for each assignment beside its marks."""

import contextlib
import json
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Column, MetaData, String, Table, Text, select

from qcourse.course import Course
from qcourse.records.gradebook import opened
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

TABLE = Table(
    "qcourse_term",
    MetaData(),
    Column("assignment", String(128), primary_key=True),
    Column("facts", Text),  # its Decisions, as JSON
)
PEOPLE = "/people"  # the row that holds the list of people, under a name that no folder can have
TEST_STUDENT = "Test Student"  # who is in every export of Canvas


@dataclass
class Decisions:
    # Those that no person on the list holds yet, by the id or name that the instructor typed.
    extensions: dict[str, Extension] = field(default_factory=dict)
    accepted: dict[str, str] = field(default_factory=dict)  # by student, the work's digest
    missing_zero: bool = False
    columns: dict[str, str] = field(default_factory=dict)  # by LMS, the one that --column chose
    # Each file of a download that fitted nobody, by "name: reason". It has its `checksum`, the
    # `origin` that it was loaded from, and whether it has been `settled` since.
    stray_files: dict[str, dict[str, Any]] = field(default_factory=dict)
    dismissed: list[str] = field(default_factory=list)  # submissions that are no student's
    chosen: list[str] = field(default_factory=list)  # of one person's submissions, the last counts


def _person(fields: dict[str, Any]) -> Person:
    """JSON has lists in place of sets and tuples."""
    typed: dict[str, Any] = {
        "ids": set(map(tuple, fields["ids"])),
        "placed": list(map(tuple, fields["placed"])),
        "rows": {name: SheetRow(*row) for name, row in fields["rows"].items()},
        "extensions": {name: Extension(*one) for name, one in fields["extensions"].items()},
    }
    return Person(**fields | typed)


def _rows_of_format_1(sheet: dict[str, Any], assignment: str) -> Iterator[Person]:
    """0.2.0 kept each sheet whole, with its ids in the order of these kinds."""
    system = sheet["system"]
    kinds = {"Canvas": [CANVAS], "Moodle": [f"Moodle {assignment}"]}.get(system, [])
    for old in sheet["people"]:
        ids = [*zip([*kinds, LOGIN, NUMBER], old["ids"], strict=False), (EMAIL, old["email"])]
        facts = (old[name] for name in ("has_work", "handed_in", "due", "teams"))
        row = SheetRow(EXCUSED * old["is_excused"], *facts)
        yield listed(system, old["name"], ids, {assignment: row})


class AllDecisions(dict[str, Decisions]):
    """By assignment. They are kept in the gradebook, so that one transaction covers both."""

    def __init__(self, course: Course, gradebook: Any) -> None:
        self.session = gradebook.db
        TABLE.create(self.session.connection(), checkfirst=True)
        stored = {name: json.loads(facts) for name, facts in self.session.execute(select(TABLE))}
        self.people = list(map(_person, stored.pop(PEOPLE, [])))
        self.unplaced: list[str] = []  # what `enrol` has found that belongs to nobody yet
        for name, facts in stored.items():
            if "sheets" in facts:
                facts = self._from_format_1(course, name, facts)
            extensions = {text: Extension(*one) for text, one in facts.pop("extensions").items()}
            self[name] = Decisions(extensions, **facts)

    def __missing__(self, name: str) -> Decisions:
        return self.setdefault(name, Decisions())

    def _from_format_1(self, course: Course, name: str, facts: dict[str, Any]) -> dict[str, Any]:
        add_rows(
            self.people, [listed(NBGRADER, "", [(NBGRADER, i)]) for i in facts.pop("enrolled")]
        )
        for sheet in facts.pop("sheets"):
            self.add_sheet(name, list(_rows_of_format_1(sheet, name)), sheet["read_at"])
        extensions = {text: (0, seconds / 3600) for text, seconds in facts["extensions"].items()}
        strays = {
            line: {"checksum": 0, "origin": "", "settled": False}
            for line in course.unplaced_lines(name)
        }
        return facts | {"extensions": extensions, "stray_files": strays}

    def add_sheet(self, name: str, rows: list[Person], read_at: float = 0) -> dict[Person, Person]:
        """Records an LMS's sheet for an assignment, and returns the person of each row.

        Sheets add up, since each may be one section's. But one that has most of the students of
        an earlier sheet is a later download of that, and the rest of them have left.
        """
        rows = [row for row in rows if (row.source, row.name) != (CANVAS, TEST_STUDENT)]
        read_at = read_at or time.time()
        for row in rows:
            row.rows[name] = row.rows[name]._replace(read_at=read_at)
        earlier = {p: p.rows[name] for p in self.people if name in p.rows}
        owners = add_rows(self.people, rows)
        sizes = Counter(row.read_at for row in earlier.values())
        kept = Counter(earlier[person].read_at for person in owners if person in earlier)
        for person in earlier.keys() - set(owners):
            if 2 * kept[earlier[person].read_at] > sizes[earlier[person].read_at]:
                person.rows[name] = earlier[person]._replace(has_left=True)
        return dict(zip(rows, owners, strict=True))

    def write(self) -> None:
        """The caller commits."""
        facts = {name: vars(one) for name, one in self.items()}
        rows = [
            {"assignment": name, "facts": json.dumps(value, default=sorted)}
            for name, value in (facts | {PEOPLE: list(map(vars, self.people))}).items()
        ]
        self.session.execute(TABLE.delete())
        self.session.execute(TABLE.insert(), rows)


@contextlib.contextmanager
def deciding(course: Course) -> Iterator[AllDecisions]:
    """Stores what is changed inside, unless that raises. The caller holds the course's lock."""
    with opened(course) as gradebook:
        yield (decided := AllDecisions(course, gradebook))
        decided.write()
        gradebook.db.commit()
