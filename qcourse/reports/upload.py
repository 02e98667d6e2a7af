"""Fill in an LMS's own grade sheet."""

import csv
import io
from collections import Counter, defaultdict
from pathlib import Path

from qcourse.course import Course, write_whole
from qcourse.errors import CourseError
from qcourse.grading.model import Master
from qcourse.reports.sheets import read_sheet
from qcourse.reports.standing import Standing, number


def fill_sheet(
    course: Course, master: Master, standings: list[Standing], path: Path, column: str | None
) -> list[str]:
    """Writes a filled copy as the LMS exports it (UTF-8, commas). Returns what to tell the user."""
    others = [name for name in course.assignments() if name != master.name]
    sheet = read_sheet(path, master.name, others, column)
    # Canvas and Moodle both number their students from 1, so their ids would match by chance.
    foreign = {"Canvas", "Moodle"} - {sheet.system}
    by_id = defaultdict(list)
    for standing in standings:
        if standing.record.receipt.system not in foreign:
            by_id[standing.record.lms_id.casefold()].append(standing)
    # One kind of id serves for the whole sheet, since one student's can equal another's of another.
    id_of = max(sheet.ids, key=lambda read: sum(read(r).casefold() in by_id for r in sheet.people))
    matched = [(row, s) for row in sheet.people for s in by_id.get(id_of(row).casefold(), [])]
    if not matched:
        raise CourseError(
            f"No id in this {sheet.system} sheet is that of a graded student, such as "
            f"{standings[0].who}. Do the sheet and the download come from the same place?"
        )
    if twice := [
        key for key, count in Counter(id_of(row) for row, _ in matched).items() if count > 1
    ]:
        raise CourseError(f"The id {twice[0]} belongs to several rows or several students.")

    filled, excused = [], []
    for row, standing in matched:
        if row[sheet.column].strip().upper() == "EX":
            excused.append(standing)
        elif standing.score is not None:
            scale = (sheet.maximum(row) or standing.max_score) / standing.max_score
            row[sheet.column] = number(standing.score * scale)
            filled.append(standing)
    out = io.StringIO()
    csv.writer(out).writerows(sheet.rows)
    target = course.reports(master.name) / f"{path.stem}-filled.csv"
    write_whole(target, out.getvalue().encode())

    placed = {standing for _, standing in matched}
    absent = [row for row in sheet.people if id_of(row).casefold() not in by_id]
    groups = {
        "Hand marks are missing, so the mark is too low until they are in": [
            s.who for s in filled if s.waiting
        ],
        "Not graded, so not filled in": [s.who for _, s in matched if s.score is None],
        "Excused in the sheet, and left so": [s.who for s in excused],
        "Unmatched: handed in, but not in the sheet": [s.who for s in standings if s not in placed],
        "Unmatched: in the sheet, but nothing handed in": [" ".join(row[:2]) for row in absent],
    }
    most = sheet.maximum(matched[0][0])
    scaled = f"scaled to {number(most)}" if most else "not scaled: the sheet states no maximum"
    return [
        f"Filled in {len(filled)} marks under {sheet.rows[0][sheet.column]!r}, {scaled}.",
        *(f"  {title} ({len(who)}): {'; '.join(who)}" for title, who in groups.items() if who),
        f"Upload to {sheet.system}: {target.relative_to(course.root)}",
    ]
