"""Read a Canvas gradebook or a Moodle grading worksheet, also after a trip through Excel."""

import csv
import io
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

from qcourse.errors import CourseError

MAX_SHEET_BYTES = 50 << 20
CANVAS_IDS = ["ID", "SIS Login ID", "SIS User ID"]
CANVAS = ["Student", "LastName", "FirstName", *CANVAS_IDS, "Integration ID", "Section"]
MOODLE = [
    *("Identifier", "Full name", "Email address", "Status", "Group", "Grade", "Maximum Grade"),
    *("Grade can be changed", "Last modified (submission)", "Last modified (grade)"),
    "Feedback comments",
]
POINTS_POSSIBLE = "Points Possible"
PARTICIPANT = re.compile(r"[^\d,;\t]+?(\d+)")  # "Participant 12", in any language

# All that a column's title may hold beside the assignment's name, and still plainly be its own.
DECORATION = re.compile(
    r"(?:lab|assignment|homework|hw|exercise|notebook|week|project|qlearning|\d)*"
)
SAVE_AS = "In Excel, choose Save As and the format CSV UTF-8."

Row = list[str]


@dataclass
class Sheet:
    system: str
    rows: list[Row]  # the heading first
    people: list[Row]
    ids: list[Callable[[Row], str]]  # the ways in which a row names its student
    column: int
    maximum: Callable[[Row], float | None]


def key(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()


def _number(text: str) -> float | None:
    """Reads a decimal point or a decimal comma."""
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text := text.strip()):
        raise CourseError(f"The maximum {text} can be read in two ways. Give it two decimals.")
    found = re.fullmatch(r"(\d+(?:[., \xa0]\d{3})*?)(?:[.,](\d+))?", text)
    return float(re.sub(r"\D", "", found[1]) + "." + (found[2] or "0")) if found else None


def _tidy(rows: list[Row], headings: list[str]) -> list[Row]:
    """Rows as wide as the heading, whose known names get back the spelling that the LMS needs."""
    spelling = {key(heading): heading for heading in headings}
    width = max(index + 1 for index, cell in enumerate(rows[0]) if cell.strip())
    if long := next((row for row in rows if "".join(row[width:]).strip()), None):
        raise CourseError(f"The row of {long[0]!r} has more cells than the heading.")
    rows = [(row + [""] * width)[:width] for row in rows]
    rows[0] = [spelling.get(key(cell), cell.strip()) for cell in rows[0]]
    return [rows[0], *(row for row in rows[1:] if list(map(key, row)) != list(map(key, rows[0])))]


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
        if key(column) in (key(cell), key(cell.rpartition(" (")[0]))
    ]


def _whole_number(text: str) -> str:
    """An id as the LMS wrote it, which a spreadsheet may have taken for a quantity."""
    if re.fullmatch(r"\d(?:[.,]\d+)?E\+\d+", text := text.strip(), re.I):
        raise CourseError(
            f"The spreadsheet has rounded an id to {text}. Download the sheet again, and use it "
            "without opening it."
        )
    found = re.fullmatch(r"(\d+|\d{1,3}(?:[., \xa0]\d{3})+)(?:[.,]0{1,2})?", text)
    return re.sub(r"\D", "", found[1]) if found else text


def _canvas(rows: list[Row], assignment: str, column: str | None) -> Sheet:
    rows = _tidy(rows, CANVAS)
    heading = rows[0]
    columns = [i for i, cell in enumerate(heading) if re.search(r"\(\d+\)$", cell)]
    fitting = _named(heading, column or assignment)
    if not column and not fitting:
        around = {i: key(heading[i]).partition(key(assignment)) for i in columns}
        fitting = [i for i, (a, name, b) in around.items() if name and DECORATION.fullmatch(a + b)]
    target = _one(heading, fitting, columns, f"the one for {column or assignment}")

    most, who = None, heading.index("Student" if "Student" in heading else "LastName")
    ids = [heading.index(name) for name in CANVAS_IDS if name in heading]
    for row in rows[1:]:
        for index in ids:
            row[index] = _whole_number(row[index])
        if key(row[who]) == key(POINTS_POSSIBLE):
            row[who] = row[who] if POINTS_POSSIBLE in row[who] else POINTS_POSSIBLE
            if (most := _number(row[target])) is None:
                raise CourseError(
                    f"{heading[target]!r} has {row[target]!r} as its Points Possible."
                )
    people = [row for row in rows[1:] if any(row[index] for index in ids)]
    return Sheet("Canvas", rows, people, [itemgetter(i) for i in ids], target, lambda _: most)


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


def read_sheet(path: Path, assignment: str, column: str | None) -> Sheet:
    if path.stat().st_size > MAX_SHEET_BYTES:
        raise CourseError(f"{path} is larger than {MAX_SHEET_BYTES >> 20} MB.")
    data = path.read_bytes()
    if data.startswith((b"PK", b"\xd0\xcf")):
        raise CourseError(f"{path} is a workbook, and the LMS takes CSV. {SAVE_AS}")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        raise CourseError(
            f"{path} is not in UTF-8, so its names cannot be read. {SAVE_AS}"
        ) from None
    for delimiter in ",;\t":
        try:
            table = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
            rows = [row for row in table if "".join(row).strip()]
        except csv.Error:
            continue
        for start, row in enumerate(rows[:20]):
            names = set(map(key, row))
            if "id" in names and names & {"student", "lastname"}:
                return _canvas(rows[start:], assignment, column)
            below = rows[start + 1] if rows[start + 1 :] else [""]
            if sum(map(bool, row)) > 2 and (
                "identifier" in names or PARTICIPANT.fullmatch(below[0].strip())
            ):
                return _moodle(rows[start:], column)
    raise CourseError(
        f"{path} is neither a Canvas gradebook (with the columns Student and ID) nor a Moodle "
        "grading worksheet (whose rows begin like 'Participant 12')."
    )
