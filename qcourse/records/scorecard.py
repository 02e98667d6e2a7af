"""The one place that decides whether a mark is final, waiting or out of date.

Every output reads a Scorecard: the sheets, the pages, grades.csv, the export and Formgrader.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from qcourse.grading.model import GRADED, GRADER_ERROR, Autograded, Master
from qcourse.records.facts import Basis, BookEntry, HandMark, bases
from qcourse.records.people import EXCUSED, NOT_ASSIGNED, Person
from qcourse.records.store import Store
from qcourse.records.times import with_zone
from qcourse.runtime.diagnosis import Diagnosis

FINAL, WAITING, OUT_OF_DATE = "final", "waiting", "out of date"
NOT_GRADED_YET, TESTS_CHANGED = "not-graded-yet", "out-of-date"  # statuses
MISSING = "missing"
ABSENT = MISSING, EXCUSED, NOT_ASSIGNED  # the statuses of those who handed in nothing
FROM_SOURCE, HOW_LATE = "Holds your solutions or hidden tests", "How late is not known"
SEVERAL = "Has several submissions, under different ids"

Penalty = Callable[["Scorecard", float, float], float | None]  # for a score, so many seconds late


def number(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}".rstrip("0").rstrip(".")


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

    @property
    def waits(self) -> bool:
        return self.state != FINAL

    @property
    def is_overruled(self) -> bool:
        return self.by_hand and self.automatic is not None and self.earned != self.automatic


@dataclass(eq=False)
class Scorecard:
    student: str
    name: str
    lms_id: str
    source: str
    result: Autograded
    entry: BookEntry
    notes: list[str]
    state: str = WAITING
    cells: dict[str, Mark] = field(default_factory=dict)
    functions: dict[str, Mark] = field(default_factory=dict)
    questions: list[Mark] = field(default_factory=list)
    handed_in: datetime | None = None
    late: bool = False
    penalty: float = 0.0
    score: float | None = None  # so far, unless the state is final
    max_score: float = 0.0
    due: datetime | None = None  # with any extension
    is_extended: bool = False
    has_time: bool = False  # whether one who handed in nothing may still do so
    is_excused: bool = False
    late_by: tuple[float, float] = (0, 0)  # seconds, at least and at most
    holds: dict[str, str] = field(default_factory=dict)  # why it waits, apart from its cells
    row_id: str = ""  # in tables; `student` names the work's folders
    # No page for the student shows the rest.
    remarks: dict[str, str] = field(default_factory=dict, repr=False)
    people: list[Person] = field(default_factory=list, repr=False)  # of the course's list
    label: Person = field(default_factory=lambda: Person(set()), repr=False)  # as the work has it
    is_set_aside: bool = field(default=False, repr=False)  # for other work of the same person
    stamp: bytes = field(
        default=b"", repr=False
    )  # how its feedback page begins, if that is current

    def __post_init__(self) -> None:
        self.row_id = self.row_id or self.student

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

    @property
    def is_recorded(self) -> bool:
        """False if a run was interrupted before the gradebook got these marks."""
        return self.entry.exists and all(
            self.entry.automatic.get(name) == mark.automatic for name, mark in self.cells.items()
        )

    @property
    def moved(self) -> dict[str, tuple[float | None, float | None]]:
        """The tests whose marks differ from those that the gradebook had."""
        pairs = {
            n: (self.entry.automatic.get(n), v.points) for n, v in self.result.auto_marks.items()
        }
        had_marks = any(before is not None for before, _ in pairs.values())
        return {name: pair for name, pair in pairs.items() if had_marks and pair[0] != pair[1]}


def current_result(master: Master, store: Store) -> Autograded:
    """The stored result if it is of this work and these tests. Otherwise one that says why not."""
    result = store.result()
    try:
        is_kept = store.attempts.folder.exists()
        is_of_this_work = result and (not is_kept or result.submission == store.attempts.digest())
    except OSError as error:
        return Autograded(GRADER_ERROR, [f"A file cannot be read: {error}"])
    if (
        not result
        or not is_of_this_work
        or (result.status == GRADED and not all(path.exists() for path in store.notebooks(master)))
    ):
        return Autograded(
            NOT_GRADED_YET, ["This work arrived after the last run of `qcourse grade`."]
        )
    if result.grader != master.grader:
        return Autograded(
            TESTS_CHANGED, ["The tests or qcourse changed after `qcourse grade` ran."]
        )
    return result


def _change(hand: HandMark, now: Basis) -> str:
    """Why a hand mark is not for what is there now. Empty if it is."""
    then = hand.given_for
    mark = f"the hand mark of {number((hand.score or 0) + (hand.extra_credit or 0))}"
    if then is None or (then.submission != now.submission and then.answer != now.answer):
        return f"the answer changed after {mark}"
    if then.maximum != now.maximum:
        return (
            f"the maximum changed from {number(then.maximum)} to {number(now.maximum)} after {mark}"
        )
    if then.automatic != now.automatic:
        was, became = (number(basis.automatic) or "none" for basis in (then, now))
        return f"the automatic mark changed from {was} to {became} after {mark}"
    return f"{mark} is above the maximum" if (hand.score or 0) > now.maximum else ""


def _mark(name: str, basis: Basis, result: Autograded, hand: HandMark | None) -> Mark:
    mark, auto = Mark(name, basis.maximum), result.auto_marks.get(name)
    if result.status != GRADED:
        return replace(mark, state=WAITING)
    if auto:
        mark.automatic, mark.diagnosis, mark.parts = auto.points, auto.diagnosis, auto.parts
    elif name not in result.written:
        mark.automatic = 0.0
    if hand and (change := _change(hand, basis)):
        # Full automatic marks are shown meanwhile. Any less would look like a verdict.
        earned = mark.automatic if mark.automatic == mark.points else None
        return replace(mark, state=OUT_OF_DATE, change=change, earned=earned)
    score = hand.score if hand and hand.score is not None else mark.automatic
    if score is None:
        return mark if auto and auto.is_left_out else replace(mark, state=WAITING)
    return replace(mark, earned=score + ((hand and hand.extra_credit) or 0), by_hand=bool(hand))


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
    result, person = current_result(master, store), store.attempts.person
    name, lms_id = person.name or entry.name, person.lms_id or entry.lms_id or store.student
    label, notes = person.label(store.student, master.name), store.attempts.notes
    return Scorecard(store.student, name, lms_id, person.source, result, entry, notes, label=label)


def _put(master: Master, card: Scorecard, cells: dict[str, Mark]) -> None:
    by_function: dict[str, list[Mark]] = {}
    for test in master.tests:
        by_function.setdefault(test.function, []).append(cells[test.id])
    card.cells = cells
    card.functions = {name: _together(name, own) for name, own in by_function.items()}
    card.questions = [cells[question.id] for question in master.questions]
    card.max_score = sum(m.points for m in cells.values() if m.earned is not None or m.waits)


def add_up(master: Master, card: Scorecard, penalty: Penalty, accepted: str | None) -> None:
    """Gives an unscored card its marks, its score and its state.

    `accepted` is the digest of any work that a person has let through.
    """
    result, hand_marks = card.result, card.entry.hand_marks
    card.notes = card.notes + result.notes
    found = bases(master, result).items()
    _put(master, card, {n: _mark(n, basis, result, hand_marks.get(n)) for n, basis in found})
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
        if result.from_source and accepted != result.submission:
            card.holds[FROM_SOURCE] = result.from_source
        card.score = round(total - card.penalty, 6)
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
