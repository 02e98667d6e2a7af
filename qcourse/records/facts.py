"""What is on record about a student's marks. `scorecard` derives their state from this alone."""

import hashlib
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from qcourse.grading.model import GRADED, Autograded, Master
from qcourse.lexing import squeezed


class Basis(NamedTuple):
    """What a marker has before them at one cell."""

    submission: str  # a digest of the files
    answer: str  # a digest of this cell's part of them
    automatic: float | None  # for a test
    maximum: float


class HandMark(NamedTuple):
    score: float | None
    extra_credit: float | None
    given_for: Basis | None  # None if that is not known


@dataclass
class BookEntry:
    """What the gradebook holds of one submission. Each dict is by cell."""

    exists: bool = False
    name: str = ""
    lms_id: str = ""
    due: datetime | None = None
    extension: timedelta = field(default_factory=timedelta)
    automatic: dict[str, float | None] = field(default_factory=dict)
    hand_marks: dict[str, HandMark] = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)
    ticks: dict[str, dict[str, float]] = field(default_factory=dict)  # rubric items, with points


def bases(master: Master, result: Autograded) -> dict[str, Basis]:
    def basis(texts: list[str], automatic: float | None, maximum: float) -> Basis:
        text = squeezed(" ".join(texts)) if result.status == GRADED else result.submission
        answer = hashlib.sha256(text.encode()).hexdigest()[:16]
        return Basis(result.submission[:16], answer, automatic, maximum)

    found = {}
    for test in master.tests:
        auto, code = result.auto_marks.get(test.id), result.code.get(test.function, "")
        found[test.id] = basis([code], auto.points if auto else None, test.points)
    for question in master.questions:
        texts = [answer] if (answer := result.written.get(question.id)) else result.unplaced
        if question.is_task:  # which may be about anything in the notebook
            texts = [*result.code.values(), *result.written.values(), *result.unplaced]
        found[question.id] = basis(texts, None, question.points)
    return found
