"""Fill in an LMS's own grade sheet."""

import codecs
import html
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from qcourse.course import write_whole
from qcourse.errors import CourseError
from qcourse.records.gradebook import Book
from qcourse.records.hand_marks import number
from qcourse.records.people import EXCUSED, NOT_ASSIGNED, Person
from qcourse.records.scorecard import FINAL, Scorecard
from qcourse.records.spreadsheets import Row, as_csv
from qcourse.reports.feedback_formats import as_plain_text, without_gallery
from qcourse.reports.outgoing import outgoing_file, read_notes
from qcourse.reports.sheets.table import Sheet
from qcourse.reports.summary import named

SENT = ".sent.json"  # every mark that we have put in a sheet, by system, row and student
UNMARKED = re.compile(r"(?i)-*|Needs (?:Grading|Marking)|In Progress")  # in place of no mark
EXEMPT = {
    EXCUSED: "Excused in the sheet, and left so",
    NOT_ASSIGNED: "N/A in the sheet, and left so",
}
MOODLE_ZERO = "Has 0, which Moodle may skip as unchanged, so look at it after the upload"
MOODLE_ORDER = "  Upload it before feedback.zip. After that, Moodle would skip its marks."
NO_COMMENTS = (
    "  It has no Feedback to Learner. To send feedback too, download just this column, with its "
    "comments."
)


def _value(text: str) -> str:
    """The same however a spreadsheet writes the number."""
    try:
        return number(float(text.replace(",", ".")))
    except ValueError:
        return "" if UNMARKED.fullmatch(text.strip()) else text.strip()


def _obstacle(card: Scorecard, partial: bool) -> str:
    """Why this mark is not filled in, if it is not."""
    if card.score is None:
        return (
            "Unmatched: in the sheet, but nothing handed in"
            if card.is_absent
            else "Not graded, so not filled in"
        )
    cause = next(iter(card.holds), "Hand marks are missing or to be confirmed")
    return f"{cause}, so not filled in without --partial" * (card.state != FINAL and not partial)


def _comment(row: Row, columns: Sequence[int], page: Path) -> bool:
    """False if somebody else has written one there."""
    lines = as_plain_text(without_gallery(page.read_bytes())).split("\n")
    there = row[columns[0]].strip()
    if there and lines[0] not in html.unescape(there[:300]):
        return False
    row[columns[0]] = f"<pre>{'<br>'.join(map(html.escape, lines))}</pre>"
    row[columns[1]] = "HTML"
    return True


def fill_sheet(
    book: Book,
    sheet: Sheet,
    owners: dict[Person, Person],
    name: str,
    overwrite: bool,
    partial: bool,
) -> list[str]:
    """Writes a filled copy, and returns what to tell the user.

    `owners` has the person on the course's list for each of the sheet's.
    """
    course, master, system = book.course, book.master, sheet.system
    target = course.reports(master.name) / f"{name}-filled.csv"
    sent, filled = read_notes(target.with_name(SENT)), []
    card_of = {person: card for card in book.cards for person in card.people}
    groups: dict[str, list[str]] = defaultdict(list)
    for student, row in zip(sheet.people, sheet.student_rows, strict=True):
        if not (card := card_of.get(owners.get(student, student))):
            continue
        there, most = _value(row[sheet.column]), sheet.maximum(row) or card.max_score
        place = f"{system} {student.id_of(f'Moodle {master.name}')} "
        obstacle = EXEMPT.get(student.rows[master.name].exemption) or _obstacle(card, partial)
        if obstacle and there in sent.get(place, ()):
            row[sheet.column] = ""
            groups["Had our 0 for missing work, which no longer holds"].append(card.who)
        if obstacle:
            groups[obstacle].append(card.who)
            continue
        scaled = (card.score or 0) * most / (card.max_score or 1)
        mark = min(scaled, most) if system == "Moodle" else scaled
        ours = sent.setdefault(place + card.student * (not card.is_absent), [])
        if there not in ("", number(mark), *ours, *sent.get(place, ())) and not overwrite:
            theirs = "Has a mark that qcourse did not write, which only --overwrite replaces"
            groups[theirs].append(card.who)
            continue
        # A mark that was there already stays its writer's, even if ours is the same today.
        ours += {number(mark)}.difference(ours, [there] * (not overwrite))
        row[sheet.column] = number(mark)
        filled.append(card)
        if (
            sheet.feedback
            and not card.is_absent
            and not _comment(row, sheet.feedback, book.store(card.student).feedback)
        ):
            groups["Has a comment that qcourse did not write, and keeps it"].append(card.who)
        remarks = {
            "Lowered to the maximum, since Moodle skips a mark above it": mark < scaled,
            "Filled in with the score so far, which is not final": card.state != FINAL,
            "Handed in nothing, and given 0": card.is_absent,
            MOODLE_ZERO: system == "Moodle" and not mark,
        }
        for remark in filter(remarks.get, remarks):
            groups[remark].append(card.who)
    write_whole(target.with_name(SENT), json.dumps(sent).encode())
    with outgoing_file(target, filled) as out:
        # As the LMS exports it. Blackboard wants every cell quoted, and Brightspace none.
        is_blackboard = system == "Blackboard"
        out.write(codecs.BOM_UTF8 * is_blackboard + as_csv(sheet.rows, is_blackboard))

    in_sheet = set(owners.values())
    strangers = [c.who for c in book.handed_in if in_sheet.isdisjoint(c.people)]
    stated = sheet.maximum(sheet.student_rows[0])
    scale = f"scaled to {number(stated)}" if stated else "not scaled: the sheet states no maximum"
    return [
        f"Filled in {len(filled)} marks under {sheet.rows[0][sheet.column]!r}, {scale}.",
        *named(groups | {"Unmatched: handed in, but not in the sheet": strangers}),
        *[NO_COMMENTS] * (system == "Blackboard" and not sheet.feedback),
        f"Upload to {system}: {target.relative_to(course.root)}",
        *[MOODLE_ORDER] * (system == "Moodle"),
    ]


def refuse_if_foreign(book: Book, sheet: Sheet, owners: dict[Person, Person]) -> None:
    """A sheet of another course or LMS would put strangers on the list of people."""
    work, in_sheet = book.handed_in, set(owners.values())
    is_known = any(row is not person for row, person in owners.items()) or any(
        in_sheet.intersection(card.people) for card in work
    )
    other_systems = {"Canvas", "Moodle", "Brightspace"} - {sheet.system}
    if work and (not is_known or all(card.label.source in other_systems for card in work)):
        needs = {
            "Moodle": " For teams, the worksheet needs its Group column.",
            "Brightspace": " Only names match them, so export it with Last Name and First Name.",
        }
        raise CourseError(
            f"Nobody in this {sheet.system} sheet is a graded student, such as {work[0].who}. Do "
            f"the sheet and the download come from the same place?{needs.get(sheet.system, '')}"
        )
