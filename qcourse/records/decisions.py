"""What the instructor has given or decided for each assignment, beside its marks."""

import copy
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from sqlalchemy import JSON, Column, MetaData, String, Table, select

from qcourse.records.roster import Person, Roster

TABLE = Table(
    "qcourse_term",
    MetaData(),
    Column("assignment", String(128), primary_key=True),
    Column("facts", JSON),  # its Decisions
)


@dataclass
class Decisions:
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


class AllDecisions(dict[str, Decisions]):
    """By assignment. They are kept in the gradebook, so that one transaction covers both."""

    def __init__(self, gradebook: Any) -> None:
        self.session = gradebook.db
        TABLE.create(self.session.connection(), checkfirst=True)
        self.stored = dict(self.session.execute(select(TABLE)).all())
        for name, facts in self.stored.items():
            sheets = [
                Roster(**sheet | {"people": [Person(**person) for person in sheet["people"]]})
                for sheet in facts["sheets"]
            ]
            own: dict[str, Any] = {key: copy.copy(value) for key, value in facts.items()}
            self[name] = replace(Decisions(**own), sheets=sheets)

    def __missing__(self, name: str) -> Decisions:
        return self.setdefault(name, Decisions())

    def is_new(self, name: str, fact: str) -> bool:
        """Whether it was decided in this run, and can still be refused."""
        now, before = getattr(self[name], fact), self.stored.get(name, {}).get(fact)
        if fact == "sheets":
            return bool(now) and now[-1].read_at != (before and before[-1]["read_at"])
        return bool(now) and not before

    def write(self, name: str) -> None:
        """The caller commits."""
        if (facts := asdict(self[name])) != self.stored.get(name):
            self.session.execute(TABLE.delete().where(TABLE.c.assignment == name))
            self.session.execute(TABLE.insert().values(assignment=name, facts=facts))
