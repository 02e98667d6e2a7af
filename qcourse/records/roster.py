"""Who should hand in an assignment, as an LMS's sheet or nbgrader's gradebook has it."""

import re
import unicodedata
from dataclasses import dataclass, field

NBGRADER = "nbgrader"  # in place of an LMS's name


@dataclass(eq=False)
class Person:
    ids: list[str]  # one of each kind that the roster has
    name: str = ""
    email: str = ""
    teams: list[str] = field(default_factory=list)  # the cells that may name their team
    handed_in: str = ""  # a local time, as the sheet shows it
    due: str = ""  # the same, if the LMS gave them a date of their own
    has_work: bool = False  # whether the LMS holds a submission
    is_excused: bool = False

    @property
    def id(self) -> str:
        return next(filter(None, self.ids), "")


@dataclass
class Roster:
    system: str
    people: list[Person]
    has_teams: bool | None = False  # None if only the download can tell
    read_at: float = 0


def key(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()


def same_id(text: str) -> str:
    """Spreadsheets drop leading zeros."""
    return text.lstrip("0") if text.isdigit() else text.casefold()


def words(name: str) -> list[str]:
    if not name.isascii():
        name = "".join(
            c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c)
        )
    return re.findall(r"[^\W_]+", re.sub("['’]", "", name.casefold()))


def spellings(name: str) -> set[str]:
    """A name's letters, with the family name first or last. Canvas leaves out the spaces."""
    parts = words(name)
    return {"".join(parts[at:] + parts[:at]) for at in range(len(parts))}
