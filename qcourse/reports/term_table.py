"""The whole term: a row for each student, and a column for each assignment."""

import os
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote

from qcourse.course import Course, write_whole
from qcourse.grading.model import Master
from qcourse.records.hand_marks import number
from qcourse.records.people import EXCUSED, NOT_ASSIGNED, Person
from qcourse.records.scorecard import FINAL, MISSING, Scorecard
from qcourse.records.spreadsheets import as_csv
from qcourse.records.term import Student, students_in
from qcourse.records.times import with_zone
from qcourse.reports.overview import when_due
from qcourse.reports.pages import as_text, template
from qcourse.reports.tiers import NOT_YET, reaches

EXEMPT = "Excused"  # in place of a tier, for one who was excused from what the tiers need
NAMESAKES = (
    "  Namesakes, whose rows are not joined: {}. Give each assignment its worksheet with --sheet, "
    "which has their emails."
)
Ladder = dict[str, dict[str, str]]  # by tier of the course, each assignment's own


class Box(NamedTuple):
    """One student's part in one assignment."""

    score: float | None = None
    note: str = ""
    waits: bool = False
    extension: str = ""
    link: str = ""


class Line(NamedTuple):
    student: Student
    cells: dict[str, Box]
    total: float | None
    tier: str
    waits: bool


def _ladder(course: Course, masters: dict[str, Master]) -> tuple[Ladder, list[str]]:
    """The course's tiers, and a line for each that names what the course does not have."""
    known = {(name, t["name"]) for name, m in masters.items() for t in m.settings.get("tiers", [])}
    tiers = course.settings.term_tiers.items()
    return {tier: needs for tier, needs in tiers if needs.items() <= known}, [
        f"  c.QCourse.term_tiers: nobody can be {tier}, since {name} has no tier {own!r}."
        for tier, needs in tiers
        for name, own in sorted(needs.items() - known)[:1]
    ]


def _tier(ladder: Ladder, masters: dict[str, Master], cards: dict[str, Scorecard]) -> str:
    """The highest. Empty while a mark that waits could still give a higher one."""
    exempt = {
        name for name, card in cards.items() if card.is_excused or card.status == NOT_ASSIGNED
    }
    lowest = NOT_YET * bool(ladder)
    for tier, needs in reversed(ladder.items()):
        found = {
            reaches(masters[name], cards[name], own) if name in cards else False
            for name, own in needs.items()
            if name not in exempt
        }
        if False not in found and exempt & needs.keys():
            lowest = EXEMPT
        elif False not in found:
            return "" if None in found else tier
    return lowest


def _box(course: Course, assignment: str, card: Scorecard | None, partial: bool) -> Box:
    if not card or card.is_excused:
        return Box(note=EXCUSED if card else "")
    extension = (
        f"extended to {with_zone(card.due)}" if card.due else "extended"
    ) * card.is_extended
    if card.is_absent:
        note = "still has time" if card.has_time else card.status
        return Box(card.score, note, card.has_time or bool(card.remarks), extension)
    page = course.folder("feedback", card.student, assignment) / f"{assignment}.html"
    link = quote(os.path.relpath(page, course.root / "reports")) * bool(card.cells)
    if card.state == FINAL:
        return Box(card.score, "late" * card.late, False, extension, link)
    note = "not final" if card.score is not None else card.status
    return Box(card.score if partial else None, note, True, extension, link)


def _groups(cards: list[Scorecard]) -> dict[str, list[Scorecard]]:
    """Those in one assignment who did not simply hand in on time."""
    return {
        "Missing": [card for card in cards if card.status == MISSING and not card.has_time],
        "Still has time": [card for card in cards if card.has_time],
        "Late": [card for card in cards if card.late],
        "Extension": [card for card in cards if card.is_extended],
        "Excused": [card for card in cards if card.is_excused],
        "Not assigned": [card for card in cards if card.status == NOT_ASSIGNED],
    }


def _line(course: Course, student: Student, names: Iterable[str], tier: str, partial: bool) -> Line:
    cells = {name: _box(course, name, student.cards.get(name), partial) for name in names}
    scores = [box.score for box in cells.values() if box.score is not None]
    waits = bool(student.doubt) or any(box.waits for box in cells.values())
    total = sum(scores) if scores and (partial or not waits) else None
    return Line(student, cells, total, "" if student.doubt else tier, waits)


def _row(line: Line) -> list[str]:
    """Of course.csv."""
    student, boxes = line.student, line.cells.items()
    notes = [f"{name}: {text}" for name, box in boxes for text in (box.note, box.extension) if text]
    return [
        *map(as_text, [student.id, student.name]),
        *map(number, [*(box.score for _, box in boxes), line.total]),
        *map(as_text, [line.tier, "; ".join(filter(None, [*notes, student.doubt]))]),
    ]


def write_term(
    course: Course,
    masters: dict[str, Master],
    term: dict[str, list[Scorecard]],
    people: list[Person],
    partial: bool,
) -> list[str]:
    """`term` has every assignment, and `masters` those of ours. Returns what to tell the user."""
    ladder, problems = _ladder(course, masters)
    lines = [
        _line(course, student, term, _tier(ladder, masters, student.cards), partial)
        for student in students_in(term, people)
    ]
    counts = Counter(line.tier for line in lines)
    tiers = {tier: counts[tier] for tier in [NOT_YET, *ladder, *{EXEMPT} & counts.keys()] if ladder}
    groups = {name: _groups(cards) for name, cards in term.items()}
    folder = course.root / "reports"
    write_whole(
        folder / "course.csv",
        as_csv([["student", "name", *term, "total", "tier", "notes"], *map(_row, lines)]),
    )
    page = template("term.html").render(
        term=term,
        masters=masters,
        lines=lines,
        tiers=tiers,
        ladder=ladder,
        groups=groups,
        when_due=when_due,
    )
    write_whole(folder / "course.html", page.encode())

    namesakes = ", ".join({line.student.name: None for line in lines if line.student.has_namesake})
    return [
        f"The term: {sum(not line.student.is_unplaced for line in lines)} students.",
        *(
            f"  {name}: {sum(not card.is_absent for card in cards)} handed in, "
            f"{sum(card.state == FINAL and not card.is_absent for card in cards)} final"
            + "".join(f"; {what.lower()}: {len(who)}" for what, who in groups[name].items() if who)
            for name, cards in term.items()
        ),
        *["  " + ", ".join(f"{tier} {count}" for tier, count in tiers.items())] * bool(tiers),
        *[NAMESAKES.format(namesakes)] * bool(namesakes),
        *problems,
        f"Page:  {os.path.relpath(folder)}/course.html",
        f"Marks: {os.path.relpath(folder)}/course.csv",
    ]
