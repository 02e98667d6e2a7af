"""Read a Canvas gradebook or a Moodle grading worksheet, also after a trip through Excel."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bs4 import UnicodeDammit

from qcourse.errors import CourseError

MAX_SHEET_BYTES = 50 << 20
CANVAS = ["Student", "ID", "SIS User ID", "SIS Login ID", "Integration ID", "Section"]
MOODLE = [
    *("Identifier", "Full name", "Email address", "Status", "Grade", "Maximum Grade"),
    *("Grade can be changed", "Last modified (submission)", "Last modified (grade)"),
    "Feedback comments",
]
POINTS_POSSIBLE = "Points Possible"
PARTICIPANT = re.compile(r"[^\d,;\t]+?(\d+)")  # "Participant 12", in any language

Row = list[str]


@dataclass
class Sheet:
    system: str
    rows: list[Row]  # the heading first
    people: list[Row]
    ids: list[Callable[[Row], str]]  # the ways in which a row names its student
    column: int
    maximum: Callable[[Row], float | None]


def _key(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()


def _number(text: str) -> float | None:
    """Reads a decimal point or a decimal comma."""
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text := text.strip()):
        raise CourseError(f"The maximum {text} can be read in two ways. Give it two decimals.")
    found = re.fullmatch(r"(\d+(?:[., \xa0]\d{3})*?)(?:[.,](\d+))?", text)
    return float(re.sub(r"\D", "", found[1]) + "." + (found[2] or "0")) if found else None


def _tidy(rows: list[Row], headings: list[str]) -> list[Row]:
    """Rows as wide as the heading, whose known names get back the spelling that the LMS needs."""
    spelling = {_key(heading): heading for heading in headings}
    width = max(index + 1 for index, cell in enumerate(rows[0]) if cell.strip())
    if long := next((row for row in rows if "".join(row[width:]).strip()), None):
        raise CourseError(f"The row of {long[0]!r} has more cells than the heading.")
    rows = [(row + [""] * width)[:width] for row in rows]
    rows[0] = [spelling.get(_key(cell), cell.strip()) for cell in rows[0]]
    return [rows[0], *(row for row in rows[1:] if list(map(_key, row)) != list(map(_key, rows[0])))]


def _one(heading: Row, fitting: list[int], candidates: list[int], what: str) -> int:
    if len(fitting) != 1:
        names = (
            ", ".join(repr(heading[index]) for index in fitting or candidates) or "there is none"
        )
        count = "Several columns" if fitting else "No column"
        raise CourseError(f"{count} could be {what}. Choose one with --column: {names}.")
    return fitting[0]


def _named(heading: Row, column: str) -> list[int]:
    return [
        i
        for i, cell in enumerate(heading)
        if _key(column) in (_key(cell), _key(cell.rpartition(" (")[0]))
    ]


def _canvas(rows: list[Row], assignment: str, others: list[str], column: str | None) -> Sheet:
    rows = _tidy(rows, CANVAS)
    heading = rows[0]
    columns = [i for i, cell in enumerate(heading) if re.search(r"\(\d+\)$", cell)]
    fitting = _named(heading, column or assignment)
    if not column and not fitting:
        fitting = [i for i in columns if _key(assignment) in _key(heading[i])]
        if not fitting and len(columns) == 1:
            fitting = [i for i in columns if not any(_key(o) in _key(heading[i]) for o in others)]
    target = _one(heading, fitting, columns, f"the one for {column or assignment}")

    most = None
    for row in rows:
        if _key(row[heading.index("Student")]) == _key(POINTS_POSSIBLE):
            if POINTS_POSSIBLE not in row[heading.index("Student")]:
                row[heading.index("Student")] = POINTS_POSSIBLE
            if not (most := _number(row[target])):
                raise CourseError(
                    f"{heading[target]!r} has {row[target]!r} as its Points Possible."
                )

    def reader(name: str) -> Callable[[Row], str]:
        return lambda row: row[heading.index(name)].strip()

    ids = [reader(name) for name in ("ID", "SIS Login ID", "SIS User ID") if name in heading]
    people = [row for row in rows[1:] if any(read(row) for read in ids)]
    return Sheet("Canvas", rows, people, ids, target, lambda _: most)


def _moodle(rows: list[Row], column: str | None) -> Sheet:
    """Headings may be in any language, so the maximum is also known by its one constant number."""
    rows = _tidy(rows, MOODLE)
    heading = rows[0]
    who = heading.index("Identifier") if "Identifier" in heading else 0
    people = [row for row in rows[1:] if PARTICIPANT.fullmatch(row[who].strip())]
    if not column and "Grade" in heading and "Maximum Grade" in heading:
        target, most = heading.index("Grade"), heading.index("Maximum Grade")
    else:
        constant = [
            index
            for index in range(2, len(heading))
            if len(values := {row[index].strip() for row in people}) == 1
            and re.fullmatch(r"[\d.,]+", values.pop())
        ]
        fitting = [index - 1 for index in constant if index + 1 not in constant]
        fitting = _named(heading, column) if column else fitting
        target = _one(
            heading, fitting, [*range(len(heading))], "the grade, with a maximum after it"
        )
        most = min(target + 1, len(heading) - 1)

    def maximum(row: Row) -> float:
        if not (found := _number(row[most])):
            raise CourseError(f"{row[who]} has {row[most]!r} as {heading[most]}, not a number.")
        return found

    def participant(row: Row) -> str:
        return re.sub(r"\D", "", row[who])

    return Sheet("Moodle", rows, people, [participant], target, maximum)


def read_sheet(path: Path, assignment: str, others: list[str], column: str | None) -> Sheet:
    if path.stat().st_size > MAX_SHEET_BYTES:
        raise CourseError(f"{path} is larger than {MAX_SHEET_BYTES >> 20} MB.")
    data = path.read_bytes()
    if data.startswith((b"PK", b"\xd0\xcf")):
        raise CourseError(f"{path} is a workbook. Save it as CSV, which is what the LMS takes.")
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    for delimiter in ",;\t":
        try:
            table = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
            rows = [row for row in table if "".join(row).strip()]
        except csv.Error:
            continue
        for start, row in enumerate(rows[:20]):
            names = set(map(_key, row))
            if {"student", "id"} <= names:
                return _canvas(rows[start:], assignment, others, column)
            below = rows[start + 1] if rows[start + 1 :] else [""]
            if sum(map(bool, row)) > 2 and (
                "identifier" in names or PARTICIPANT.fullmatch(below[0].strip())
            ):
                return _moodle(rows[start:], column)
    raise CourseError(
        f"{path} is neither a Canvas gradebook (with the columns Student and ID) nor a Moodle "
        "grading worksheet (whose rows begin like 'Participant 12')."
    )
