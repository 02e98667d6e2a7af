"""What markers have given at one cell of one student's work, and how much of it counts now.

Each thing that a marker gives is a version. It has an id, records what it was given for, and
replaces only the versions that its marker had seen. So markers' files can come in any order and
any number of times, and nothing is lost: versions that disagree, or that were given for something
else, stay on record and make the mark wait.
"""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec import Struct, structs

FORMGRADER = "Formgrader"  # the marker of whatever was typed into nbgrader's gradebook
DISAGREE = "its markers disagree"
ADJUSTED, LIMITED = "an adjustment, beside the rubric", "to stay within the question's points"
# Formgrader's boxes, each with what it erases of the versions that were there before.
BOXES: dict[str, dict[str, Any]] = {
    "extra": {"ticks": {}, "partial": {}, "extra": None},
    "extra_credit": {"extra_credit": None},
    "comment": {"comment": ""},
}


def number(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}".rstrip("0").rstrip(".")


def short_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class Basis(NamedTuple):
    """What a marker has before them at one cell. Each text is a digest, or empty if unknown."""

    answer: str
    automatic: float | None  # the mark of a test
    maximum: float
    context: str = ""  # the figures, the output and the other text that are shown with the answer
    rubric: str = ""  # the wording of its items
    submission: str = ""  # all of the files


class Value(Struct, frozen=True, omit_defaults=True):
    ticks: dict[str, float] = {}  # the ticked items, with their points at that time
    partial: dict[str, float] = {}  # those of them for which this answer gets other points
    extra: float | None = None  # points beside the ticks, or the whole score if there are none
    extra_credit: float | None = None  # Formgrader's
    comment: str = ""

    @property
    def is_mark(self) -> bool:
        return bool(self.ticks or self.extra_credit) or self.extra is not None


class Version(Struct):
    id: str
    marker: str
    value: Value
    given_for: Basis | None  # None if that is not known

    def is_about(self, now: Basis) -> bool:
        """Whether its marker saw the answer that is there now, with all that it rests on."""
        return (then := self.given_for) is not None and (
            then.submission == now.submission
            or (then.answer == now.answer and then.context in ("", now.context))
        )


class History(Struct, omit_defaults=True):
    versions: list[Version] = []  # those that nothing has replaced
    known: set[str] = set()  # the ids of all that there have been
    # Markers change nbgrader's rows behind our back. These say what Formgrader last showed.
    shown: Basis | None = None
    boxes: Value = Value()
    was_waiting: bool = False

    def take(self, version: Version, replaces: Sequence[str] = ()) -> bool:
        """Returns whether it is new."""
        is_new = version.id not in self.known
        self.known |= {version.id, *replaces}
        versions = self.versions + [version] * is_new
        self.versions = [v for v in versions if v.id not in replaces and v.value != Value()]
        return is_new

    def notice(self, boxes: Value, is_waiting: bool) -> None:
        """Takes what was typed in Formgrader.

        Saving a mark that waited, as Resolve does, confirms it even if it is the same.
        """
        is_confirmed = self.was_waiting and not is_waiting
        for box, erased in BOXES.items() if is_confirmed or boxes != self.boxes else ():
            typed = getattr(boxes, box)
            if typed != getattr(self.boxes, box) or (is_confirmed and box != "comment"):
                for version in self.versions:
                    version.value = structs.replace(version.value, **erased)
                self.take(
                    Version(secrets.token_hex(8), FORMGRADER, Value(**{box: typed}), self.shown)
                )
        self.boxes, self.was_waiting = boxes, is_waiting


@dataclass
class Rubric:
    """Of one cell. It may have no items."""

    maximum: float
    in_source: dict[str, float]  # the items' points, by their wording
    repriced: dict[str, History]  # by item, other points that markers gave it for the whole class

    @property
    def digest(self) -> str:
        return short_digest(repr(sorted(self.in_source)))

    @property
    def start(self) -> float:
        """A rubric of deductions alone starts from full marks."""
        return self.maximum * (max(self.in_source.values(), default=0) < 0)

    def wishes(self, item: str) -> dict[float, str]:
        """Each of those points, with its marker. They hold until the source notebook's change."""
        versions = self.repriced[item].versions if item in self.repriced else []
        return {
            version.value.extra or 0: version.marker
            for version in versions
            if version.given_for and version.given_for.maximum == self.in_source.get(item)
        }

    def points(self, item: str, otherwise: float = 0) -> float:
        return next(iter(self.wishes(item)), self.in_source.get(item, otherwise))

    def lines(self, value: Value) -> dict[str, float]:
        """The ticks with today's points, and whatever else it takes to add up to the score."""
        lines = {
            item: value.partial.get(item, self.points(item, then))
            for item, then in value.ticks.items()
        }
        lines |= {ADJUSTED: value.extra} if lines and value.extra else {}
        total = self.start + sum(lines.values())
        cut = round(max(0, min(total, self.maximum)) - total, 6)
        return lines | ({LIMITED: cut} if cut else {})

    def score(self, value: Value) -> float | None:
        return (
            round(self.start + sum(self.lines(value).values()), 6) if value.ticks else value.extra
        )

    def change(self, version: Version, now: Basis) -> str:
        """Why a version's mark is not for what is there now. Empty if it is."""
        then, score = version.given_for, self.score(version.value) or 0
        mark = f"the hand mark of {number(score + (version.value.extra_credit or 0))}"
        if not (then and version.is_about(now)):
            what = (
                "its figures or other text" if then and then.answer == now.answer else "the answer"
            )
            return f"{what} changed after {mark}"
        pairs = {
            "maximum": (then.maximum, now.maximum),
            "automatic mark": (then.automatic, now.automatic),
        }
        for what, (was, became) in pairs.items():
            if was != became:
                change = f"from {number(was) or 'none'} to {number(became) or 'none'}"
                return f"the {what} changed {change} after {mark}"
        if then.rubric not in ("", now.rubric) and version.marker != FORMGRADER:
            return f"the rubric changed after {mark}"
        is_in_range = score <= now.maximum and (score >= 0 or version.marker == FORMGRADER)
        return "" if is_in_range else f"{mark} is {'below 0' if score < 0 else 'above the maximum'}"


class HandMark(NamedTuple):
    """What a History comes to."""

    value: Value = Value()  # with the comments on this answer alone
    doubt: str = ""  # why its mark does not count
    set_aside: Sequence[Version] = ()  # the versions that do not count


def hand_mark(history: History, now: Basis, rubric: Rubric) -> HandMark:
    if not history.versions:
        return HandMark()
    marks = [version for version in history.versions if version.value.is_mark]
    fitting = [version for version in marks if not rubric.change(version, now)]
    scored = [v.value for v in fitting or marks if rubric.score(v.value) is not None]
    doubt = rubric.change(marks[0], now) if marks and not fitting else ""
    doubt = doubt or DISAGREE * (len(set(map(rubric.score, scored))) > 1)
    comments = {v.value.comment: None for v in history.versions if v.is_about(now)}
    value = structs.replace(
        scored[0] if scored else Value(),
        extra_credit=history.boxes.extra_credit,
        comment="\n\n".join(filter(None, comments)),
    )
    set_aside = [v for v in history.versions if (doubt and v in marks) or not v.is_about(now)]
    return HandMark(value, doubt, set_aside)


class ClassHistory(Struct):
    """One assignment's document in the gradebook."""

    students: dict[str, dict[str, History]] = {}  # by student and cell
    repriced: dict[str, dict[str, History]] = {}  # by cell and item
