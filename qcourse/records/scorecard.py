"""The one place that decides whether a mark is final, waiting or out of date.

Every output reads a Scorecard: the sheets, the pages, grades.csv, the export and Formgrader.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qcourse.grading.model import GRADED, GRADER_ERROR, Autograded, Master
from qcourse.records.hand_marks import Basis, HandMark, History, Rubric, hand_mark, number
from qcourse.records.mark_scheme import MarkScheme
from qcourse.records.people import EXCUSED, NOT_ASSIGNED, Person
from qcourse.records.store import Store
from qcourse.records.times import with_zone
from qcourse.runtime.diagnosis import Diagnosis

if TYPE_CHECKING:  # a worker that writes pages must not wait for nbgrader
    from qcourse.records.roster import Decisions

FINAL, WAITING, OUT_OF_DATE = "final", "waiting", "out of date"
NOT_GRADED_YET, TESTS_CHANGED = "not-graded-yet", "out-of-date"  # statuses
MISSING = "missing"
ABSENT = MISSING, EXCUSED, NOT_ASSIGNED  # the statuses of those who handed in nothing
FROM_SOURCE, HOW_LATE = "Holds your solutions or hidden tests", "How late is not known"
ITEM_DISPUTED = "Markers disagree on the points of an item"
HELD = "Held by the instructor"
SEVERAL = "Has several submissions, under different ids"

Penalty = Callable[["Scorecard", float, float], float | None]  # for a score, so many seconds late


@dataclass
class BookEntry:
    """What the gradebook holds of one submission. Each dict is by cell."""

    name: str = ""
    lms_id: str = ""
    due: datetime | None = None
    extension: timedelta = timedelta()
    automatic: dict[str, float | None] = field(default_factory=dict)  # empty if it has no rows
    histories: dict[str, History] = field(default_factory=dict)


@dataclass
class Mark:
    """Of one graded cell, or of a function's cells together."""

    name: str
    points: float
    automatic: float | None = None
    earned: float | None = None  # None while it waits, or if it is left out
    state: str = FINAL
    by_hand: bool = False
    change: str = ""  # why a hand mark no longer counts
    diagnosis: Diagnosis | None = None
    parts: list[dict[str, Any]] = field(default_factory=list)
    ticks: dict[str, float] = field(default_factory=dict)  # the rubric's items, with their points

    @property
    def waits(self) -> bool:
        return self.state != FINAL

    @property
    def is_right(self) -> bool:
        return not (self.diagnosis or self.waits) and (self.earned or 0) >= self.points

    @property
    def is_overruled(self) -> bool:
        return self.by_hand and self.automatic is not None and self.earned != self.automatic


@dataclass(eq=False)
class Scorecard:
    student: str  # which names the work's folders
    row_id: str  # which stands for the student in tables
    name: str
    result: Autograded = field(repr=False)
    entry: BookEntry = field(default_factory=BookEntry, repr=False)
    notes: list[str] = field(default_factory=list)
    state: str = WAITING
    cells: dict[str, Mark] = field(default_factory=dict, repr=False)  # which the next two sum up
    functions: dict[str, Mark] = field(default_factory=dict)
    questions: list[Mark] = field(default_factory=list)
    handed_in: datetime | None = None
    late: bool = False
    penalty: float = 0.0
    deduction: float = 0.0  # the instructor's, for a reason that the student sees
    deduction_reason: str = ""
    score: float | None = None  # so far, unless the state is final
    max_score: float = 0.0
    due: datetime | None = None  # with any extension
    is_extended: bool = False
    has_time: bool = False  # whether one who handed in nothing may still do so
    is_excused: bool = False
    late_by: tuple[float, float] = (0, 0)  # seconds, at least and at most
    holds: dict[str, str] = field(default_factory=dict)  # why it waits, apart from its cells
    comments: dict[str, str] = field(default_factory=dict)  # by question, or by function
    # No page for the student shows the rest.
    bases: dict[str, Basis] = field(default_factory=dict, repr=False)  # by cell
    hand_marks: dict[str, HandMark] = field(default_factory=dict, repr=False)  # by cell
    remarks: dict[str, str] = field(default_factory=dict, repr=False)
    people: list[Person] = field(default_factory=list, repr=False)  # of the course's list
    label: Person = field(default_factory=lambda: Person(set()), repr=False)  # as the work has it
    team: str = field(default="", repr=False)  # the same on the cards of one team's members
    stamp: bytes = field(
        default=b"", repr=False
    )  # how its feedback page begins, if that is current

    @property
    def is_absent(self) -> bool:
        return self.status in ABSENT

    @property
    def status(self) -> str:
        return self.result.status

    @property
    def who(self) -> str:
        return f"{self.name} ({self.row_id})" if self.name else self.row_id

    @property
    def waiting(self) -> list[str]:
        """The cells that a person has yet to look at."""
        return [name for name, mark in self.cells.items() if mark.waits and self.score is not None]


def current_result(master: Master, store: Store) -> Autograded:
    """The stored result if it is of this work and these tests. Otherwise one that says why not."""
    result = store.result()
    try:
        is_replaced = (
            result
            and store.attempts.folder.exists()
            and result.submission != store.attempts.digest()
        )
    except OSError as error:
        return Autograded(GRADER_ERROR, [f"A file cannot be read: {error}"])
    if (
        not result
        or is_replaced
        or (result.status == GRADED and not all(map(Path.exists, store.notebooks(master))))
    ):
        return Autograded(
            NOT_GRADED_YET, ["This work arrived after the last run of `qcourse grade`."]
        )
    if result.grader != master.grader:
        return Autograded(
            TESTS_CHANGED, ["The tests or qcourse changed after `qcourse grade` ran."]
        )
    return result


def _mark(name: str, rubric: Rubric, result: Autograded, hand: HandMark) -> Mark:
    mark, auto = Mark(name, rubric.maximum), result.auto_marks.get(name)
    if result.status != GRADED:
        return replace(mark, state=WAITING)
    if auto:
        mark.automatic, mark.diagnosis, mark.parts = auto.points, auto.diagnosis, auto.parts
    elif name not in result.written:
        mark.automatic = 0.0
    if hand.doubt:
        # Full automatic marks are shown meanwhile. Any less would look like a verdict.
        earned = mark.automatic if mark.automatic == mark.points else None
        return replace(mark, state=OUT_OF_DATE, change=hand.doubt, earned=earned)
    if hand.value.is_mark:
        mark.by_hand, mark.ticks = True, rubric.lines(hand.value)
    if (score := rubric.score(hand.value)) is None and (score := mark.automatic) is None:
        return mark if auto and auto.is_left_out else replace(mark, state=WAITING)
    mark.earned = score + (hand.value.extra_credit or 0)
    return mark


def _together(name: str, marks: list[Mark]) -> Mark:
    def total(values: list[Any]) -> float | None:
        return None if None in values else sum(values)

    return Mark(
        name,
        sum(mark.points for mark in marks),
        total([mark.automatic for mark in marks]),
        total([mark.earned for mark in marks]),
        next((mark.state for mark in marks if mark.waits), FINAL),
        any(mark.by_hand for mark in marks),
        next((mark.change for mark in marks if mark.change), ""),
        next((mark.diagnosis for mark in marks if mark.diagnosis), None),
        [part for mark in marks for part in mark.parts],
    )


def unscored(master: Master, store: Store, entry: BookEntry) -> Scorecard:
    student, person = store.student, store.attempts.person
    result, label = current_result(master, store), person.label(student, master.name)
    name = person.name or entry.name
    return Scorecard(
        student, student, name, result, entry, store.attempts.notes + result.notes, label=label
    )


def _put(master: Master, card: Scorecard, cells: dict[str, Mark]) -> None:
    card.cells = cells
    card.functions = {
        name: _together(name, [cells[test.id] for test in master.tests if test.function == name])
        for name in master.functions
    }
    card.questions = [cells[question.id] for question in master.questions]
    card.max_score = sum(m.points for m in cells.values() if m.earned is not None or m.waits)


def _put_hand_marks(scheme: MarkScheme, card: Scorecard) -> None:
    card.bases = scheme.bases(card.result)
    subjects = {test.id: [test] for test in scheme.master.tests} | scheme.tests_of
    for cell, rubric in scheme.rubrics.items():
        hand = card.hand_marks[cell] = hand_mark(
            card.entry.histories[cell], card.bases[cell], rubric
        )
        if comment := hand.value.comment:
            subject = ", ".join({test.function: None for test in subjects.get(cell, ())}) or cell
            card.comments[subject] = f"{card.comments.get(subject, '')}\n\n{comment}".strip()
        for item in (item for item in hand.value.ticks if len(rubric.wishes(item)) > 1):
            wishes = (f"{who} says {number(points)}" for points, who in rubric.wishes(item).items())
            card.holds[ITEM_DISPUTED] = f"For “{item}”, {' and '.join(wishes)}."


def add_up(scheme: MarkScheme, card: Scorecard, penalty: Penalty, decisions: "Decisions") -> None:
    """Gives an unscored card its marks, its score and its state."""
    result, master = card.result, scheme.master
    _put_hand_marks(scheme, card)
    _put(
        master,
        card,
        {n: _mark(n, scheme.rubrics[n], result, card.hand_marks[n]) for n in master.points},
    )
    if result.status in (NOT_GRADED_YET, TESTS_CHANGED):
        card.state = OUT_OF_DATE
    elif result.status == GRADED:
        total = sum(mark.earned or 0 for mark in card.cells.values())
        least, most = (
            min(max(penalty(card, total, seconds) or 0.0, 0.0), total) if seconds else 0.0
            for seconds in card.late_by
        )
        if least == most:
            card.penalty = least
        else:
            card.holds[HOW_LATE] = ""
        if result.from_source and decisions.accepted.get(card.student) != result.submission:
            card.holds[FROM_SOURCE] = result.from_source
        card.holds |= {HELD: ""} if card.student in decisions.held else {}
        points, card.deduction_reason = decisions.deductions.get(card.student, (0.0, ""))
        card.deduction = min(points, total - card.penalty)
        card.score = round(total - card.penalty - card.deduction, 6)
        card.state = WAITING if card.waiting or card.holds else FINAL


def of_an_absentee(master: Master, card: Scorecard, gets_zero: bool, now: datetime) -> None:
    """Nobody gets 0 who is excused, may have handed in, or still has time."""
    left_out = {test.id for test in master.tests if test.function in master.left_out}
    if card.due and now < card.due and card.status == MISSING:
        card.has_time = True
        card.notes.append(f"It is not due until {with_zone(card.due)}.")
    if gets_zero and card.status == MISSING and not card.remarks and not card.has_time:
        card.state, card.score = FINAL, 0.0
    cells = {
        name: Mark(name, points)
        if name in left_out
        else Mark(name, points, earned=card.score, state=card.state)
        for name, points in master.points.items()
    }
    _put(master, card, cells)
