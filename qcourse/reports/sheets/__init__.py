"""Read an LMS's grade sheet, also after a trip through Excel."""

from collections.abc import Callable, Mapping
from pathlib import Path

from qcourse.errors import CourseError
from qcourse.records.spelling import key
from qcourse.records.spreadsheets import MAX_ROWS_ABOVE_HEADING, Row, tables_in
from qcourse.reports.sheets import systems
from qcourse.reports.sheets.table import Sheet


def _system(heading: Row, below: Row) -> Callable[[list[Row], str, str | None], Sheet] | None:
    names = set(filter(None, map(key, heading)))
    signs = {
        systems.canvas: "id" in names and names & {"student", "lastname"},
        systems.brightspace: key(systems.END_OF_LINE) in names,
        systems.blackboard: any(
            systems.BLACKBOARD_COLUMN.fullmatch(c.strip()[:1000]) for c in heading
        ),
        systems.moodle: len(names) > 2
        and ("identifier" in names or systems.PARTICIPANT.fullmatch(below[0].strip())),
    }
    return next((read for read, fits in signs.items() if fits and len(names) > 1), None)


def read_sheet(
    path: Path, assignment: str, column: str | None, remembered: Mapping[str, str] | None = None
) -> Sheet:
    """`remembered` has, by LMS, the column that was chosen before. It serves without `column`."""
    for rows in tables_in(path):
        for start, row in enumerate(rows[:MAX_ROWS_ABOVE_HEADING]):
            if read := _system(row, [*rows[start + 1 : start + 2], [""]][0]):
                column = column or (remembered or {}).get(read.__name__.title())
                if not (sheet := read(rows[start:], assignment, column)).people:
                    raise CourseError(f"{path} lists no student.")
                return sheet
    raise CourseError(
        f"{path} is neither a Canvas gradebook (with the columns Student and ID), a Moodle grading "
        "worksheet (whose rows begin like 'Participant 12'), a Blackboard download (with a column "
        "like 'Lab [Total Pts: 100 Score] |123') nor a Brightspace export (with an End-of-Line "
        "Indicator)."
    )
