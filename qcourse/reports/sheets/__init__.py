"""Read an LMS's grade sheet, also after a trip through Excel."""

import csv
import io
import json
import time
from collections.abc import Callable
from pathlib import Path

from qcourse.errors import CourseError
from qcourse.records.roster import key
from qcourse.reports.sheets import systems
from qcourse.reports.sheets.table import Row, Sheet

MAX_SHEET_BYTES = 50 << 20
SAVE_AS = "In Excel, choose Save As and the format CSV UTF-8."


def _system(heading: Row, below: Row) -> Callable[[list[Row], str, str | None], Sheet] | None:
    names = set(map(key, heading))
    if sum(map(bool, heading)) < 2:
        return None
    if "id" in names and names & {"student", "lastname"}:
        return systems.canvas
    if key(systems.END_OF_LINE) in names:
        return systems.brightspace
    if any(systems.BLACKBOARD_COLUMN.fullmatch(cell.strip()[:1000]) for cell in heading):
        return systems.blackboard
    is_moodles = "identifier" in names or systems.PARTICIPANT.fullmatch(below[0].strip())
    return systems.moodle if is_moodles and sum(map(bool, heading)) > 2 else None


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
    csv.field_size_limit(MAX_SHEET_BYTES)  # a comment can be long
    for delimiter in ",;\t":
        try:
            table = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
            rows = [row for row in table if "".join(row).strip()]
        except csv.Error:
            continue
        for start, (row, below) in enumerate(zip(rows[:20], [*rows[1:21], [""]], strict=False)):
            if read := _system(row, below):
                sheet = read(rows[start:], assignment, column)
                if not sheet.people:
                    raise CourseError(f"{path} lists no student.")
                sheet.roster.read_at = time.time()
                return sheet
    raise CourseError(
        f"{path} is neither a Canvas gradebook (with the columns Student and ID), a Moodle grading "
        "worksheet (whose rows begin like 'Participant 12'), a Blackboard download (with a column "
        "like 'Lab [Total Pts: 100 Score] |123') nor a Brightspace export (with an End-of-Line "
        "Indicator)."
    )
