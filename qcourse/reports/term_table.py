"""The whole term: a row for each student, and a column for each assignment."""

import csv
import io
import os
from collections import Counter
from typing import NamedTuple
from urllib.parse import quote

from qcourse.course import Course, write_whole
from qcourse.errors import CourseError
from qcourse.grading.model import Master
from qcourse.records.scorecard import EXCUSED, FINAL, Scorecard, number
from qcourse.records.students import Student, students_in
from qcourse.reports.class_files import as_text
from qcourse.reports.pages import template
from qcourse.reports.tiers import NOT_YET, tiers_reached

NAMESAKE = "has a namesake, so these marks could not be joined with their others"
Ladder = dict[str, dict[str, str]]  # by tier of the course, each assignment's own


class Box(NamedTuple):
    score: float | None = None
    note: str = ""
    link: str = ""
    waits: bool = False


class Line(NamedTuple):
    student: Student
    cells: dict[str, Box]
    total: float | None
    tier: str

    @property
    def waits(self) -> bool:
        return self.student.has_namesake or any(cell.waits for cell in self.cells.values())


def _ladder(course: Course, masters: dict[str, Master]) -> tuple[Ladder, list[str]]:
    """The course's tiers, and a line for each that names what the course does not have."""
    ladder, problems = {}, []
    known = {(name, t["name"]) for name, m in masters.items() for t in m.settings.get("tiers", [])}
    for tier, needs in course.settings.term_tiers.items():
        if not isinstance(needs, dict) or not all(type(own) is str for own in needs.values()):
            raise CourseError(
                f'In c.QCourse.term_tiers, {tier!r} must be like {{"assignment": "its tier"}}.'
            )
        if unknown := sorted(set(needs.items()) - known):
            lacking = "{} has no tier {!r}".format(*unknown[0])
            problems.append(f"  c.QCourse.term_tiers: nobody can be {tier}, since {lacking}.")
        else:
            ladder[tier] = needs
    return ladder, problems


def _tier(ladder: Ladder, masters: dict[str, Master], cards: dict[str, Scorecard]) -> str:
    """The highest. Empty while a mark that waits could still give a higher one."""
    for tier, needs in reversed(ladder.items()):
        found = {
            tiers_reached(masters[name], cards[name]).get(own) if name in cards else False
            for name, own in needs.items()
        }
        if False not in found:
            return "" if None in found else tier
    return NOT_YET * bool(ladder)


def _box(course: Course, assignment: str, card: Scorecard, partial: bool) -> Box:
    if card.is_excused:
        return Box(note=EXCUSED)
    if card.is_absent:
        return Box(card.score, card.status, waits=bool(card.remarks))
    page = course.folder("feedback", card.student, assignment) / f"{assignment}.html"
    link = quote(os.path.relpath(page, course.root / "reports")) if card.cells else ""
    if card.state == FINAL:
        return Box(card.score, "late" * card.late, link)
    note = "not final" if card.score is not None else card.status
    return Box(card.score if partial else None, note, link, waits=True)


def _table(names: list[str], lines: list[Line]) -> str:
    out = io.StringIO()
    sheet = csv.writer(out)
    sheet.writerow(["student", "name", *names, "total", "tier", "notes"])
    for student, cells, total, tier in lines:
        notes = [f"{name}: {cell.note}" for name, cell in cells.items() if cell.note]
        scores = [*(cell.score for cell in cells.values()), total]
        texts = student.id, student.name, tier, "; ".join(notes + [NAMESAKE] * student.has_namesake)
        who, name, *rest = map(as_text, texts)
        sheet.writerow([who, name, *map(number, scores), *rest])
    return out.getvalue()


def write_term(
    course: Course, masters: dict[str, Master], term: dict[str, list[Scorecard]], partial: bool
) -> list[str]:
    """`term` has every assignment, and `masters` those of ours. Returns what to tell the user."""
    ladder, problems = _ladder(course, masters)
    lines = []
    for student in students_in(term):
        cells = {
            name: _box(course, name, student.cards[name], partial)
            if name in student.cards
            else Box()
            for name in term
        }
        scores = [cell.score for cell in cells.values() if cell.score is not None]
        line = Line(student, cells, None, "")
        if scores and (partial or not line.waits):
            line = line._replace(total=sum(scores))
        tier = "" if student.has_namesake else _tier(ladder, masters, student.cards)
        lines.append(line._replace(tier=tier))
    counts = Counter(line.tier for line in lines)
    tiers = {tier: counts[tier] for tier in [NOT_YET, *ladder]} if ladder else {}
    folder = course.root / "reports"
    write_whole(folder / "course.csv", _table(list(term), lines).encode())
    page = template("term.html").render(
        term=term, masters=masters, lines=lines, tiers=tiers, ladder=ladder, NAMESAKE=NAMESAKE
    )
    write_whole(folder / "course.html", page.encode())

    said = [f"The term: {len(lines)} students."]
    for name, cards in term.items():
        own = [card for card in cards if not card.is_absent]
        said.append(f"  {name}: {len(own)} handed in, {sum(c.state == FINAL for c in own)} final")
    if tiers:
        said.append("  " + ", ".join(f"{tier} {count}" for tier, count in tiers.items()))
    if namesakes := {line.student.name: None for line in lines if line.student.has_namesake}:
        said.append(
            f"  Namesakes, whose rows are not joined: {', '.join(namesakes)}. Give each assignment "
            "its worksheet with --sheet, which has their emails."
        )
    where = os.path.relpath(folder)
    return [*said, *problems, f"Page:  {where}/course.html", f"Marks: {where}/course.csv"]
