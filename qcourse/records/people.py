"""A person, with every id under which they are known and all that was granted to them.

A row of a class list, a row of an LMS's sheet and the label on a piece of work are each read as a
Person too. `matching` finds whom on the course's list they mean.
"""

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from qcourse.records.spelling import PLACEHOLDER

Id = tuple[str, str]  # its kind, and its text

# The kinds of id, in the order in which one is chosen to stand for a person. Besides these, there
# is Brightspace's own number, and one for each assignment that numbers its students anew.
KINDS = NBGRADER, ID, CANVAS, LOGIN, NUMBER, EMAIL, LMS_ID, FILE = (
    "nbgrader",  # the id of a student whom somebody added to nbgrader's gradebook
    "id",  # a class list's, which may be of any other kind
    "Canvas",
    "login",
    "student number",
    "email",
    "LMS id",  # nbgrader's `lms_user_id`
    "file",  # the name of a plain file or folder, or whatever the instructor typed
)
EXCUSED, NOT_ASSIGNED = "excused", "not-assigned"
TEST_STUDENT = "Test Student"  # who is in every export of Canvas


class SheetRow(NamedTuple):
    """What an LMS's sheet says of one person's part in one assignment."""

    exemption: str = ""  # EXCUSED or NOT_ASSIGNED
    has_work: bool = False  # whether the LMS holds a submission
    handed_in: str = ""  # a local time, as the sheet shows it
    due: str = ""  # the same, if the LMS gave them a date of their own
    teams: Sequence[str] = ()  # the cells that may name their team
    read_at: float = 0  # the same for all rows of one sheet
    has_left: bool = False  # whether a later download of that sheet lacks them


class Extension(NamedTuple):
    """More time after the class's due date, or else a date of one's own."""

    days: float = 0  # by the calendar, so that the time of day stays when the clocks change
    hours: float = 0
    until: str = ""  # as timestamp.txt would have it


@dataclass(eq=False)
class Person:
    ids: set[Id]
    name: str = ""
    other_names: list[str] = field(default_factory=list)
    rows: dict[str, SheetRow] = field(default_factory=dict)  # by assignment
    extensions: dict[str, Extension] = field(default_factory=dict)  # by assignment
    listed_as: str = ""  # the id under which a class list has them, if one does
    # By this, the person is known again when the list is read a second time.
    key: str = field(default_factory=lambda: secrets.token_hex(8))
    placed: list[Id] = field(default_factory=list)  # of the work that `qcourse place` gave them
    # For a row or a piece of work, the list or the LMS that has it. Each has a person only once.
    source: str = ""

    def id_of(self, *kinds: str) -> str:
        """Their id of the first of these kinds that they have, or else any id, or their name."""
        order = {kind: place for place, kind in reversed(list(enumerate([*kinds, *KINDS])))}
        # The class list's id ranks as such whatever its kind, so that a later sheet changes no id.
        ids = [*self.ids, *((ID, text) for _, text in self.ids if text == self.listed_as)]
        ranked = ((order.get(kind, len(KINDS) + len(kinds)), text) for kind, text in ids)
        return min(ranked, default=(0, self.name))[1]

    @property
    def who(self) -> str:
        return f"{self.name} ({self.id_of()})" if self.name and self.ids else self.id_of()

    @property
    def is_enrolled(self) -> bool:
        """Whether they are on a class list: one that `qcourse roster` took, or nbgrader's."""
        return bool(self.listed_as) or any(kind == NBGRADER for kind, _ in self.ids)

    def absorb(self, other: "Person") -> None:
        """Takes over all that is known of someone who has turned out to be this person."""
        names = [self.name, other.name, *self.other_names, *other.other_names]
        # The first name that was recorded stays the one that is shown, unless Excel damaged it.
        self.name = min(filter(None, names[:2]), key=lambda name: "?" in name, default="")
        self.other_names = [name for name in dict.fromkeys(names) if name not in ("", self.name)]
        self.ids |= other.ids
        self.placed = sorted({*self.placed, *other.placed})
        self.rows |= other.rows
        self.extensions |= other.extensions
        self.listed_as = self.listed_as or other.listed_as


def listed(
    source: str, name: str, ids: Iterable[Id], rows: dict[str, SheetRow] | None = None
) -> Person:
    """One row of a list. A cell that is empty or says `n/a` is no id."""
    real = {(kind, text.strip()) for kind, text in ids if not PLACEHOLDER.fullmatch(text.strip())}
    return Person(real, " ".join(name.split()), rows=rows or {}, source=source)


def labelled(text: str) -> Person:
    """Whoever is meant by a file's name or a typed word, which may be any id or a name."""
    names = [] if "@" in text or "/" in text else [text]
    return Person({(EMAIL if "@" in text else FILE, text)}, other_names=names)
