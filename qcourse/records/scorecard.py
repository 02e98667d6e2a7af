"""The one place that decides whether a mark is final, waiting or out of date.

Every output reads a Scorecard: the sheets, the pages, grades.csv, the export and Formgrader.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from qcourse.grading.model import GRADED, GRADER_ERROR, Autograded, Master
from qcourse.records.attempts import stamp_in
from qcourse.records.facts import Basis, Entry, HandMark, bases
from qcourse.records.store import Store, read_time
from qcourse.runtime.diagnosis import Diagnosis

FINAL, WAITING, OUT_OF_DATE = "final", "waiting", "out of date"
NOT_GRADED_YET, TESTS_CHANGED = "not-graded-yet", "out-of-date"  # statuses

Penalty = Callable[[str, float, float], float | None]  # student, score, seconds late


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
    entry: Entry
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

    @property
    def status(self) -> str:
        return self.result.status

    @property
    def who(self) -> str:
        return f"{self.name} ({self.student})" if self.name else self.student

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
        or (result.status == GRADED and not store.notebook.exists())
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
    then, mark = (
        hand.given_for,
        f"the hand mark of {number((hand.score or 0) + (hand.extra_credit or 0))}",
    )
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


def _seconds_late(card: Scorecard, store: Store) -> float:
    entry, attempts = card.entry, store.attempts
    try:
        card.handed_in = read_time(stamp_in(attempts.folder))
    except ValueError:
        card.notes.append("timestamp.txt holds no readable time, so lateness is unknown.")
    if entry.due and card.handed_in:
        seconds = (card.handed_in - entry.due - entry.extension).total_seconds()
    else:  # Canvas says that work is late, but not how late
        seconds = float(attempts.current.late and not entry.extension)
    card.late = seconds > 0
    return seconds if entry.due else 0


def scorecard(master: Master, store: Store, entry: Entry, penalty: Penalty) -> Scorecard:
    result, person = current_result(master, store), store.attempts.person
    name, lms_id = person.name or entry.name, person.lms_id or entry.lms_id or store.student
    notes = store.attempts.notes + result.notes
    card = Scorecard(store.student, name, lms_id, person.source, result, entry, notes)
    for cell, basis in bases(master, result).items():
        card.cells[cell] = _mark(cell, basis, result, entry.hand_marks.get(cell))
    for function in master.functions:
        own = [card.cells[test.id] for test in master.tests if test.function == function]
        card.functions[function] = _together(function, own)
    card.questions = [card.cells[question.id] for question in master.questions]

    counted = [mark for mark in card.cells.values() if mark.earned is not None or mark.waits]
    card.max_score, seconds = sum(mark.points for mark in counted), _seconds_late(card, store)
    if result.status in (NOT_GRADED_YET, TESTS_CHANGED):
        card.state = OUT_OF_DATE
    elif result.status == GRADED:
        total = sum(mark.earned or 0 for mark in counted)
        if seconds > 0:
            card.penalty = min(max(penalty(store.student, total, seconds) or 0.0, 0.0), total)
        card.score = round(total - card.penalty, 6)
        card.state = WAITING if card.waiting else FINAL
    return card
