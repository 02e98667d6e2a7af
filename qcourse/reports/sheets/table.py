"""What every system's sheet has, and how to undo what a spreadsheet does to it."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from qcourse.errors import CourseError
from qcourse.records.people import Person
from qcourse.records.spelling import key
from qcourse.records.spreadsheets import Row

# All that a column's title may hold beside the assignment's name, and still plainly be its own.
DECORATION = r"(?:lab|assignment|homework|hw|exercise|notebook|week|project|qlearning|\d)*"


@dataclass
class Sheet:
    system: str
    people: list[Person]  # as each student's row has them
    rows: list[Row]  # the heading first
    student_rows: list[Row]  # one for each of `people`
    column: int
    maximum: Callable[[Row], float | None]
    feedback: Sequence[int] = ()  # the columns of a comment and of its format


def number_in(text: str) -> float | None:
    """Reads a decimal point or a decimal comma."""
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text := text.strip()):
        raise CourseError(f"The maximum {text} can be read in two ways. Give it two decimals.")
    if re.fullmatch(r"\d(?:[.,]\d+)?E\+0?\d", text, re.I):
        return float(text.replace(",", "."))
    found = re.fullmatch(r"(\d+(?:[., \xa0]\d{3})*?)(?:[.,](\d+))?", text)
    return float(re.sub(r"\D", "", found[1]) + "." + (found[2] or "0")) if found else None


def tidy(rows: list[Row], headings: Iterable[str]) -> list[Row]:
    """Rows as wide as the heading, whose known names get back the spelling that the LMS needs."""
    spelling = {key(heading): heading for heading in headings}
    width = max(index + 1 for index, cell in enumerate(rows[0]) if cell.strip())
    if long := next((row for row in rows if "".join(row[width:]).strip()), None):
        raise CourseError(f"The row of {long[0]!r} has more cells than the heading.")
    heading, *rows = ((row + [""] * width)[:width] for row in rows)
    keys = list(map(key, heading))
    rows = [row for row in rows if key(row[0]) != keys[0] or list(map(key, row)) != keys]
    return [[spelling.get(key(cell), cell.strip()) for cell in heading], *rows]


def places(heading: Row, names: Iterable[str]) -> list[int]:
    """Of those of the named columns that the sheet has."""
    return [heading.index(name) for name in names if name in heading]


def cells(heading: Row, row: Row, *names: str) -> list[str]:
    return [row[index].strip() for index in places(heading, names)]


def one_of(titles: dict[int, str], fitting: list[int], what: str) -> int:
    if len(fitting) == 1:
        return fitting[0]
    names = ", ".join(repr(titles[index]) for index in fitting or titles) or "there is none"
    count = "Several columns" if fitting else "No column"
    raise CourseError(f"{count} could be {what}. Choose one with --column: {names}.")


def column_for(heading: Row, form: re.Pattern[str], assignment: str, column: str | None) -> int:
    """`form` fits the columns that hold marks. Its first group is the title that a person gave."""
    titles = {i: found[1] for i, cell in enumerate(heading) if (found := form.fullmatch(cell))}
    wanted = key(column or assignment)
    fitting = [i for i, cell in enumerate(heading) if wanted in (key(cell), key(titles.get(i, "")))]
    if not column and not fitting:
        decorated = re.compile(f"{DECORATION}{wanted}{DECORATION}")
        fitting = [i for i, title in titles.items() if decorated.fullmatch(key(title))]
    shown = {index: heading[index] for index in [*titles, *fitting]}
    return one_of(shown, fitting if wanted else [], f"the one for {column or assignment}")
